package audit

import (
	"time"

	"github.com/bridle/bridle/intent"
)

// A Query selects records. The zero Query selects them all, oldest first.
type Query struct {
	Type   Type
	Action intent.Action
	// Agent and Tool are globs, and ignore case.
	Agent, Tool string
	// Since is the earliest time, and Until is past the latest.
	Since, Until time.Time
	// From is the least seq, and To, if not 0, is past the greatest.
	From, To int64
	// Newest reverses the order.
	Newest bool
}

// After returns the query for what follows, in q's order, the record with this seq.
func (q Query) After(seq int64) Query {
	switch {
	case !q.Newest:
		q.From = max(q.From, seq+1)
	case seq <= 0:
		q.From, q.To = 1, 1 // Nothing is older than record 0.
	case q.To == 0 || seq < q.To:
		q.To = seq
	}
	return q
}
