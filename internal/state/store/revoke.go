package store

// ExpireRequestsOf ends, at a time, an agent's requests that are pending or approved, and returns their ids.
func (tx *Tx) ExpireRequestsOf(agent string, now int64) ([]string, error) {
	return all(tx.session, func(id *string) []any { return []any{id} },
		"UPDATE requests SET expires = $1 WHERE agent = $2 AND expires > $1 AND status IN ('pending', 'approved') RETURNING id", now, agent)
}

// HastenRequests has every request that is pending or approved at a time expire a microsecond sooner.
// It returns their ids and new expiries.
func (tx *Tx) HastenRequests(now int64) ([]RequestRow, error) {
	return all(tx.session, func(r *RequestRow) []any { return []any{&r.ID, &r.Expires} },
		"UPDATE requests SET expires = expires - 1 WHERE expires > $1 AND status IN ('pending', 'approved') RETURNING id, expires", now)
}
