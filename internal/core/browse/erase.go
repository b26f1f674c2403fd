package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/store"
)

// factsAtOnce bounds the remembered facts that one commit erases.
const factsAtOnce = 250

// Erase erases what is stored of a user or a session, but for what a legal hold covers. The minimum age binds all but the Operator.
// Budgets, idempotency keys, rejections and taint stay, under keyed digests, so no call is allowed because of it.
// Wherever it stops, the log verifies and says just what is gone, and the next Erase finds the rest.
func (b Browser) Erase(ctx context.Context, asked call.Erasure) (call.Erased, error) {
	if err := retention.CheckSubject(asked.Subject); err != nil {
		return call.Erased{}, err
	}
	e := &erasure{Erasure: asked, log: b.Log, stored: retention.AsStored(asked.Subject, b.Log)}
	e.sessions, e.heldSessions = map[string]bool{}, map[engine.Owner]bool{}
	if err := e.find(ctx); err != nil || asked.DryRun {
		return e.found, err
	}
	e.done = call.Erased{Held: e.found.Held, Young: e.found.Young, Mentions: e.found.Mentions}
	// The calls go last, since sessions are found by them.
	err := b.inSteps(ctx, e.eraseFacts, e.eraseCalls)
	if err := cmp.Or(err, b.scrub(ctx)); err != nil {
		return e.done, stopped(e.done.Calls, err)
	}
	return e.done, nil
}

func (e *erasure) eraseFacts(b *access.Batch) (func() bool, error) {
	if err := e.checkTerms(b.View()); err != nil {
		return nil, err
	}
	facts, sighted := e.facts[:min(len(e.facts), factsAtOnce)], e.sighted[:min(len(e.sighted), 1)]
	events := e.events[:min(len(e.events), eventsAtOnce)]
	b.Table.BlankKeys(facts)
	err := cmp.Or(b.Store.ForgetSightings(b.Now.Add(-provenance.Life).UnixMicro()), b.Store.EraseEvents(events))
	for _, session := range sighted {
		err = cmp.Or(err, b.Store.EraseSightings(session))
	}
	// One record, before anything is erased, tells of all the facts.
	if err == nil && !e.begun && len(facts)+len(sighted)+len(events) > 0 {
		_, err = b.Append(audit.Record{Type: audit.Erase, By: b.Who.Name}, nil)
	}
	return func() bool {
		e.begun, e.facts, e.sighted, e.events = true, e.facts[len(facts):], e.sighted[len(sighted):], e.events[len(events):]
		e.done.Facts += int64(len(facts))
		return len(e.facts)+len(e.sighted)+len(e.events) > 0
	}, err
}

func (e *erasure) eraseCalls(b *access.Batch) (func() bool, error) {
	calls, rest, err := b.Store.CallsAmong(e.calls, b.Now)
	if err := cmp.Or(err, e.checkTerms(b.View())); err != nil {
		return nil, err
	}
	seqs := make([]int64, len(calls))
	for i, c := range calls {
		seqs[i] = c.Seq
	}
	// There may be a note that is newer than the search.
	if seqs, err = withAnswers(b.View(), seqs); err != nil {
		return nil, err
	}
	done := func() bool {
		e.calls = rest
		e.done.Calls += int64(len(seqs))
		return len(rest) > 0
	}
	if len(seqs) == 0 {
		return done, nil
	}
	if err := cmp.Or(keepKnown(b, e.log, seqs, every, e.asGiven), requests.Erase(b, seqs), b.Store.EraseCalls(seqs)); err != nil {
		return nil, err
	}
	_, err = b.Append(audit.Record{Type: audit.Erase, Erased: seqs, By: b.Who.Name}, nil)
	return done, err
}

func every(store.Record) bool { return true }

// keepKnown stops the sessions of those calls that count from looking new when the calls are gone.
func keepKnown(b *access.Batch, log access.Log, seqs []int64, counts func(store.Record) bool, given func(call.Subject) call.Subject) error {
	type session struct {
		agent string
		call.Subject
	}
	var calls []store.Record
	err := b.Store.EachCall(seqs, func(r store.Record) { calls = append(calls, r) })
	used := map[session]bool{}
	for _, r := range calls {
		if slices.Contains([]intent.Action{intent.Allow, intent.Redact, intent.Hold}, intent.Action(r.Action)) && counts(r) {
			used[session{r.Agent, given(retention.SubjectOf(jsonv.Own(r.Call)))}] = true
		}
	}
	for s := range used {
		engine.KeepKnown(b, log, s.agent, s.User, s.Session)
	}
	return err
}
