package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// Specs holds the flags of a command that may load tasks.
type Specs struct {
	Spec string `env:"BRIDLE_SPEC" placeholder:"FILE" help:"The harness.yaml that defines the tasks."`
	Env  string `placeholder:"NAME" help:"Lay harness.NAME.yaml over it. Default: BRIDLE_ENV, else HARNESSWEAVER_ENV."`
}

// load returns nil if no spec is named, and else has c check corrections by it.
func (s Specs) load(a *app, c *core.Config) (*run.Runner, error) {
	if s.Spec == "" && s.Env != "" {
		return nil, errors.New("--env goes with --spec; a server's overlay is chosen when its spec is proposed, or when it starts")
	} else if s.Spec == "" {
		return nil, nil
	}
	loaded, err := spec.Load(spec.Config{Path: s.Spec, Env: s.Env, Limits: a.limits()})
	if err != nil {
		return nil, err
	}
	r := &run.Runner{Spec: loaded}
	c.CheckCorrection = r.CheckCorrection
	return r, nil
}

type runCmd struct {
	Task  string `arg:"" help:"The task's name."`
	Input string `arg:"" optional:"" complete:"files" help:"A file of JSON, or of text for a task that takes str. Default: standard input."`
	Specs
	User        string `env:"BRIDLE_USER" placeholder:"ID" help:"The person whom the runs are for, so that they are erased with that user."`
	Trace       bool   `help:"Print each run's trace."`
	Lines       bool   `help:"Run each line of JSON Lines. A file named .jsonl or .ndjson is read so without this."`
	Concurrency uint8  `default:"4" placeholder:"N" help:"How many lines run at once (${default})."`
}

type startRun func(context.Context, jsonv.Value) (intent.Run, error)

func (c *runCmd) Run(a *app) error {
	if (c.Spec == "") == (a.Server == "") {
		return errors.New("give --spec FILE, or --server URL to use a server's spec, and not both")
	}
	var config core.Config
	runner, err := c.load(a, &config)
	takesText := false
	if runner != nil {
		t, unknown := runner.Task(c.Task)
		_, err = runner.Spec.Provider.Start()
		err = cmp.Or(unknown, err)
		takesText = t != nil && t.Input == nil
	}
	if err != nil {
		return err
	}
	in, err := open(c.Input)
	if err != nil {
		return err
	}
	defer in.Close()
	s, err := a.open(config)
	if err != nil {
		return err
	}
	start := func(ctx context.Context, input jsonv.Value) (intent.Run, error) {
		if s.local != nil {
			return runner.Run(ctx, run.For(c.User, s.local), c.Task, input, nil)
		}
		return s.server.StartRunFor(ctx, c.User, c.Task, input.Literal())
	}
	if ext := strings.ToLower(filepath.Ext(c.Input)); c.Lines || ext == ".jsonl" || ext == ".ndjson" {
		return c.runLines(a, in, start)
	}
	input, err := readValue(in, takesText, a.limits())
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && strings.HasPrefix(bad.Cause, "more text") {
		err = fmt.Errorf("%w, and give --lines", err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", nameOf(c.Input), err)
	}
	ended, err := start(a.ctx, input)
	if err != nil && refusal.Code(err) == intent.CodeBadInput {
		return fmt.Errorf("%s: %w", nameOf(c.Input), err)
	} else if err != nil {
		return err
	}
	return a.showRun(ended, c.Trace).orNil()
}

func (a *app) showRun(r intent.Run, trace bool) (status exit) {
	if r.Status != intent.RunCompleted {
		status = exitFailed
	}
	asJSON(a, r)
	a.line("%s", textio.OneLine(fmt.Sprintf("%s %s %s", r.Status, r.ID, r.ApprovalID)))
	if r.Error != nil {
		a.line("%s: %s", r.Error.Code, r.Error.Message)
	} else if r.Output != nil && !a.JSON {
		a.rawJSON(r.Output)
	}
	for line := range strings.Lines(run.Render(r.Trace)) {
		if trace {
			a.line("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	return status
}

type resultCmd struct {
	ID    string `arg:"" help:"The run's id."`
	Trace bool   `help:"Print its trace."`
}

func (c *resultCmd) Run(a *app, s reader) error {
	r, err := s.Run(a.ctx, c.ID)
	if err != nil {
		return err
	}
	if r.Status == intent.RunCompleted && r.Output == nil {
		a.notef("The run completed by itself, so its output was given then and not kept.")
	}
	return a.showRun(r, c.Trace).orNil()
}

// runLines prints results in the order of their lines.
func (c *runCmd) runLines(a *app, in io.Reader, start startRun) error {
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	results := make(chan chan intent.Run, max(c.Concurrency, 1)-1) // One more is being waited for.
	var readErr error
	go func() {
		defer close(results)
		for line, err := range textio.Lines(in, a.limits().Bytes) {
			if err != nil {
				readErr = err
				return
			}
			result := make(chan intent.Run, 1)
			select {
			case results <- result:
			case <-ctx.Done():
				return
			}
			input, err := call.ParseLine(line, a.limits())
			go func() { result <- c.runLine(ctx, start, line.Number, input, err) }()
		}
	}()
	var status exit
	var total intent.Run
	runs, counts, working := int64(0), map[intent.RunStatus]int{}, newProgress("%d runs")
	for result := range results {
		r := <-result
		working.clear()
		status = max(status, a.showRun(r, c.Trace))
		if r.ID == "" {
			status = exitUnusable
		}
		if err := a.flush(); err != nil {
			return err
		}
		runs++
		total.Repairs += r.Repairs
		total.CostUSD += r.CostUSD
		counts[r.Status]++
		working.show(runs)
	}
	working.clear()
	a.notef("%s: %d completed, %d escalated, %d blocked, %d failed; %s; $%s", words.Count(runs, "run"),
		counts[intent.RunCompleted], counts[intent.RunEscalated], counts[intent.RunBlocked], counts[intent.RunFailed],
		words.Count(total.Repairs, "repair"), fmt.Sprintf("%.6f", total.CostUSD))
	return cmp.Or(readErr, status.orNil())
}

// runLine turns a line that could not be run into a failed run with no id.
func (c *runCmd) runLine(ctx context.Context, start startRun, number int, input jsonv.Value, err error) (r intent.Run) {
	code := intent.CodeBadInput
	if err == nil {
		if r, err = start(ctx, input); err == nil {
			return r
		}
		code = refusal.Code(err)
	}
	failure := &intent.Error{Code: code, Message: fmt.Sprintf("line %d: %v", number, err)}
	return intent.Run{Task: c.Task, Status: intent.RunFailed, Error: failure}
}

type exprCmd struct {
	Expr string `arg:"" help:"An expression, as in a task's rule."`
	Vars string `default:"{}" placeholder:"JSON" help:"An object of its variables."`
}

func (c *exprCmd) Run(a *app) error {
	vars, err := call.ParseJSON([]byte(c.Vars), a.limits().Depth)
	if err == nil && vars.Kind != jsonv.Object {
		err = errors.New("it must be an object")
	}
	if err != nil {
		return fmt.Errorf("--vars: %w", err)
	}
	rule, err := expr.CompileRule(c.Expr, vars.Keys(), pattern.NewSet(a.limits()), a.limits())
	if err != nil {
		return fmt.Errorf("bad expression: %w", err)
	}
	named := map[string]jsonv.Value{}
	for i, name := range vars.Keys() {
		named[name] = vars.Items()[i]
	}
	value, err := rule.Eval(expr.NewValues(named))
	if err != nil {
		a.notef("bridle: the expression failed: %s", call.Label(err.Error()))
		return exitFailed
	}
	a.rawJSON(value.Literal())
	return nil
}
