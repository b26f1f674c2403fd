package store

// pendingAt joins each request that is pending at $1 to its record, whose time is when it was made.
const pendingAt = " FROM requests JOIN records ON seq = record WHERE status = 'pending' AND expires > $1"

// A Backlog is an agent's pending requests: how many, and when the oldest was made.
type Backlog struct {
	Agent         string
	Count, Oldest int64
}

// Backlogs returns one for each agent that has a request pending at a time.
func (tx *Tx) Backlogs(now int64) ([]Backlog, error) {
	return all(tx.session, func(b *Backlog) []any { return []any{&b.Agent, &b.Count, &b.Oldest} },
		"SELECT requests.agent, count(*), min(time)"+pendingAt+" GROUP BY requests.agent", now)
}

// Expiring returns some of the pending requests that are in the last quarter of their lives, and that nobody has been reminded of.
func (tx *Tx) Expiring(now int64) ([]RequestRow, error) {
	return all(tx.session, requestColumns, "SELECT record, expires, id, requests.agent, fingerprint, status, detail"+pendingAt+
		" AND reminded = 0 AND (expires - $1) * 4 <= expires - time ORDER BY expires LIMIT 100", now)
}

// SetReminded keeps a request out of Expiring.
func (tx *Tx) SetReminded(record int64) error {
	return tx.exec("UPDATE requests SET reminded = 1 WHERE record = $1", record)
}
