package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/gate/backend"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
)

type guardCmd struct {
	Policy   string        `env:"BRIDLE_POLICY" placeholder:"FILE" help:"The guard policy, in YAML or JSON. Required unless there is a --server."`
	Policies string        `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies that its tools are bound to."`
	Agent    string        `env:"BRIDLE_AGENT" placeholder:"NAME" help:"The agent of calls that name none."`
	DryRun   bool          `help:"Store nothing. Budgets start empty, and freezes are not seen."`
	Wait     time.Duration `placeholder:"TIME" help:"Wait this long, such as 5m, for people to answer each hold."`
	ExitCode bool          `help:"Exit 1 if any call is held or blocked."`
	Calls    string        `arg:"" optional:"" complete:"files" help:"One call to a line. Default: standard input."`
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
	promise
}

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
	return a.with(config, func(b backend.Backend) error {
		here := local.NewCaller(config.Policy)
		if e, ok := b.(*engine.Engine); ok {
			return c.stream(a, toEngine(e, c.Wait).from(here), b.Store(), in)
		}
		return c.stream(a, toServer(b.(*remote.Client)).from(here), b.Store(), in)
	})
}

func (c *guardCmd) config(a *app) (config engine.Config, err error) {
	config = engine.Config{Agent: c.Agent, Wait: c.Wait}
	if c.DryRun {
		config.Access, a.Server = engine.DryRun, ""
	}
	switch {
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

func (c *guardCmd) stream(a *app, submit submitter, store string, in io.Reader) error {
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	lines, room := make(chan pending, inFlight/lineOverhead), semaphore.NewWeighted(inFlight)
	var readErr error
	go func() {
		defer close(lines)
		readErr = submitLines(ctx, submit, in, a.limits(), room, lines)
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
	t.summarize(store, c.DryRun)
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

func submitLines(ctx context.Context, submit submitter, in io.Reader, limits intent.Limits, room *semaphore.Weighted, out chan<- pending) error {
	for line, err := range textio.Lines(in, limits.Bytes) {
		if err != nil {
			return err
		}
		p := pending{number: line.Number, weight: min(int64(len(line.Text))+lineOverhead, inFlight)}
		if err := room.Acquire(ctx, p.weight); err != nil {
			return err
		}
		parsed := parseInput(line, limits)
		p.tool, p.promise = parsed.tool, submit(ctx, parsed)
		out <- p
	}
	return nil
}
