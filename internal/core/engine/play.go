package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// Player returns a widen.Play. The action policies and connectors among others are in effect
// beside the guard policy that is played. All lines fall in one instant, so no budget refills.
func Player(ctx context.Context, others []*policyset.Item) widen.Play {
	return func(policy *policyset.Item, lines []jsonv.Value) (intent.Decision, error) {
		if policy == nil || policy.Guard == nil || len(lines) == 0 || call.IsEvent(lines[len(lines)-1]) {
			return intent.Decision{}, errors.New("a play needs a guard policy, and lines that end in a call")
		}
		now := time.Now()
		e, err := Open(ctx, Config{Access: DryRun, Policy: policy.Guard, Files: others, Now: func() time.Time { return now }})
		if err != nil {
			return intent.Decision{}, err
		}
		d, err := e.play(ctx, lines)
		return d, errors.Join(err, e.Close())
	}
}

func (e *Engine) play(ctx context.Context, lines []jsonv.Value) (intent.Decision, error) {
	var last *Ticket[intent.Decision]
	var jobs []*job
	for i, line := range lines {
		c, event, err := call.DecodeLine(line)
		switch {
		case err != nil:
			return intent.Decision{}, fmt.Errorf("line %d: %w", i+1, err)
		case ctx.Err() != nil:
			return intent.Decision{}, context.Cause(ctx)
		case event != nil:
			jobs = append(jobs, e.SubmitEvent(ctx, event).job)
		default:
			last = e.Submit(ctx, c)
			jobs = append(jobs, last.job)
		}
	}
	for _, j := range jobs {
		if err := j.wait(); err != nil {
			return intent.Decision{}, err
		}
	}
	return last.answer, nil
}
