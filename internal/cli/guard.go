package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/engine"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/textio"
)

type guardCmd struct {
	Policy   string `required:"" env:"BRIDLE_POLICY" placeholder:"FILE" help:"The guard policy, in YAML or JSON."`
	Agent    string `env:"BRIDLE_AGENT" placeholder:"NAME" help:"The agent of calls that name none."`
	DryRun   bool   `help:"Store nothing. Budgets start empty, and freezes are not seen."`
	ExitCode bool   `help:"Exit 1 if any call is held or blocked."`
	Calls    string `arg:"" optional:"" help:"One call to a line. Default: standard input."`
}

// Lines are read ahead of their answers so that many share a commit. Each weighs its
// length and a fixed overhead, which bounds the memory of those in flight.
const (
	inFlight     = 8 << 20
	lineOverhead = 4 << 10
)

// A pending line has been submitted and awaits its answer.
type pending struct {
	number int
	tool   string
	weight int64
	// A line has one of these, or both if it is a result that could not be read.
	decision *engine.Ticket[intent.Decision]
	event    *engine.Ticket[intent.Observation]
}

func (c *guardCmd) Run(a *app) error {
	if isStdin(c.Policy) && isStdin(c.Calls) {
		return errors.New("the policy and the calls cannot both be standard input; name a file for one")
	}
	policy, err := a.loadPolicy(c.Policy)
	if err != nil {
		return err
	}
	a.warn(policy.Warnings)
	in, err := open(c.Calls)
	if err != nil {
		return err
	}
	defer in.Close()
	config := engine.Config{Policy: policy, Agent: c.Agent}
	if c.DryRun {
		config.Access = engine.DryRun
	}
	return a.with(config, func(e *engine.Engine) error { return c.stream(a, e, in) })
}

func (c *guardCmd) stream(a *app, e *engine.Engine, in io.Reader) error {
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	lines, room := make(chan pending, inFlight/lineOverhead), semaphore.NewWeighted(inFlight)
	var readErr error
	go func() {
		defer close(lines)
		readErr = submitLines(ctx, e, in, a.limits(), room, lines)
	}()

	t := table{app: a, counts: map[intent.Action]int64{}}
	for {
		// Output is flushed before any wait, so a caller that sends one line gets its answer.
		if len(lines) == 0 && a.flush() != nil {
			return a.flush()
		}
		line, ok := <-lines
		if !ok {
			break
		}
		if !line.ready() && a.flush() != nil {
			return a.flush()
		}
		t.add(line)
		room.Release(line.weight)
	}
	t.summarize(e.Store(), c.DryRun)
	switch {
	case readErr != nil:
		return fmt.Errorf("reading %s: %w", nameOf(c.Calls), readErr)
	case t.failed > 0:
		return exitUnusable
	case c.ExitCode && t.counts[intent.Hold]+t.counts[intent.Block] > 0:
		return exitFailed
	}
	return nil
}

func submitLines(ctx context.Context, e *engine.Engine, in io.Reader, limits intent.Limits, room *semaphore.Weighted, out chan<- pending) error {
	for line, err := range textio.Lines(in, limits.Bytes) {
		if err != nil {
			return err
		}
		p := pending{number: line.Number, weight: min(int64(len(line.Text))+lineOverhead, inFlight)}
		if err := room.Acquire(ctx, p.weight); err != nil {
			return err
		}
		p.submit(ctx, e, line, limits)
		out <- p
	}
	return nil
}

func (p *pending) submit(ctx context.Context, e *engine.Engine, line textio.Line, limits intent.Limits) {
	v, err := parseLine(line, limits)
	if err == nil && call.IsEvent(v) {
		var event *call.Event
		if event, err = call.DecodeEvent(v); err == nil {
			p.tool, p.event = event.Tool, e.SubmitEvent(ctx, event)
		}
	} else if err == nil {
		var c *call.Call
		if c, err = call.Decode(v); err == nil {
			p.tool, p.decision = c.Tool, e.Submit(ctx, c)
		}
	}
	if err != nil {
		if event := call.Salvage(line.Text); event != nil {
			p.event = e.SubmitEvent(ctx, event)
		}
		p.decision = e.Reject(ctx, v.Get("id").Text, fmt.Errorf("line %d: %w", line.Number, err))
	}
}

func (p *pending) ready() bool {
	return (p.event == nil || p.event.Ready()) && (p.decision == nil || p.decision.Ready())
}

func parseLine(line textio.Line, limits intent.Limits) (jsonv.Value, error) {
	if line.Err != nil {
		return jsonv.Value{}, fmt.Errorf("%w; send less, or raise --max-bytes", line.Err)
	}
	v, err := call.ParseJSON(line.Text, limits.Depth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && bad.Offset == len(line.Text) {
		err = fmt.Errorf("%w; write each object whole on one line", err)
	}
	return v, err
}
