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
