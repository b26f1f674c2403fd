package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/call"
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
		return nil, errors.New("--env goes with --spec; a server's overlay is chosen when it starts")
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
	Trace       bool  `help:"Print each run's trace."`
	Lines       bool  `help:"Run each line of JSON Lines. A file named .jsonl or .ndjson is read so without this."`
	Concurrency uint8 `default:"4" placeholder:"N" help:"How many lines run at once (${default})."`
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
		err, takesText = cmp.Or(unknown, err), t != nil && t.Input == nil
	}
	if err != nil {
		return err
	}
	in, err := open(c.Input)
	if err != nil {
		return err
	}
	defer in.Close()
	b, err := a.open(config)
	if err != nil {
		return err
	}
	start := func(ctx context.Context, input jsonv.Value) (intent.Run, error) {
		if b.local != nil {
			return runner.Run(ctx, b.local, c.Task, input, nil)
		}
		return b.server.StartRun(ctx, c.Task, input.Literal())
	}
	if ext := strings.ToLower(filepath.Ext(c.Input)); c.Lines || ext == ".jsonl" || ext == ".ndjson" {
		return c.many(a, in, start)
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
	return c.print(a, ended).orNil()
}

// readValue reads JSON or, if text is wanted and it is not a JSON string, the text itself.
func readValue(in io.Reader, wantText bool, limits intent.Limits) (jsonv.Value, error) {
	raw, err := textio.ReadAll(in, limits.Bytes)
	if err != nil {
		return jsonv.Value{}, err
	}
	switch v, err := call.ParseJSON(raw, limits.Depth); {
	case len(bytes.TrimSpace(raw)) == 0:
		return jsonv.Value{}, errors.New("it is empty")
	case !wantText || v.Kind == jsonv.String:
		return v, err
	case !utf8.Valid(raw) || bytes.ContainsRune(raw, 0):
		return jsonv.Value{}, errors.New("it is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")
	}
	return jsonv.NewString(strings.TrimRight(strings.ReplaceAll(string(raw), "\r\n", "\n"), "\n")), nil
}

func (c *runCmd) print(a *app, r intent.Run) (status exit) {
	if r.Status != intent.RunCompleted {
		status = exitFailed
	}
	if a.JSON {
		printJSON(a.printer, r)
		return status
	}
	a.line("%s", textio.OneLine(fmt.Sprintf("%s %s %s", r.Status, r.ID, r.ApprovalID)))
	if r.Error != nil {
		a.line("%s: %s", r.Error.Code, r.Error.Message)
	} else if r.Output != nil {
		a.rawJSON(r.Output)
	}
	for line := range strings.Lines(run.Render(r.Trace)) {
		if c.Trace {
			a.line("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	return status
}

type resultCmd struct {
	ID    string `arg:"" help:"The run's id."`
	Trace bool   `help:"Print its trace."`
}

func (c *resultCmd) Run(a *app, b reader) error {
	r, err := b.Run(a.ctx, c.ID)
	if err != nil {
		return err
	}
	if r.Status == intent.RunCompleted && r.Output == nil {
		a.notef("The run completed by itself, so its output was given then and not kept.")
	}
	return (&runCmd{Trace: c.Trace}).print(a, r).orNil()
}
