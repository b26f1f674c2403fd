package ledger

import (
	"time"

	"github.com/bridle/bridle/internal/state/store"
)

// Rehearsal returns a Tx on a read, for code that takes one and just looks. Nothing commits it, and it cannot append.
func (s *State) Rehearsal(tx *store.Tx, table *Table, now, clock time.Time) *Tx {
	return &Tx{Store: tx, Now: now, Clock: clock, Table: table, state: *s}
}
