package store

// A Tally counts the decisions that the log held before a minute, by action.
type Tally struct{ Allow, Redact, Hold, Block int64 }

// AddTally is for the earliest record of a minute.
func (tx *Tx) AddTally(minute int64, t Tally) error {
	return tx.exec("INSERT INTO tallies (minute, allowed, redacted, held, blocked) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
		minute, t.Allow, t.Redact, t.Hold, t.Block)
}

// TallyBefore returns nil if the log has no record in that minute or later.
func (tx *Tx) TallyBefore(minute int64) (*Tally, error) {
	return one(tx.session, func(t *Tally) []any { return []any{&t.Allow, &t.Redact, &t.Hold, &t.Block} },
		"SELECT allowed, redacted, held, blocked FROM tallies WHERE minute >= $1 ORDER BY minute LIMIT 1", minute)
}
