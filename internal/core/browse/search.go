package browse

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// These reads take the same time however long the log is.

// A Tally counts decisions by action.
type Tally = store.Tally

// Tallies counts the decisions in each of n spans of whole minutes, the last of which holds
// the present. It returns when the earliest begins.
func (b Browser) Tallies(ctx context.Context, span time.Duration, n int) (start time.Time, counts []Tally, err error) {
	counts, err = access.Read(ctx, b.Log, identity.Read, func(v access.View) ([]Tally, error) {
		start = v.Now.UTC().Truncate(span).Add(-time.Duration(n-1) * span)
		return v.Tallies(v.Store, start, span, n)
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
func (b Browser) Search(ctx context.Context, q audit.Query, limit int) (Found, error) {
	return access.Read(ctx, b.Log, identity.Read, func(v access.View) (found Found, err error) {
		f := filter(q)
		var end int64
		f.From, end, err = v.Store.Span(q.Since, q.Until, v.Seal.Size)
		f.To, f.Newest = min(end, cmp.Or(q.To, end)), true
		if err != nil || f.To <= f.From {
			return found, err
		}
		if !f.Indexed() && f.To-reach > f.From {
			f.From, found.Older = f.To-reach, f.To-reach
		}
		rows, err := v.Store.Records(f, limit+1)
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
		return found, err
	})
}

// A Proven entry is in the signed log, as it was written.
type Proven struct {
	*ledger.Entry
	// Later holds the earliest records that are about it.
	Later []audit.Record
}

// Prove returns a record with its call, and refuses one that has been changed.
func (b Browser) Prove(ctx context.Context, seq int64) (Proven, error) {
	return access.Read(ctx, b.Log, identity.Read, func(v access.View) (p Proven, err error) {
		if p.Entry, err = read(v.Store, seq); err == nil {
			_, err = v.Prove(v.Store, p.Record)
		}
		if err != nil || seq == 0 {
			return p, err
		}
		rows, err := v.Store.Records(store.Filter{About: seq}, 50)
		for _, row := range rows {
			r, damage := audit.Parse(row.Body)
			p.Later, err = append(p.Later, r), errors.Join(err, damage)
		}
		return p, err
	})
}
