package engine

import (
	"cmp"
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
	detached := context.WithoutCancel(ctx)
	return withAccount(detached, e.log, &e.quotas, agent, func(b *access.Batch, account *Account) (none intent.Observation, _ error) {
		set, err := e.inEffect(b.View())
		if err != nil {
			return none, err
		}
		it, s := set.For(agent), e.session(b, agent, event.User, event.Session)
		if account.over() {
			return none, cmp.Or(e.miss(s, account, it.Guard, event), errOver)
		}
		if it.Guard != l.policy {
			l, screened = e.learn(it.Guard, event, id), it.Guard.Screen(event, c.asker(ctx))
		}
		note := noteOf(it.Guard, event, screened.Findings)
		if screened.Action != "" {
			if note.Record, err = b.Append(e.resultRecord(agent, event.Tool, it.Hash, screened, it.Guard.Observe), nil); err != nil {
				return none, err
			}
		}
		// A result that is withheld counts all the same, since not every caller can keep it from the model.
		return screened.Observation, e.take(s, agent, event, l, note, screened.Suspected)
	})
}

// take stores what an event teaches its session. Its note is stored only with something else, so that it costs no commit of its own.
func (e Engine) take(s session, agent string, event *call.Event, l lesson, note EventNote, suspected []intent.Finding) error {
	writes := s.batch.Writes()
	if err := e.keep(s, agent, event, l); err != nil || l.facts == nil && note.Record == 0 && s.batch.Writes() == writes {
		return err
	}
	id, err := e.addNote(s, agent, note)
	if err != nil || l.facts == nil {
		return err
	}
	if s.hear(event) {
		l.facts = l.facts.Earlier()
	}
	l.facts.EventID = id
	return e.trace(s, l.facts, suspected)
}

// miss counts a gap that is refused for the quota, and such a result as unread, or its session would look clean when the period ends.
func (e Engine) miss(s session, account *Account, policy *guard.Policy, event *call.Event) error {
	if event.Kind == intent.Prompt || !account.notesMiss() {
		return nil
	}
	unread := &call.Event{Kind: event.Kind, Agent: event.Agent, Session: event.Session, User: event.User, Tool: event.Tool}
	unread.Unread = event.Kind == intent.Result
	return e.take(s, account.agent, unread, e.learn(policy, unread, s.id), noteOf(policy, unread, nil), nil)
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
