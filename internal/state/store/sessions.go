package store

// A Session is one that has read an untrusted result.
type Session struct {
	ID, Alarm string
	Prompted  bool
}

// Session returns nil for a session that is clean.
func (tx *Tx) Session(id string) (*Session, error) {
	return one(tx.session, func(s *Session) []any { return []any{&s.ID, &s.Alarm, &s.Prompted} },
		"SELECT id, alarm, prompted FROM sessions WHERE id = $1", id)
}

// SetSession adds or replaces a session.
func (tx *Tx) SetSession(s Session) error {
	return tx.exec(`INSERT INTO sessions (id, alarm, prompted) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET alarm = excluded.alarm, prompted = excluded.prompted`, s.ID, s.Alarm, s.Prompted)
}

// A Sighting is the digests of one source that one event added to a session.
type Sighting struct {
	Source  int
	Time    int64
	Tool    string
	Digests []byte
}

// Sightings returns a session's that are later than a time, oldest first within each source.
func (tx *Tx) Sightings(session string, after int64) ([]Sighting, error) {
	return all(tx.session, func(s *Sighting) []any { return []any{&s.Source, &s.Time, &s.Tool, &s.Digests} },
		"SELECT source, time, tool, digests FROM sightings WHERE session = $1 AND time > $2 ORDER BY source, n", session, after)
}

// AddSighting adds s, and drops the oldest of its source so that no more than maxRows and
// maxBytes of digests are left. A row's n is the weight of all before it, so none is read but the last.
func (tx *Tx) AddSighting(session string, s Sighting, maxRows, maxBytes int64) error {
	weight := func(size int64) int64 { return max(size, (maxBytes+maxRows-1)/maxRows) }
	last, err := one(tx.session, func(r *[2]int64) []any { return []any{&r[0], &r[1]} },
		"SELECT n, length(digests) FROM sightings WHERE session = $1 AND source = $2 ORDER BY n DESC LIMIT 1", session, s.Source)
	var next int64
	if last != nil {
		next = last[0] + weight(last[1])
		err = tx.exec("DELETE FROM sightings WHERE session = $1 AND source = $2 AND n < $3",
			session, s.Source, next+weight(int64(len(s.Digests)))-maxBytes)
	}
	if err != nil {
		return err
	}
	return tx.exec("INSERT INTO sightings (session, source, n, time, tool, digests) VALUES ($1, $2, $3, $4, $5, $6)",
		session, s.Source, next, s.Time, s.Tool, s.Digests)
}

// ForgetSightings drops those of every session up to a time.
func (tx *Tx) ForgetSightings(until int64) error {
	return tx.exec("DELETE FROM sightings WHERE time <= $1", until)
}
