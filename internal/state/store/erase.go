package store

import (
	"context"
	"errors"
	"fmt"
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

// Erasable returns the seqs of the earliest calls before a seq that one step can erase, and whether there are more.
func (tx *Tx) Erasable(before int64) (seqs []int64, more bool, _ error) {
	if err := tx.flush(); err != nil {
		return nil, false, err
	}
	// An entry of an index may have a page to itself.
	rows, err := all(tx.session, func(r *[2]int64) []any { return []any{&r[0], &r[1]} }, fmt.Sprintf(`
		SELECT seq, octet_length(body) + 64 + coalesce(octet_length(detail) + 8192, 0)
			+ CASE WHEN user_digest IS NULL THEN 0 ELSE 4096 END + CASE WHEN session_digest IS NULL THEN 0 ELSE 4096 END
		FROM calls LEFT JOIN requests ON record = seq WHERE seq < $1 ORDER BY seq LIMIT %d`, maxStepCalls+1), before)
	left := max(minStep, min(maxStep, tx.space.free/2))
	for _, row := range rows {
		left -= row[1]
		if left < 0 && seqs != nil || len(seqs) == maxStepCalls {
			break
		}
		seqs = append(seqs, row[0])
	}
	return seqs, len(seqs) < len(rows), err
}

// EraseCalls deletes the calls of some records, with their salts and labels. Scrub must follow the commit.
func (tx *Tx) EraseCalls(seqs []int64) error {
	list := []string{"-1"}
	for _, seq := range seqs {
		list = append(list, strconv.FormatInt(seq, 10))
	}
	tx.writes++
	return tx.script("DELETE FROM calls WHERE seq IN (" + strings.Join(list, ", ") + ")")
}

// Scrub makes deleted rows unrecoverable, as far as the database allows.
func (db *DB) Scrub(ctx context.Context) error {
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
	return errors.New("a long read keeps old pages in its files; prune again when that has ended")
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
