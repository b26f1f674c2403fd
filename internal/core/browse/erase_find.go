package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/mention"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// searchedAtOnce bounds the records that one read looks through.
const searchedAtOnce = 2000

// An erasure is what is left to erase of a subject. Finding that holds up no writer.
type erasure struct {
	call.Erasure
	log access.Log
	// stored is the subject as calls have it.
	stored call.Subject
	// holds and minimumAge are as they were at the start.
	holds      []call.LegalHold
	minimumAge string
	// sessions are those with no user whose names have the user's id.
	sessions map[string]bool
	// heldSessions are those of the calls that a hold covers.
	heldSessions map[engine.Owner]bool

	calls   []int64
	facts   []ledger.Key
	sighted []string
	events  []int64
	// takes reports whether what a session has seen is to be erased.
	takes func(engine.Owner) bool
	// found counts all that there was, and done what has been erased.
	found, done call.Erased
	begun       bool
}

func (e *erasure) find(ctx context.Context) error {
	state, err := e.log.State(ctx, identity.ManageLog)
	if err != nil {
		return err
	}
	if err := retention.Forbids(state.Control, e.stored); err != nil {
		return err
	}
	e.holds, e.minimumAge = retention.Holds(state.Control), retention.Settings(state.Control).MinimumAge
	var own []int64
	for from := int64(0); from < state.Seal.Size; from += searchedAtOnce {
		found, err := access.Read(ctx, e.log, identity.ManageLog, func(v access.View) ([]int64, error) { return e.findCalls(v, from) })
		if err != nil {
			return err
		}
		own = append(own, found...)
	}
	for seqs := range slices.Chunk(union(own), searchedAtOnce) {
		free, err := access.Read(ctx, e.log, identity.ManageLog, func(v access.View) ([]int64, error) { return e.erasable(v, seqs) })
		if err != nil {
			return err
		}
		e.calls = append(e.calls, free...)
	}
	e.facts, err = access.Read(ctx, e.log, identity.ManageLog, e.findFacts)
	e.found.Calls, e.found.Facts = int64(len(e.calls)), int64(len(e.facts))
	if err != nil {
		return err
	}
	return e.findEvents(ctx)
}

// checkTerms stops an erasure if a hold has been placed or the minimum age changed, since either may keep what has been found.
func (e *erasure) checkTerms(v access.View) error {
	for _, h := range retention.Holds(v.Control) {
		if !slices.ContainsFunc(e.holds, func(known call.LegalHold) bool { return known.Record == h.Record }) {
			return refusal.New(intent.CodeConflict, "the legal hold %s was placed meanwhile", h.Name)
		}
	}
	if retention.Settings(v.Control).MinimumAge != e.minimumAge {
		return refusal.New(intent.CodeConflict, "the minimum age was changed meanwhile")
	}
	return nil
}

// erasable leaves out, and counts, the calls that a hold or the minimum age keeps. An answer is as old as what it answers.
func (e *erasure) erasable(v access.View, seqs []int64) (free []int64, _ error) {
	covered, err := retention.Covered(v.Store, e.holds, seqs)
	young, failed := firstYoung(v)
	if err := cmp.Or(err, failed); err != nil {
		return nil, err
	}
	err = v.Store.EachCall(seqs, func(r store.Record) {
		dated := r.Seq
		if r.Type != string(audit.Decision) {
			dated = cmp.Or(r.About, r.Seq)
		}
		switch {
		case covered[r.Seq]:
			e.found.Held++
			of := e.asGiven(retention.SubjectOf(jsonv.Own(r.Call)))
			e.heldSessions[engine.OwnerOf(v.Table, of.User, of.Session)] = true
		case dated >= young && !v.Who.IsOperator():
			e.found.Young++
		default:
			free = append(free, r.Seq)
		}
	})
	return free, err
}

// findCalls returns the subject's among some records, with what belongs to those: notes, the ends of runs, and approvals signed ahead.
func (e *erasure) findCalls(v access.View, from int64) (own []int64, _ error) {
	seqs, err := v.Store.CallsHolding(string(retention.InJSON(e.stored)), from, from+searchedAtOnce)
	if err != nil {
		return nil, err
	}
	for _, seq := range seqs {
		row, err := v.Store.Record(seq)
		if err != nil {
			return nil, err
		}
		tie := retention.None
		if row != nil && row.Type != string(audit.ToolChanged) { // A tool's definition is nobody's, and is read to approve its calls.
			tie = retention.TieOf(e.stored, row.Call)
		}
		if tie == retention.Mentioned && !e.Mentions {
			e.found.Mentions++
		} else if tie != retention.None {
			ahead, err := signedAhead(v, row.Body)
			if err != nil {
				return nil, err
			}
			own = append(append(own, seq), ahead...)
			e.noteSession(retention.SubjectOf(jsonv.Own(row.Call)))
		}
	}
	answers, err := v.Store.CallsAbout(own)
	return append(own, answers...), err
}

// signedAhead returns the records of such approvals that a decision spent, if their statements are still there.
func signedAhead(v access.View, decision []byte) (seqs []int64, _ error) {
	r, _ := audit.Parse(decision) // One that is damaged has none.
	for _, seq := range r.Approvals {
		row, err := v.Store.Record(seq)
		if err != nil {
			return nil, err
		} else if row != nil && row.About == 0 && row.Call != nil {
			seqs = append(seqs, seq)
		}
	}
	return seqs, nil
}

func (e *erasure) noteSession(of call.Subject) {
	if of.User == "" && mention.In(of.Session, e.User) {
		e.sessions[of.Session] = true
	}
}

// asGiven undoes the concealing of the subject's id, since a session is known by the id itself.
func (e *erasure) asGiven(of call.Subject) call.Subject {
	if e.User != "" && of.User == e.stored.User {
		of.User = e.User
	}
	if e.Session != "" && of.Session == e.stored.Session {
		of.Session = e.Session
	}
	return of
}

// findFacts finds what sessions remember, and what they have seen. It goes by the same ties as calls have.
func (e *erasure) findFacts(v access.View) ([]ledger.Key, error) {
	var sessions []call.Subject
	for name := range e.sessions {
		sessions = append(sessions, call.Subject{Session: name})
	}
	nobody := engine.OwnerOf(v.Table, "", "").User
	direct, named, inHold := owners(v, e.Subject), owners(v, sessions...), underHold(v)
	held := func(o engine.Owner) bool { return inHold(o) || e.heldSessions[o] }
	own := func(o engine.Owner) bool { return direct(o) || o.User == nobody && named(o) }
	id := string(retention.InJSON(e.stored))
	facts := v.Table.Owned(func(mark, value []byte) bool {
		o, ok := engine.ReadOwner(mark)
		mentioned := mention.In(string(value), id)
		switch {
		case !ok || !own(o) && !mentioned:
		case held(o) || retention.Covers(e.holds, value):
			e.found.Held++
		case own(o) || e.Mentions || o.User == nobody && mention.Distinct(e.User):
			return true
		default:
			e.found.Mentions++
		}
		return false
	})
	e.takes = func(o engine.Owner) bool { return own(o) && !held(o) }
	sighted, err := v.Store.SightedSessions()
	for _, s := range sighted {
		if o, _ := engine.ReadOwner(s.Owner); e.takes(o) {
			e.sighted = append(e.sighted, s.ID)
		}
	}
	return facts, err
}

// owners returns a test of whether a session is one of some subjects, or of a user among them.
func owners(v access.View, subjects ...call.Subject) func(engine.Owner) bool {
	marks := map[[8]byte]bool{}
	for _, s := range subjects {
		if o := engine.OwnerOf(v.Table, s.User, s.Session); s.User != "" {
			marks[o.User] = true
		} else {
			marks[o.Session] = true
		}
	}
	return func(o engine.Owner) bool { return marks[o.User] || marks[o.Session] }
}
