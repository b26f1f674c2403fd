package browse

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// Prune erases the calls of the records older than a time, and returns how many it erased. It leaves those of open requests, and
// those under a legal hold. The records stay. Wherever it stops, the log verifies and says just what is gone, and the next Prune goes on.
func (b Browser) Prune(ctx context.Context, before time.Time) (int64, error) {
	end, err := access.Read(ctx, b.Log, identity.ManageLog, func(v access.View) (int64, error) {
		// The caller may have counted an age by a clock that is a little ahead. Each step keeps to the minimum age exactly.
		if least := retention.Settings(v.Control).MinimumAge; least != "" && before.After(ago(v, least).Add(time.Minute)) {
			return 0, refusal.New(intent.CodeForbidden, "calls are kept for at least %s; prune before that age, or an earlier time", least)
		}
		seq, err := v.Store.SeqAfter(before, v.Seal.Size)
		// The first release recorded a prune before it erased, and may have been stopped. A later one may have had to keep some.
		return max(seq, v.Seal.Pruned), cmp.Or(err, retention.Forbids(v.Control, call.Subject{}))
	})
	if err != nil {
		return 0, err
	}
	p := &pruning{log: b.Log, end: end, before: before}
	err = b.inSteps(ctx, p.step, p.eventsStep)
	if err := cmp.Or(err, b.scrub(ctx)); err != nil {
		return p.erased, stopped(p.erased, err)
	}
	return p.erased, nil
}

// Retain prunes by the retention setting, if there is one. Each step goes by the setting as it then is.
func (b Browser) Retain(ctx context.Context) (int64, error) {
	p := &pruning{log: b.Log, retained: true}
	err := b.inSteps(ctx, p.step, p.eventsStep)
	if err == nil {
		err = b.scrubIfDue(ctx)
	}
	if err != nil {
		return p.erased, stopped(p.erased, err)
	}
	return p.erased, nil
}

// scrubMark has the size of the log, and the time, when retention last had the store scrubbed.
const scrubMark = "scrubbed"

// scrubIfDue scrubs after any prune, but just once in a day or in the time that calls are kept, since that reads all of a store.
func (b Browser) scrubIfDue(ctx context.Context) error {
	due, err := access.Read(ctx, b.Log, identity.ManageLog, func(v access.View) (*store.Mark, error) {
		last, err := v.Store.Mark(scrubMark)
		last = cmp.Or(last, new(store.Mark))
		every := min(24*time.Hour, textio.Duration(retention.Settings(v.Control).Keep))
		if err != nil || v.Now.Sub(time.UnixMicro(last.Time)).Abs() < every {
			return nil, err
		}
		prunes, err := v.Store.Records(store.Filter{Type: string(audit.Prune), From: last.Record}, 1)
		if prunes == nil {
			return nil, err
		}
		return &store.Mark{Record: v.Seal.Size, Time: v.Now.UnixMicro()}, nil
	})
	if due == nil {
		return err
	}
	if err := b.scrub(ctx); err != nil {
		return err
	}
	return b.Log.Write(ctx, identity.ManageLog, func(batch *access.Batch) error { return batch.Store.SetMark(scrubMark, *due) })
}

// ago goes by the earlier of the log's time and the clock, so that one which is ahead makes no call look old.
func ago(v access.View, age string) time.Time {
	return slices.MinFunc([]time.Time{v.Now, v.Clock}, time.Time.Compare).Add(-textio.Duration(age))
}

// firstYoung returns the seq from which calls are below the minimum age.
func firstYoung(v access.View) (int64, error) {
	least := retention.Settings(v.Control).MinimumAge
	if least == "" {
		return math.MaxInt64, nil
	}
	return v.Store.SeqAfter(ago(v, least), v.Seal.Size)
}

// A step is one commit's work, and records what it erases. What it returns is called once that is durable, and says whether there is more.
type step func(*access.Batch) (done func() (more bool), _ error)

// inSteps repeats each step, in turn, until it has no more to do.
func (b Browser) inSteps(ctx context.Context, steps ...step) error {
	for len(steps) > 0 {
		done, err := access.Write(ctx, b.Log, identity.ManageLog, steps[0])
		if err != nil {
			return err
		}
		if !done() {
			steps = steps[1:]
		}
	}
	return nil
}

func (b Browser) scrub(ctx context.Context) error {
	db, err := b.Log.Rows(ctx, identity.ManageLog)
	if err != nil {
		return err
	}
	return db.Scrub(ctx)
}

func stopped(erased int64, err error) error {
	return fmt.Errorf("stopped after erasing %d calls, and goes on from there when it is run again: %w", erased, err)
}

// A pruning has got as far as the seq from, on its way to end or, if it is retained, to where the setting says.
type pruning struct {
	log               access.Log
	from, end, erased int64
	retained          bool
	// before is the time that end stands for, and lastEvent is to events what from is to calls.
	before    time.Time
	lastEvent int64
}

// cutoff is the time before which things may be erased now. It is zero if nothing may.
func (p *pruning) cutoff(v access.View) (before time.Time) {
	settings := retention.Settings(v.Control)
	switch {
	case slices.ContainsFunc(retention.Holds(v.Control), func(h call.LegalHold) bool { return h.All }):
	case !p.retained:
		before = p.before
	// A store that may have been restored may have lost a hold, and one whose clock has jumped misjudges ages.
	case settings.Keep != "" && len(v.State.Warnings()) == 0:
		before = ago(v, settings.Keep)
	}
	if settings.MinimumAge != "" && before.After(ago(v, settings.MinimumAge)) {
		return ago(v, settings.MinimumAge)
	}
	return before
}

// limit is the seq before which calls may be erased now.
func (p *pruning) limit(v access.View) (int64, error) {
	if p.retained || retention.Forbids(v.Control, call.Subject{}) != nil {
		return v.Store.SeqAfter(p.cutoff(v), v.Seal.Size)
	}
	young, err := firstYoung(v)
	return min(p.end, young), err
}

func (p *pruning) step(b *access.Batch) (func() bool, error) {
	end, err := p.limit(b.View())
	if err != nil {
		return nil, err
	}
	calls, more, err := b.Store.CallsBetween(p.from, end, b.Now)
	if err != nil {
		return nil, err
	}
	if more {
		end = calls[len(calls)-1].Seq + 1
	}
	var closed []int64
	for _, c := range calls {
		if !c.Open {
			closed = append(closed, c.Seq)
		}
	}
	seqs, err := withAnswers(b.View(), closed)
	if err != nil {
		return nil, err
	}
	done := func() bool {
		p.from, p.erased = end, p.erased+int64(len(seqs))
		return more
	}
	// The record lists the exceptions to "all from where the last prune ended, up to here".
	pruned, r := b.State().Seal.Pruned, audit.Record{Type: audit.Prune, Before: end, By: b.Who.Name}
	for _, c := range calls {
		if _, erased := slices.BinarySearch(seqs, c.Seq); !erased && c.Seq >= pruned {
			r.Kept = append(r.Kept, c.Seq)
		}
	}
	r.Erased = slices.DeleteFunc(slices.Clone(seqs), func(seq int64) bool { return pruned <= seq && seq < end })
	if len(seqs) == 0 && (end <= pruned || p.retained && r.Kept == nil) {
		return done, nil
	}
	if err := p.keepUnwatched(b, seqs); err != nil {
		return nil, err
	}
	// A request holds an unsalted digest, and cannot be shown without its call.
	if err := cmp.Or(b.Store.EraseCalls(seqs), b.Store.PruneRequests(end, b.Now.UnixMicro())); err != nil {
		return nil, err
	}
	_, err = b.Append(r, nil)
	return done, err
}

// keepUnwatched is for the calls from before their agent's policy began to remember sessions. They alone show that theirs had begun.
func (p *pruning) keepUnwatched(b *access.Batch, seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	unwatched := func(r store.Record) bool { return engine.BeforeWatch(b, r.Agent, r.Seq) }
	return keepKnown(b, p.log, seqs, unwatched, func(stored call.Subject) call.Subject { return stored })
}

// withAnswers returns, in order, some records and people's answers to them, but for those that a legal hold covers.
// An answer goes in the same step as its call, whatever its own age, since by that alone could it be found again.
func withAnswers(v access.View, seqs []int64) ([]int64, error) {
	answers, err := v.Store.CallsAbout(seqs)
	if err != nil {
		return nil, err
	}
	seqs = union(seqs, answers)
	covered, err := retention.Covered(v.Store, retention.Holds(v.Control), seqs)
	return slices.DeleteFunc(seqs, func(seq int64) bool { return covered[seq] }), err
}

func union(lists ...[]int64) []int64 {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
