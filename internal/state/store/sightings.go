package store

import (
	"fmt"
	"strings"
)

// A Sighting is the digests of one source that one event added to a session.
type Sighting struct {
	Source int
	// N orders those of one source.
	N       int64
	Time    int64
	Tool    string
	Digests []byte
	// Event is the id of the event, or 0.
	Event int64
	// Owner is as for the session's entries in the sealed table. It is not read back.
	Owner []byte
}

// Sightings returns a session's from an N on, which from gives for each source from 1, oldest first within each.
// One with that very N comes without its digests.
func (tx *Tx) Sightings(session string, from []int64) ([]Sighting, error) {
	parts, args := make([]string, len(from)), []any{session}
	for i, n := range from {
		args = append(args, n)
		parts[i] = fmt.Sprintf(`SELECT source, n, time, tool, event, CASE WHEN n > $%d THEN digests END FROM sightings
			WHERE session = $1 AND source = %d AND n >= $%[1]d`, i+2, i+1)
	}
	return all(tx.session, func(s *Sighting) []any { return []any{&s.Source, &s.N, &s.Time, &s.Tool, &s.Event, &s.Digests} },
		strings.Join(parts, " UNION ALL ")+" ORDER BY 1, 2", args...)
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
	return tx.exec("INSERT INTO sightings (session, source, n, time, tool, digests, owner, event) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
		session, s.Source, next, s.Time, s.Tool, s.Digests, s.Owner, s.Event)
}

// ForgetSightings drops those of every session up to a time.
func (tx *Tx) ForgetSightings(until int64) error {
	return tx.exec("DELETE FROM sightings WHERE time <= $1", until)
}

// A SightedSession is one that has sightings.
type SightedSession struct {
	ID    string
	Owner []byte
}

// SightedSessions returns them all. It reads every row, so it is not for a write.
func (tx *Tx) SightedSessions() ([]SightedSession, error) {
	return all(tx.session, func(s *SightedSession) []any { return []any{&s.ID, &s.Owner} },
		"SELECT DISTINCT session, owner FROM sightings WHERE owner IS NOT NULL")
}

// EraseSightings drops those of one session.
func (tx *Tx) EraseSightings(session string) error {
	return tx.exec("DELETE FROM sightings WHERE session = $1", session)
}
