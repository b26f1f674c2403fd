package engine

import (
	"context"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// SubmitEvent queues an event, in order with the calls that the same goroutine submits.
func (e Engine) SubmitEvent(ctx context.Context, event *call.Event) promise.Of[intent.Observation] {
	agent, c := e.agent(event.Agent), new(consultation)
	policy := e.lastInEffect(ctx).For(agent).Guard
	screened := policy.Screen(event, c.asker(ctx))
	c.closed = true
	if !e.Traces() {
		_, err := e.log.Rows(ctx, identity.Act)
		return promise.Kept(screened.Observation, err)
	}
	id := e.sessionID(agent, event.User, event.Session)
	l := e.learn(policy, event, id)
	// A caller who stops waiting may still show the result to the model.
	return access.Submit(context.WithoutCancel(ctx), e.log, identity.Act, func(b *access.Batch) (none intent.Observation, _ error) {
		set, err := e.inEffect(b.View())
		if err != nil {
			return none, err
		}
		it := set.For(agent)
		if it.Guard != l.policy {
			l, screened = e.learn(it.Guard, event, id), it.Guard.Screen(event, c.asker(ctx))
		}
		s := e.session(b, agent, event.User, event.Session)
		if err := e.keep(s, agent, event, l); err != nil {
			return none, err
		}
		if screened.Action != "" {
			if _, err := b.Append(e.resultRecord(agent, event.Tool, it.Hash, screened, it.Guard.Observe), nil); err != nil {
				return none, err
			}
		}
		if l.facts == nil {
			return screened.Observation, nil
		}
		// A result that is withheld counts all the same, since not every caller can keep it from the model.
		return screened.Observation, e.trace(s, l.facts, screened.Suspected)
	})
}

func (e Engine) resultRecord(agent, tool, policy string, s guard.Screening, observed bool) audit.Record {
	r := audit.Record{
		Type: audit.Result, Agent: agent, Tool: tool, Policy: policy, Ungoverned: !e.Governed(),
		Action: s.Action, Rules: s.Rules, Reasons: s.Reasons, Findings: slices.Sorted(slices.Values(s.Found)),
	}
	if observed {
		r.Action, r.WouldHave = intent.Allow, s.Action
	}
	return r
}
