package store

import "fmt"

// A RequestRow is a row of the approval queue.
type RequestRow struct {
	Record, Expires                        int64
	ID, Agent, Fingerprint, Status, Detail string
	// Tool and Needs are written for searching, and not read back.
	Tool, Needs string
}

const selectRequests = "SELECT record, expires, id, agent, fingerprint, status, detail FROM requests WHERE "

func requestColumns(r *RequestRow) []any {
	return []any{&r.Record, &r.Expires, &r.ID, &r.Agent, &r.Fingerprint, &r.Status, &r.Detail}
}

// Request returns the request with this id, or nil.
func (tx *Tx) Request(id string) (*RequestRow, error) {
	return one(tx.session, requestColumns, selectRequests+"id = $1", id)
}

// LatestRequest returns the latest request for a call, or nil.
func (tx *Tx) LatestRequest(fingerprint string) (*RequestRow, error) {
	return one(tx.session, requestColumns, selectRequests+"fingerprint = $1 ORDER BY record DESC LIMIT 1", fingerprint)
}

// Requests returns up to limit requests whose record is past after, oldest first. An empty
// agent is any. If openAt is not 0, they are those that are pending or approved at that time.
func (tx *Tx) Requests(agent string, after, openAt int64, limit int) ([]RequestRow, error) {
	query := selectRequests + "record > $1 AND expires > $2 AND (agent = $3 OR $3 = '')"
	if openAt != 0 {
		query += " AND status IN ('pending', 'approved')"
	}
	return all(tx.session, requestColumns, fmt.Sprintf("%s ORDER BY record LIMIT %d", query, limit), after, openAt, agent)
}

// CountPending counts an agent's pending requests at a time.
func (tx *Tx) CountPending(agent string, now int64) (int, error) {
	return scalar[int](tx.session, "SELECT count(*) FROM requests WHERE status = 'pending' AND agent = $1 AND expires > $2", agent, now)
}

// SetRequest adds or updates a request.
func (tx *Tx) SetRequest(r RequestRow) error {
	return tx.exec(`INSERT INTO requests (record, expires, id, agent, fingerprint, status, detail, tool, needs)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (record) DO UPDATE
		SET expires = excluded.expires, status = excluded.status, detail = excluded.detail, tool = excluded.tool, needs = excluded.needs`,
		r.Record, r.Expires, r.ID, r.Agent, r.Fingerprint, r.Status, r.Detail, r.Tool, r.Needs)
}

// ExpireRequests ends, at a time, every request that is pending or approved, and counts them.
func (tx *Tx) ExpireRequests(now int64) (int64, error) {
	ended, err := all(tx.session, func(record *int64) []any { return []any{record} },
		"UPDATE requests SET expires = $1 WHERE expires > $1 AND status IN ('pending', 'approved') RETURNING record", now)
	return int64(len(ended)), err
}

// ForgetRequests deletes the requests that expired before a time.
func (tx *Tx) ForgetRequests(expired int64) error {
	return tx.exec("DELETE FROM requests WHERE expires < $1", expired)
}

// PruneRequests deletes the requests made before a record whose calls are gone, but for rejections that still hold.
func (tx *Tx) PruneRequests(before, now int64) error {
	return tx.exec(`DELETE FROM requests WHERE record < $1 AND NOT (status = 'rejected' AND expires > $2)
		AND NOT EXISTS (SELECT 1 FROM calls WHERE seq = requests.record)`, before, now)
}

// EraseRequests deletes the requests of some records, with the notices that are yet to ask for them, and returns their ids.
func (tx *Tx) EraseRequests(records []int64) ([]string, error) {
	tx.writes++
	among := "record IN " + list(records)
	if err := tx.script("DELETE FROM outbox WHERE record IN (SELECT record FROM requests WHERE " + among + ")"); err != nil {
		return nil, err
	}
	return all(tx.once(), func(id *string) []any { return []any{id} }, "DELETE FROM requests WHERE "+among+" RETURNING id")
}
