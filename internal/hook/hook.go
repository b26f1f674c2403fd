package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/backend"
	"github.com/bridle/bridle/internal/engine"
	"github.com/bridle/bridle/internal/guard"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/local"
)

const (
	// workTime bounds a run, beyond any wait for people. It is less than every host's default timeout.
	workTime = 20 * time.Second
	// spareTime is how much longer an installed hook is waited for.
	spareTime = 10 * time.Second
)

// Config says how to answer an event.
type Config struct {
	Host   *Host
	Limits intent.Limits
	// Wait is how long the backend waits for people to answer a hold.
	Wait time.Duration
	// Enter makes a folder the project, unless it is "", and returns a private folder for
	// notes between runs. It is called once, before Open.
	Enter func(project string) (notes string, err error)
	Open  func() (Site, error)
}

// A Site is what judges the calls made on one machine.
type Site struct {
	Backend backend.Backend
	Machine local.Machine
	// Policy is nil if a server has it.
	Policy *guard.Policy
}

// A run is the answering of one event.
type run struct {
	Site
	*event
	notes notes
}

// Answer reads one event and returns the host's answer, which may be empty. On an error, which
// covers a panic and the deadline, the caller must print it and exit with status 2.
func Answer(ctx context.Context, c Config, in io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, max(c.Wait, 0)+workTime)
	defer cancel()
	var (
		answer  jsonv.Value
		entered atomic.Pointer[run]
		done    = make(chan error, 1)
	)
	go func() {
		err := errors.New("the hook failed on a fault of its own; please report it")
		defer func() {
			_ = recover() // Its value may quote the call.
			done <- err
		}()
		answer, err = c.answer(ctx, in, &entered)
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = errors.New("the hook ran out of time; check that its input ends and that the store or server answers")
	}
	if err == nil {
		return answer.Literal(), nil
	}
	// Most hosts show the model a result whatever its hook says, so the session is told later.
	if r := entered.Load(); r != nil && r.stage >= succeeded {
		err = errors.Join(err, r.notes.write(r.notes.unread(r.event), 0))
	}
	return nil, err
}

func (c Config) answer(ctx context.Context, in io.Reader, entered *atomic.Pointer[run]) (answer jsonv.Value, err error) {
	r := &run{event: readEvent(c.Host, in, c.Limits.OrDefault())}
	folder, err := c.Enter(r.project())
	if err != nil {
		return answer, err
	}
	r.notes = notes(folder)
	entered.Store(r)
	if r.Site, err = c.Open(); err != nil {
		return answer, err
	}
	defer func() { err = cmp.Or(err, r.Backend.Close()) }()
	switch {
	case r.stage >= succeeded:
		return r.host.answers.noted, r.conclude(ctx)
	case r.stage != prompted:
		return r.judge(ctx)
	case r.fault != nil:
		return answer, r.fault
	}
	r.notes.sweep()
	return r.host.answers.carryOn, r.observe(ctx, r.seen())
}

func (r *run) judge(ctx context.Context) (answer jsonv.Value, err error) {
	if r.fault != nil {
		return answer, r.reject(ctx)
	}
	if err := r.catchUp(ctx); err != nil {
		return answer, err
	}
	d, fits, err := r.decide(ctx)
	if err != nil {
		return answer, err
	}
	args, answers := r.input(), r.host.answers
	switch {
	case d.Action == intent.Allow:
		answer = answers.pass
	case d.Action == intent.Redact && fits(d.Args):
		args = masked(d.Args)
		answer = answers.rewrite(explain(d), args)
	case d.Action == intent.Redact: // A server cannot know what the host is able to do.
		d.Action, d.Reasons = intent.Block, append(d.Reasons, r.host.Name+" cannot run the call with masked arguments")
		return answers.deny(explain(d)), r.Backend.Report(ctx, d.Record, intent.Failed)
	case d.Action == intent.Hold && d.Code == guard.CodeAskUser && r.asks():
		answer = answers.ask(explain(d))
	default:
		return answers.deny(explain(d)), nil
	}
	return answer, r.notes.write(r.notes.call(r.event, r.Backend.Store(), args), d.Record)
}

// decide also returns whether the host could run the call with given masked arguments.
func (r *run) decide(ctx context.Context) (_ intent.Decision, fits func([]byte) bool, _ error) {
	var declared []string
	if r.Policy != nil {
		declared = r.Policy.ShellArguments(r.tool())
	}
	c, doubt := r.toolCall(r.Machine.Root, declared)
	host := r.Machine.Describe(c.args, c.cwd, c.shell)
	if host.Asks = r.asks(); doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	fits = func(args []byte) bool {
		// A host may merge the new arguments into the old, where a masked key would live on.
		return r.host.answers.rewrite != nil && r.host.eventAt(before) == r.get("hook_event_name") &&
			jsonv.Equal(c.args, r.input()) && slices.Equal(masked(args).Keys(), c.args.Keys())
	}
	in := intent.Intent{Session: r.session(), Tool: r.tool(), Args: c.args.Literal(), Cwd: c.cwd, Host: host}
	if e, ok := r.Backend.(*engine.Engine); ok {
		d, err := e.GuardTyped(ctx, in, fits)
		return d, fits, err
	}
	d, err := r.Backend.Guard(ctx, in)
	return d, fits, err
}

func masked(args []byte) jsonv.Value {
	v, _ := jsonv.Parse(args, intent.Limits{}.OrDefault().Depth) // The zero Value fits no call.
	return v
}

// notAnObject, as arguments, makes a call or an event bad input to a store and a server alike.
var notAnObject = []byte(`"unread"`)

// reject records bad input as a blocked call, if it can, and returns the fault.
func (r *run) reject(ctx context.Context) error {
	if e, ok := r.Backend.(*engine.Engine); ok {
		_, err := e.Reject(ctx, "", r.fault).Wait()
		return cmp.Or(err, r.fault)
	}
	_, _ = r.Backend.Guard(ctx, intent.Intent{Tool: "unread", Args: notAnObject})
	return r.fault
}

// conclude reports a result to its session, and the outcome of the call that it answers.
func (r *run) conclude(ctx context.Context) error {
	seen := r.seen()
	if r.fault != nil {
		seen = r.unread()
	}
	if err := r.observe(ctx, seen); err != nil {
		return err
	}
	record, err := take(r.notes.call(r.event, r.Backend.Store(), r.input()))
	if record == 0 {
		return err
	}
	return r.Backend.Report(ctx, record, r.outcome())
}

func (r *run) unread() intent.Event {
	return intent.Event{Kind: intent.Result, Session: r.session(), Args: notAnObject}
}

// observe takes a result that is bad input as reported, since it has counted against its session.
func (r *run) observe(ctx context.Context, e intent.Event) error {
	if !r.Backend.Traces() {
		return nil
	}
	_, err := r.Backend.Observe(ctx, e)
	refusal, refused := errors.AsType[*intent.Error](err)
	switch {
	case !refused || e.Kind != intent.Result:
	case refusal.Code == intent.CodeBadInput:
		return nil
	case refusal.Code == intent.CodeTooLarge && e.Text != "":
		return r.observe(ctx, r.unread())
	}
	return err
}

// catchUp tells the session of a result whose own hook failed.
func (r *run) catchUp(ctx context.Context) error {
	note := r.notes.unread(r.event)
	if _, err := os.Stat(note); err != nil {
		return unlessMissing(err)
	}
	if err := r.observe(ctx, r.unread()); err != nil {
		return fmt.Errorf("reporting an earlier result: %w", err)
	}
	return unlessMissing(os.Remove(note))
}
