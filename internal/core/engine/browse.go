package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// These reads take the same time however long the log is.

// Tallies counts the decisions in each of n spans of whole minutes, the last of which holds
// the present. It returns when the earliest begins.
func (e *Engine) Tallies(ctx context.Context, span time.Duration, n int) (start time.Time, counts []store.Tally, err error) {
	err = e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) (err error) {
		start = now.UTC().Truncate(span).Add(-time.Duration(n-1) * span)
		counts, err = state.Tallies(tx, start, span, n)
		return err
	})
	return start, counts, err
}

// reach is how many records one Search looks through.
const reach = 50_000

// A Found is a page of records, newest first.
type Found struct {
	Records []audit.Record
	// Older, if not 0, is the To that carries the search on.
	Older int64
}

// Search returns up to limit of the newest records that q selects. It may stop short of that.
func (e *Engine) Search(ctx context.Context, q audit.Query, limit int) (found Found, _ error) {
	err := e.view(ctx, func(tx *store.Tx, state *ledger.State, _ time.Time) (err error) {
		f, size := filter(q), state.Seal.Size
		least, err := tx.SeqAt(q.Since, size)
		if f.To = size; err == nil && !q.Until.IsZero() {
			f.To, err = tx.SeqAt(q.Until, size)
		}
		if f.To = min(f.To, cmp.Or(q.To, size)); err != nil || f.To <= least {
			return err
		}
		if f.From, f.Newest = least, true; !f.Rare() && f.To-reach > least {
			f.From, found.Older = f.To-reach, f.To-reach
		}
		rows, err := tx.Records(f, limit+1)
		if len(rows) > limit {
			rows, found.Older = rows[:limit], rows[limit-1].Seq
		}
		for _, row := range rows {
			r, damage := audit.Parse(row.Body)
			if damage != nil {
				r = audit.Record{Seq: row.Seq, Reasons: []string{damage.Error()}}
			}
			found.Records = append(found.Records, r)
		}
		return err
	})
	return found, err
}

// A Proven entry is in the signed log, as it was written.
type Proven struct {
	*ledger.Entry
	// Later holds the earliest records that are about it.
	Later []audit.Record
}

// Prove returns a record with its call, and refuses one that has been changed.
func (e *Engine) Prove(ctx context.Context, seq int64) (p Proven, _ error) {
	err := e.view(ctx, func(tx *store.Tx, state *ledger.State, _ time.Time) (err error) {
		if p.Entry, err = ledger.Read(tx, seq); err == nil && p.Entry == nil {
			return refusal.New(intent.CodeNotFound, "the log has no record %d", seq)
		} else if err == nil {
			_, err = state.Prove(tx, p.Record)
		}
		if err != nil || seq == 0 {
			return err
		}
		rows, err := tx.Records(store.Filter{About: seq}, 50)
		for _, row := range rows {
			r, damage := audit.Parse(row.Body)
			p.Later, err = append(p.Later, r), errors.Join(err, damage)
		}
		return err
	})
	return p, err
}
