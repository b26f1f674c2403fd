package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// One step of erasing rewrites between minStep and maxStep bytes, as the disk allows, or else one call.
// So it needs little room, and holds up no decision for long.
const (
	minStep, maxStep = 64 << 10, 4 << 20
	maxStepCalls     = 5000
)

// A StoredCall is what lies beside a record.
type StoredCall struct {
	Seq int64
	// Open says that it is the call of a request that is pending or approved, or a note on one.
	Open  bool
	bytes int64
}

// CallsBetween returns the earliest calls from a seq and before another, as many as one step can erase, and whether there are more.
func (tx *Tx) CallsBetween(from, before int64, now time.Time) (_ []StoredCall, more bool, _ error) {
	return tx.step(now, fmt.Sprintf("c.seq >= %d AND c.seq < %d", from, before))
}

// CallsAmong is CallsBetween for the calls of some records, which are in order. It returns the records that are left for later steps.
func (tx *Tx) CallsAmong(seqs []int64, now time.Time) (_ []StoredCall, rest []int64, _ error) {
	taken := min(len(seqs), maxStepCalls)
	calls, more, err := tx.step(now, "c.seq IN "+list(seqs[:taken]))
	if more {
		taken = slices.Index(seqs, calls[len(calls)-1].Seq) + 1
	}
	return calls, seqs[taken:], err
}

func (tx *Tx) step(now time.Time, where string) (calls []StoredCall, more bool, _ error) {
	if err := tx.flush(); err != nil {
		return nil, false, err
	}
	// An entry of an index may have a page to itself.
	rows, err := all(tx.once(), func(c *StoredCall) []any { return []any{&c.Seq, &c.Open, &c.bytes} }, fmt.Sprintf(`
		SELECT c.seq, EXISTS (SELECT 1 FROM requests asked WHERE asked.record IN (c.seq, r.about)
				AND asked.status IN ('pending', 'approved') AND asked.expires > $1),
			octet_length(c.body) + 64 + coalesce(octet_length(detail) + 8192, 0)
			+ CASE WHEN user_digest IS NULL THEN 0 ELSE 4096 END + CASE WHEN session_digest IS NULL THEN 0 ELSE 4096 END
		FROM calls c JOIN records r ON r.seq = c.seq LEFT JOIN requests ON record = c.seq
		WHERE %s ORDER BY c.seq LIMIT %d`, where, maxStepCalls+1), now.UnixMicro())
	left := max(minStep, min(maxStep, tx.space.free/2))
	for _, row := range rows {
		left -= row.bytes
		if left < 0 && calls != nil || len(calls) == maxStepCalls {
			break
		}
		calls = append(calls, row)
	}
	return calls, len(calls) < len(rows), err
}

// once is for a query that is not worth preparing.
func (tx *Tx) once() *session { return &session{ctx: tx.ctx, conn: tx.conn} }

func list(seqs []int64) string {
	items := []string{"-1"}
	for _, seq := range seqs {
		items = append(items, strconv.FormatInt(seq, 10))
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func seqColumn(seq *int64) []any { return []any{seq} }

// CallsHolding returns the records from a seq and before another whose calls have a text anywhere in them.
func (tx *Tx) CallsHolding(text string, from, before int64) ([]int64, error) {
	return all(tx.session, seqColumn,
		"SELECT seq FROM calls WHERE seq >= $1 AND seq < $2 AND replace(body, $3, '') <> body ORDER BY seq", from, before, text)
}

// CallsAbout returns the records with calls that are people's answers to some others: notes, and the ends of escalated runs.
func (tx *Tx) CallsAbout(seqs []int64) ([]int64, error) {
	return all(tx.once(), seqColumn, `SELECT r.seq FROM records r JOIN calls c ON c.seq = r.seq
		WHERE about > 0 AND about IN `+list(seqs)+` AND type <> 'decision' ORDER BY r.seq`)
}

// EachCall shows visit those of some records that have calls, in one round trip, and without their bodies. It must not use tx.
func (tx *Tx) EachCall(seqs []int64, visit func(Record)) error {
	rows, err := tx.once().query(`SELECT c.seq, about, type, action, agent, c.body FROM calls c JOIN records r ON r.seq = c.seq
		WHERE c.seq IN ` + list(seqs) + " ORDER BY c.seq")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var r Record
		if err := rows.Scan(&r.Seq, &r.About, &r.Type, &r.Action, &r.Agent, &r.Call); err != nil {
			return err
		}
		visit(r)
	}
	return rows.Err()
}

// EraseCalls deletes the calls of some records, with their salts and labels. Scrub must follow the commit.
func (tx *Tx) EraseCalls(seqs []int64) error {
	tx.writes++
	return tx.script("DELETE FROM calls WHERE seq IN " + list(seqs))
}

// Scrub makes deleted rows unrecoverable, as far as the database allows.
func (db *DB) Scrub(ctx context.Context) error {
	if err := db.dialect.wipe(ctx, db); err != nil {
		return err
	}
	s, err := db.connect(ctx)
	if err != nil {
		return db.wrap(err)
	}
	defer s.release()
	return db.wrap(db.dialect.erased(s))
}

// erased empties the write-ahead log, until which the files hold pages as they were.
func (sqlite) erased(s *session) error {
	for start := time.Now(); time.Since(start) < lockWait; time.Sleep(100 * time.Millisecond) {
		if emptied, err := emptyLog(s); emptied || err != nil {
			return err
		}
	}
	return errors.New("a long read keeps old pages in its files; run the command again when that has ended")
}

// emptyLog waits for readers just briefly, since writers wait meanwhile.
func emptyLog(s *session) (emptied bool, _ error) {
	if err := s.script("PRAGMA busy_timeout(50)"); err != nil {
		return false, err
	}
	var busy, frames, copied int
	err := s.conn.QueryRowContext(s.ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied)
	_, reset := s.conn.ExecContext(context.WithoutCancel(s.ctx), "PRAGMA "+busyTimeout)
	return err == nil && busy == 0, errors.Join(err, reset)
}
