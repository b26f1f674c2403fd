package store

// A Head is the signed top of the log.
type Head struct {
	Checkpoint, Seal string
	// Size is as Tx.Size gives it.
	Size int64
}

// Head returns nil if the log has not been started.
func (tx *Tx) Head() (*Head, error) {
	return one(tx.session, func(h *Head) []any { return []any{&h.Checkpoint, &h.Seal, &h.Size} },
		"SELECT checkpoint, seal, (SELECT coalesce(max(seq) + 1, 0) FROM records) FROM head WHERE id = 1")
}

// SetHead replaces the head.
func (tx *Tx) SetHead(h Head) error {
	return tx.exec(`INSERT INTO head (id, checkpoint, seal) VALUES (1, $1, $2)
		ON CONFLICT (id) DO UPDATE SET checkpoint = excluded.checkpoint, seal = excluded.seal`, h.Checkpoint, h.Seal)
}

// An Entry is a row of the control state.
type Entry struct{ Kind, Name, Value string }

// Control returns the whole control state.
func (tx *Tx) Control() ([]Entry, error) {
	return all(tx.session, func(e *Entry) []any { return []any{&e.Kind, &e.Name, &e.Value} }, "SELECT kind, name, value FROM control")
}

// SetControl adds or replaces an entry, or deletes it if its value is empty.
func (tx *Tx) SetControl(e Entry) error {
	if e.Value == "" {
		return tx.exec("DELETE FROM control WHERE kind = $1 AND name = $2", e.Kind, e.Name)
	}
	return tx.exec(`INSERT INTO control (kind, name, value) VALUES ($1, $2, $3)
		ON CONFLICT (kind, name) DO UPDATE SET value = excluded.value`, e.Kind, e.Name, e.Value)
}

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
