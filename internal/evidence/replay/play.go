package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// The errors for lines that cannot be played as they are written.
var (
	ErrNoTime      = errors.New("a rule reads the time, and none is set")
	ErrNotReleased = errors.New("the call has an outcome, but was not released")
)

// A Step is a line of a play: an event, or a call that may have an outcome.
type Step struct {
	Call    *call.Call
	Event   *call.Event
	Outcome intent.Outcome
}

// DecodeStep is call.DecodeLine, with the key "outcome" for a call.
func DecodeStep(line jsonv.Value) (s Step, err error) {
	if outcome := line.Get("outcome"); outcome.Kind != jsonv.Missing && !call.IsEvent(line) {
		line = line.With("outcome", jsonv.Value{})
		if outcome.Kind != jsonv.Null {
			s.Outcome = intent.Outcome(outcome.Text)
			if s.Outcome != intent.Succeeded && s.Outcome != intent.Failed {
				return s, errors.New("outcome is unknown; use succeeded or failed")
			}
		}
	}
	s.Call, s.Event, err = call.DecodeLine(line)
	return s, err
}

// Player returns a widen.Play. The action policies and connectors among others are in effect
// beside the guard policy that is played. All lines fall in one instant, so no budget refills.
func Player(ctx context.Context, others []*policyset.Item) func(*policyset.Item, []jsonv.Value, time.Time) (intent.Decision, error) {
	return func(policy *policyset.Item, lines []jsonv.Value, now time.Time) (last intent.Decision, _ error) {
		if policy == nil || policy.Guard == nil || len(lines) == 0 || call.IsEvent(lines[len(lines)-1]) {
			return last, errors.New("a play needs a guard policy, and lines that end in a call")
		}
		set, err := policyset.With(policy.Guard, others)
		if err != nil {
			return last, err
		}
		store := decide.NewMemory(set)
		store.Now = now
		for i, line := range lines {
			if ctx.Err() != nil {
				return last, context.Cause(ctx)
			}
			if last, err = play(store, line); err != nil {
				return last, fmt.Errorf("line %d of the calls: %w", i+1, err)
			}
		}
		return last, nil
	}
}

func play(store *decide.Memory, line jsonv.Value) (d intent.Decision, _ error) {
	step, err := DecodeStep(line)
	if err != nil {
		return d, err
	}
	if step.Event != nil {
		store.Observe(step.Event)
		return d, nil
	}
	d = store.Decide(store.Judge(step.Call, nil))
	switch {
	case store.LackedTime:
		return d, ErrNoTime
	case step.Outcome == "":
	case !d.Released():
		return d, ErrNotReleased
	default:
		store.Report(step.Outcome)
	}
	return d, nil
}
