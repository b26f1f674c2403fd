// Package hook answers the hooks of coding agents. These hosts run a tool when its hook fails,
// so every failure here ends in a denial. Package hooksetup installs the hook.
package hook

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/guard"
)

// WorkTime bounds a run, beyond any wait for people. It is less than every host's default timeout.
const WorkTime = 20 * time.Second

// DoctorSession is the session of `bridle hook doctor`. No model reads its answer, so it is told why a store cannot be used.
const DoctorSession = "bridle-hook-doctor"

// Starter is a commented policy for a coding agent, in the tool names of every host.
//
//go:embed starter.yaml
var Starter string

// Config says how to answer an event.
type Config struct {
	Host   *Host
	Limits intent.Limits
	// Wait is how long the gate waits for people to answer a hold.
	Wait time.Duration
	// Unattended says that nobody is there to ask, whatever the host seems to show.
	Unattended bool
	// Flags are the hook's own. Two hooks with the same ones give the same answers.
	Flags []string
	// Enter makes a folder the project, unless it is "", and returns a private folder for
	// notes between runs. It is called once, before Open.
	Enter func(project string) (notes string, err error)
	// Open returns a Site with a Judge if it got as far as the store, even with an error.
	Open func() (Site, error)
}

// A Site is what judges the calls made on one machine.
type Site struct {
	Gate    gate.Gate
	Machine local.Machine
	// Policy is nil if a server has it.
	Policy *guard.Policy
	// Advise tells how a person approves a request, in words that follow "Ask a person to".
	Advise func(id string) string
}

// A run is the answering of one event.
type run struct {
	Site
	*event
	notes  notes
	config Config
}

// Answer reads one event and returns the host's answer, which may be empty. On an error, which covers a panic and the
// deadline, the caller must print it and exit with status 2, unless there is an answer too: that one keeps a result from the model.
func Answer(ctx context.Context, c Config, in io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, max(c.Wait, 0)+WorkTime)
	defer cancel()
	type ending struct {
		answer jsonv.Value
		err    error
	}
	var (
		reached atomic.Pointer[run]
		done    = make(chan ending, 1)
	)
	go func() {
		end := ending{err: refusal.Plain(errors.New("the hook failed on a fault of its own; please report it"))}
		defer func() {
			_ = recover() // Its value may quote the call.
			done <- end
		}()
		end.answer, end.err = c.answer(ctx, in, &reached)
	}()
	var (
		end     ending
		overdue int64 // seconds
	)
	select {
	case end = <-done:
	case <-ctx.Done():
		overdue = int64((max(c.Wait, 0) + WorkTime).Seconds())
		end.err = refusal.Plain(errors.New("the hook ran out of time; check that its input ends and that the store or server answers"))
	}
	if end.err == nil {
		return end.answer.Literal(), nil
	}
	r := reached.Load()
	if r == nil {
		return nil, end.err
	}
	if r.stage < succeeded {
		return nil, r.discreet(end.err)
	}
	// Not every result can be kept from the model, so the session is told later.
	if r.notes != "" {
		end.err = errors.Join(end.err, r.notes.write(r.notes.unread(r.event), overdue))
	}
	if end.answer.Kind == jsonv.Missing {
		end.answer = r.unrecorded()
	}
	return end.answer.Literal(), r.discreet(end.err)
}

// discreet keeps a store's failure from the model, to which hosts show what a hook prints. Its notes are in the store's folder.
func (r *run) discreet(err error) error {
	if r.Gate.Judge == nil || r.session() == DoctorSession {
		return err
	}
	shown := refusal.Discreet(err)
	if errors.Is(shown, refusal.ErrStore) {
		return fmt.Errorf("%w; ask the user to run `bridle hook doctor`", refusal.ErrStore)
	}
	return shown
}

// answer leaves in reached a copy of the run at each step, for use if the next one fails or hangs.
func (c Config) answer(ctx context.Context, in io.Reader, reached *atomic.Pointer[run]) (answer jsonv.Value, err error) {
	r := &run{event: readEvent(c.Host, in, c.Limits.OrDefault()), config: c}
	reached.Store(new(*r))
	folder, err := c.Enter(r.project())
	if err != nil {
		return answer, err
	}
	r.notes = notes(folder)
	reached.Store(new(*r))
	r.Site, err = c.Open()
	reached.Store(new(*r))
	switch {
	case err != nil:
		return answer, err
	case r.stage >= succeeded:
		return r.conclude(ctx)
	case r.stage != prompted:
		return r.judge(ctx)
	case r.fault != nil:
		return answer, refusal.Plain(r.fault)
	}
	r.notes.sweep()
	_, err = r.Gate.Saw(ctx, r.heard()...)
	return r.host.answers.carryOn, err
}
