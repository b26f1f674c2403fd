package store

import (
	"cmp"
	"sort"
	"time"
)

// Span returns the least range of the first size records that holds all those dated from since and before until.
// A zero time is no bound. Times go back only at a record of the type restored, so each stretch from one is searched by halves.
func (tx *Tx) Span(since, until time.Time, size int64) (from, to int64, err error) {
	if since.IsZero() && until.IsZero() {
		return 0, size, nil
	}
	starts, err := all(tx.session, func(seq *int64) []any { return []any{seq} },
		"SELECT seq FROM records WHERE type = 'restored' AND "+rare+" AND seq < $1 ORDER BY seq", size)
	reaching := func(t time.Time, start, end int64) int64 {
		return start + int64(sort.Search(int(end-start), func(i int) bool {
			at, failed := scalar[int64](tx.session, "SELECT time FROM records WHERE seq = $1", start+int64(i))
			err = cmp.Or(err, failed)
			return at >= t.UnixMicro()
		}))
	}
	from = size
	var start int64
	for _, end := range append(starts, size) {
		first, past := start, end
		if !since.IsZero() {
			first = reaching(since, start, end)
		}
		if !until.IsZero() {
			past = reaching(until, start, end)
		}
		if first < past {
			from, to = min(from, first), past
		}
		start = end
	}
	return min(from, to), to, err
}

// SeqAfter returns the seq that follows the last record dated before a time, or 0.
// All up to it were made before then, whatever their dates.
func (tx *Tx) SeqAfter(before time.Time, size int64) (int64, error) {
	if before.IsZero() {
		return 0, nil
	}
	_, to, err := tx.Span(time.Time{}, before, size)
	return to, err
}

// Redate moves the times in the rows beside the log back, when the log's own goes back to now by as much.
func (tx *Tx) Redate(now time.Time, by time.Duration) error {
	minute := now.Unix() / 60
	return cmp.Or(
		tx.exec("UPDATE requests SET expires = expires - $1", by.Microseconds()),
		tx.exec("UPDATE sightings SET time = time - $1", by.Microseconds()),
		tx.exec("UPDATE events SET time = time - $1", by.Microseconds()),
		tx.exec("UPDATE outbox SET due = $1 WHERE due > $1", now.UnixMicro()),
		// The decisions that were dated ahead count in the present minute.
		tx.exec(`INSERT INTO tallies (minute, allowed, redacted, held, blocked)
			SELECT CAST($1 AS BIGINT), allowed, redacted, held, blocked FROM tallies WHERE minute > $1 ORDER BY minute LIMIT 1
			ON CONFLICT DO NOTHING`, minute),
		tx.exec("DELETE FROM tallies WHERE minute > $1", minute),
	)
}
