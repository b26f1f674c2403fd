package ledger

import (
	"cmp"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/state/store"
)

// The seal's running counts are copied out once a minute, so the decisions between two
// minutes are the difference of two rows. The seal does not cover those rows.

func minute(t time.Time) int64 { return t.Unix() / 60 }

func (s Seal) tally() store.Tally {
	return store.Tally{Allow: s.Decisions[intent.Allow], Redact: s.Decisions[intent.Redact], Hold: s.Decisions[intent.Hold], Block: s.Decisions[intent.Block]}
}

// Tallies counts the decisions in each of n spans from start.
func (s *State) Tallies(tx *store.Tx, start time.Time, span time.Duration, n int) ([]store.Tally, error) {
	counts, end := make([]store.Tally, n), s.Seal.tally()
	for i := n - 1; i >= 0; i-- {
		before, err := tx.TallyBefore(minute(start.Add(time.Duration(i) * span)))
		if err != nil {
			return nil, err
		}
		before = cmp.Or(before, &end)
		counts[i] = store.Tally{Allow: end.Allow - before.Allow, Redact: end.Redact - before.Redact, Hold: end.Hold - before.Hold, Block: end.Block - before.Block}
		end = *before
	}
	return counts, nil
}
