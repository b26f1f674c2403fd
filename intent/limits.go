package intent

import "cmp"

// Limits bound what Bridle reads and stores. Input past one is refused with its name.
// A field left at zero takes its default.
type Limits struct {
	// Bytes bounds an intent or a policy, with YAML aliases expanded. Default 4 MiB.
	Bytes int
	// Depth bounds the nesting of objects and lists. Default 64.
	Depth int
	// ExprLength bounds the characters of one expression. Default 10,000.
	ExprLength int
	// ExprCost bounds the work of evaluating one expression, in CEL's cost units.
	// Default 100,000.
	ExprCost int
	// StoredBytes bounds what a store keeps for one agent in a day. Past it the agent is refused. Default 4 GiB.
	StoredBytes int64
	// BlockedBytes bounds, within that, the large calls that do not run. Past it they are recorded without
	// their bodies. A frozen agent may have twice this stored in all. Default 8 MiB.
	BlockedBytes int64
}

// OrDefault returns l with the default in place of each zero.
func (l Limits) OrDefault() Limits {
	return Limits{
		Bytes:      cmp.Or(l.Bytes, 4<<20),
		Depth:      cmp.Or(l.Depth, 64),
		ExprLength: cmp.Or(l.ExprLength, 10_000),
		ExprCost:   cmp.Or(l.ExprCost, 100_000),

		StoredBytes:  cmp.Or(l.StoredBytes, 4<<30),
		BlockedBytes: cmp.Or(l.BlockedBytes, 8<<20),
	}
}
