package store

// A Mark is what a job in the background keeps between processes. The seal does not cover it, so no decision may rest on one.
type Mark struct {
	Record, Time int64
	Note         string
}

// Mark returns the mark of this name, or nil.
func (tx *Tx) Mark(name string) (*Mark, error) {
	if tx.format1 {
		return nil, nil
	}
	return one(tx.session, func(m *Mark) []any { return []any{&m.Record, &m.Time, &m.Note} },
		"SELECT record, time, note FROM marks WHERE name = $1", name)
}

// SetMark adds or replaces a mark.
func (tx *Tx) SetMark(name string, m Mark) error {
	return tx.exec(`INSERT INTO marks (name, record, time, note) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET record = excluded.record, time = excluded.time, note = excluded.note`, name, m.Record, m.Time, m.Note)
}

// DropMark deletes a mark if it still has this time.
func (tx *Tx) DropMark(name string, time int64) error {
	return tx.exec("DELETE FROM marks WHERE name = $1 AND time = $2", name, time)
}
