package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
)

type guardCmd struct {
	Policy   string        `env:"BRIDLE_POLICY" placeholder:"FILE" help:"The guard policy, in YAML or JSON. Required unless there is a --server."`
	Policies string        `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies that its tools are bound to."`
	Agent    string        `env:"BRIDLE_AGENT" placeholder:"NAME" help:"The agent of calls that name none."`
	DryRun   bool          `help:"Store nothing. Budgets start empty, and freezes are not seen."`
	Wait     time.Duration `placeholder:"TIME" help:"Wait this long, such as 5m, for people to answer each hold."`
	ExitCode bool          `help:"Exit 1 if any call is held or blocked."`
	Check    bool          `help:"Answer what guarding would. A call that would be released spends and records nothing, and must not be run."`
	Explain  bool          `help:"Say why, with the values that the rules read. It is for people, and not for the model."`
	Now      moment        `placeholder:"TIME" help:"With --dry-run, the time of every call, such as 2026-03-31T09:00:00Z."`
	userFlags
	Calls string `arg:"" optional:"" complete:"files" help:"One call to a line. Default: standard input."`
}

// Lines are read ahead of their answers so that many share a commit. Each weighs its
// length and a fixed overhead, which bounds the memory of those in flight.
const (
	inFlight     = 8 << 20
	lineOverhead = 4 << 10
)

func (c *guardCmd) Run(a *app) error {
	config, err := c.config(a)
	if err != nil {
		return err
	}
	in, err := open(c.Calls)
	if err != nil {
		return err
	}
	defer in.Close()
	s, err := a.open(config)
	if err != nil {
		return err
	}
	here := local.NewCaller(config.Policy.Files, a.Server)
	return c.stream(a, gate.Gate{Judge: s.Judge, Caller: here, User: c.User, Context: c.Context.Value, Wait: c.Wait}, in)
}

func (c *guardCmd) config(a *app) (config core.Config, err error) {
	config = core.Config{Agent: c.Agent}
	if c.DryRun {
		config.Access, a.Server = core.DryRun, ""
	}
	if !c.Now.IsZero() {
		config.Now = func() time.Time { return c.Now.Time }
	}
	switch {
	case config.Now != nil && !c.DryRun:
		err = errors.New("--now goes with --dry-run, since a store keeps the true time")
	case a.Server != "" && c.Policy != "":
		a.notef("warning: the server's policy decides, and %s is not read", c.Policy)
	case a.Server != "":
	case c.Policy == "":
		err = errors.New("no policy is named; give --policy FILE, or --server URL to use a server's")
	case c.Policy == "-" && isStdin(c.Calls):
		err = errors.New("the policy and the calls cannot both be standard input; name a file for one")
	default:
		err = a.loadFiles(&config, c.Policy, c.Policies)
	}
	return config, err
}

func (c *guardCmd) stream(a *app, g gate.Gate, in io.Reader) error {
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	lines, room := make(chan pendingLine, inFlight/lineOverhead), semaphore.NewWeighted(inFlight)
	var readErr error
	go func() {
		defer close(lines)
		readErr = c.submitLines(ctx, g, in, a.limits(), room, lines)
	}()

	t := decisionTable{app: a, counts: map[intent.Action]int64{}}
	for {
		// Output is flushed before any wait, so a caller that sends one line gets its answer.
		if len(lines) == 0 && a.flush() != nil {
			return a.flush()
		}
		line, ok := <-lines
		if !ok {
			break
		}
		if !line.Ready() && a.flush() != nil {
			return a.flush()
		}
		t.add(line)
		room.Release(line.weight)
	}
	t.summarize(g.Store(), c.DryRun)
	if readErr != nil {
		return fmt.Errorf("reading %s: %w", nameOf(c.Calls), readErr)
	} else if t.failed > 0 {
		return exitUnusable
	}
	return failedIf(c.ExitCode && t.counts[intent.Hold]+t.counts[intent.Block] > 0)
}

func (c *guardCmd) submitLines(ctx context.Context, g gate.Gate, in io.Reader, limits intent.Limits, room *semaphore.Weighted,
	out chan<- pendingLine) error {
	var events unsettled
	for line, err := range textio.Lines(in, limits.Bytes) {
		if err != nil {
			return err
		}
		p := pendingLine{number: line.Number, weight: min(int64(len(line.Text))+lineOverhead, inFlight)}
		if err := room.Acquire(ctx, p.weight); err != nil {
			return err
		}
		if err := p.submit(ctx, g, line, limits, c, &events); err != nil {
			return err
		}
		out <- p
	}
	return nil
}

// unsettled holds the events since the last call. A call must not be judged as if one that the store lost had never been.
type unsettled []promise.Of[intent.Observation]

func (u *unsettled) add(event promise.Of[intent.Observation]) promise.Of[intent.Observation] {
	for len(*u) > 0 && (*u)[0].Ready() && !isLost((*u)[0]) {
		*u = (*u)[1:]
	}
	*u = append(*u, event)
	return event
}

func isLost(event promise.Of[intent.Observation]) bool {
	_, err := event.Wait()
	return err != nil && refusal.Code(err) == intent.CodeUnavailable
}

// A pendingLine has been submitted and awaits its answer.
type pendingLine struct {
	number int
	tool   string
	weight int64
	promise.Of[lineResult]
}

// A lineResult is a call's decision, or an accepted event's observation.
type lineResult struct {
	decision intent.Decision
	seen     *intent.Observation
}

// submit hands in a line, which is a call, an event, or bad input.
func (p *pendingLine) submit(ctx context.Context, g gate.Gate, line textio.Line, limits intent.Limits, flags *guardCmd,
	events *unsettled) error {
	var c *call.Call
	var event *call.Event
	v, err := call.ParseLine(line, limits)
	if err == nil {
		c, event, err = call.DecodeLine(v)
	}
	decided := func(d intent.Decision, _ error) (lineResult, error) { return lineResult{decision: d}, nil } // It holds the error.
	switch {
	case err != nil:
		if unread := call.Salvage(line.Reader(), err); unread != nil {
			events.add(g.SubmitEvent(ctx, unread))
		}
		p.Of = promise.Then(g.Reject(ctx, v.Get("id").Text, fmt.Errorf("line %d: %w", line.Number, err)), decided)
	case c != nil:
		if slices.ContainsFunc(*events, isLost) {
			return fmt.Errorf("line %d and those after it are not decided, since an event before it was not recorded", line.Number)
		}
		*events = nil
		p.tool = c.Tool
		c.Check, c.Explain = flags.Check, flags.Explain
		p.Of = promise.Then(g.Submit(ctx, c), decided)
	default:
		p.tool = event.Tool
		p.Of = promise.Then(events.add(g.SubmitEvent(ctx, event)), func(seen intent.Observation, err error) (lineResult, error) {
			if err != nil {
				d := refusal.Decision(refusal.Code(err), fmt.Errorf("line %d: %w", line.Number, err))
				d.ID = call.Label(event.ID)
				return lineResult{decision: d}, nil
			}
			return lineResult{seen: &seen}, nil
		})
	}
	return nil
}

// A decisionTable prints answers as they come, so its columns have fixed widths.
type decisionTable struct {
	*app
	counts                map[intent.Action]int64
	total, events, failed int64
}

func (t *decisionTable) add(line pendingLine) {
	got, _ := line.Wait()
	if seen := got.seen; seen != nil {
		asJSON(t.app, seen)
		became := intent.Decision{Findings: seen.Findings}
		if seen.Withheld {
			became.Reasons = []string{"withheld"}
		} else if seen.Text != "" {
			became.Reasons = []string{"masked"}
		}
		t.print(line, intent.Action(seen.Kind), "", strings.TrimSpace(words.Decision(became)))
		t.events++
		return
	}
	d := got.decision
	asJSON(t.app, &d)
	if !t.JSON {
		t.print(line, d.Action, fmt.Sprint(d.Risk.Score), words.Decision(d))
	}
	for _, sentence := range d.Explanation {
		t.line("%7s%s", "", sentence)
	}
	t.counts[d.Action]++
	t.total++
	if d.Error != "" {
		t.failed++
	}
}

func (t *decisionTable) print(line pendingLine, what intent.Action, risk, text string) {
	const format = "%5v  %s  %4s  %-28s  %s"
	if t.total+t.events == 0 {
		t.line(format, "LINE", "ACTION", "RISK", "TOOL", "REASON")
	}
	t.line(format, line.number, t.action(what, len("ACTION")), risk, line.tool, text)
}

func (t *decisionTable) summarize(store string, dryRun bool) {
	if t.total+t.events > 0 {
		t.line("")
	}
	t.line("%s: %s", words.Count(t.total, "call"), t.tally(t.counts))
	if t.failed > 0 {
		t.line("%s could not be judged or recorded.", words.Count(t.failed, "line"))
	}
	if dryRun {
		t.line("Dry run: nothing was stored.")
	} else {
		t.line("Store: %s", store)
	}
}

type reportCmd struct {
	Record  int64          `arg:"" help:"The decision that released the call."`
	Outcome intent.Outcome `arg:"" enum:"succeeded,failed,unknown" help:"One of ${enum}."`
}

func (c *reportCmd) Run(a *app, s writer) error {
	if err := s.Report(a.ctx, c.Record, c.Outcome); err != nil {
		return err
	}
	asJSON(a, wire.Outcome{Record: c.Record, Outcome: c.Outcome})
	a.line("The outcome of record %d in %s is %s.", c.Record, s.Store(), c.Outcome)
	return nil
}
