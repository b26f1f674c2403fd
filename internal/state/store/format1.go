package store

import (
	"cmp"
	"context"
	"math"
)

// Format1 holds the rows that format 1 kept where later ones have the sealed table.
type Format1 struct {
	// Charges are in order within each budget.
	Charges  []Charge
	Releases []Release
	Sessions []Session
	// Requests are those that are open or rejected.
	Requests []RequestRow
}

// A Charge is one commit's charges to a budget, as the running total before and after.
type Charge struct {
	Agent, Budget, Opened, Closed string
	Time                          int64
}

// A Release is the use of an idempotency key.
type Release struct {
	ID           string
	Record, Time int64
}

// A Session is one that has read an untrusted result.
type Session struct {
	ID, Alarm string
	Prompted  bool
}

// TakeFormat1 returns those rows, and deletes all but the requests.
func (tx *Tx) TakeFormat1() (old Format1, _ error) {
	var errs [4]error
	old.Charges, errs[0] = all(tx.session, func(c *Charge) []any { return []any{&c.Agent, &c.Budget, &c.Time, &c.Opened, &c.Closed} },
		"SELECT agent, budget, time, opened, closed FROM charges ORDER BY agent, budget, n")
	old.Releases, errs[1] = all(tx.session, func(r *Release) []any { return []any{&r.ID, &r.Record, &r.Time} },
		"SELECT id, record, time FROM releases")
	old.Sessions, errs[2] = all(tx.session, func(s *Session) []any { return []any{&s.ID, &s.Alarm, &s.Prompted} },
		"SELECT id, alarm, prompted FROM sessions")
	old.Requests, errs[3] = all(tx.session, requestColumns, selectRequests+"status <> 'spent' ORDER BY record")
	return old, cmp.Or(cmp.Or(errs[:]...), tx.script("DELETE FROM charges; DELETE FROM releases; DELETE FROM sessions"))
}

// IndexCalls gives the calls from a seq on, which format 1 stored without them, the digests of their sessions.
// It takes a few at a time, so that nobody is held up, and passes over what it has done before.
func (db *DB) IndexCalls(ctx context.Context, from int64) error {
	for more := true; more; {
		err := db.Write(ctx, func(tx *Tx) error {
			next, err := scalar[int64](tx.session, "SELECT seq FROM calls WHERE seq >= $1 ORDER BY seq LIMIT 1 OFFSET 500", from)
			if err != nil {
				return err
			}
			rows, err := all(tx.session, func(r *Record) []any { return []any{&r.Seq, &r.Call} },
				`SELECT seq, body FROM calls WHERE seq >= $1 AND seq < $2 AND session_digest IS NULL AND body LIKE '%"session":%'`,
				from, cmp.Or(next, math.MaxInt64))
			for i := 0; i < len(rows) && err == nil; i++ {
				err = tx.exec("UPDATE calls SET session_digest = $1 WHERE seq = $2", LabelsOf(rows[i].Call).Session, rows[i].Seq)
			}
			from, more = next, next > 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
