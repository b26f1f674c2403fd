package transcript

import (
	"bytes"
	"context"
	"errors"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
)

// Spelled is what a hook would have put to its gate for a step.
type Spelled struct {
	// Call is nil for a prompt or a result.
	Call   *call.Call
	Events []*call.Event
}

// Spell puts a step to the hook itself, so that a transcript's call has the very form in which the hook judges it. The
// site needs no gate, and nothing is decided. scratch is an empty folder, for the hook's notes.
func (s Step) Spell(ctx context.Context, site hook.Site, limits intent.Limits, scratch string) (Spelled, error) {
	host, err := hook.Named(s.Host)
	if err != nil {
		return Spelled{}, err
	}
	r := &recorder{limits: limits, traces: site.Policy.Traces()}
	site.Gate = gate.Gate{Judge: r}
	_, err = hook.Answer(ctx, hook.Config{
		Host: host, Limits: limits,
		Enter: func(string) (string, error) { return scratch, nil },
		Open:  func() (hook.Site, error) { return site, nil },
	}, bytes.NewReader(s.Event.Literal()))
	if err != nil {
		return Spelled{}, err // The hook may still be at work on r.
	}
	return r.Spelled, r.fault
}

// A recorder is a gate.Judge that keeps what it is given. It blocks every call, so that the hook notes none.
type recorder struct {
	Spelled
	fault  error
	limits intent.Limits
	traces bool
}

var errNoStore = errors.New("a transcript is read with no store")

func (r *recorder) Submit(_ context.Context, c *call.Call) promise.Of[intent.Decision] {
	r.Call, c.Fits = c, nil
	return promise.Kept(intent.Decision{Action: intent.Block}, nil)
}

func (r *recorder) Reject(_ context.Context, _ string, cause error) promise.Of[intent.Decision] {
	r.fault = cause
	return promise.Kept(intent.Decision{Action: intent.Block}, cause)
}

func (r *recorder) SubmitEvent(_ context.Context, e *call.Event) promise.Of[intent.Observation] {
	r.Events = append(r.Events, e)
	return promise.Kept(intent.Observation{}, nil)
}

func (r *recorder) Traces() bool          { return r.traces }
func (r *recorder) Limits() intent.Limits { return r.limits }
func (*recorder) Store() string           { return "a transcript" }

func (*recorder) Report(context.Context, int64, intent.Outcome) error { return errNoStore }

func (*recorder) Request(context.Context, string) (intent.Approval, error) {
	return intent.Approval{}, errNoStore
}

func (*recorder) Offer(context.Context, call.Offer) (call.Offered, error) {
	return call.Offered{}, errNoStore
}

func (*recorder) Meter(context.Context, call.Usage) (call.Allowance, error) {
	return call.Allowance{}, errNoStore
}
