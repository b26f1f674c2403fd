package store

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Record is a row of the log, with its call if that is wanted and still there.
type Record struct {
	Seq, Time, About          int64
	Type, Action, Agent, Tool string
	Body, Hashes              []byte
	Salt, Call                []byte
	Labels
}

// Labels are what a call is found by: digests of its user and its session, each null if it has none.
type Labels struct{ User, Session sql.NullInt64 }

// NewLabels takes them as they stand in a stored call.
func NewLabels(user, session string) Labels {
	digest := func(text string) sql.NullInt64 {
		if text == "" {
			return sql.NullInt64{}
		}
		sum := sha256.Sum256([]byte(text))
		return sql.NullInt64{Int64: int64(binary.BigEndian.Uint64(sum[:])), Valid: true}
	}
	return Labels{digest(user), digest(session)}
}

// LabelsOf reads them from a stored call.
func LabelsOf(stored []byte) Labels {
	if !bytes.Contains(stored, []byte(`"user":`)) && !bytes.Contains(stored, []byte(`"session":`)) {
		return Labels{}
	}
	call := jsonv.Own(stored).Get("intent")
	return NewLabels(call.Get("user").Text, call.Get("session").Text)
}

// Append adds a record. Reads in the same transaction see it.
func (tx *Tx) Append(r Record) {
	tx.writes++
	tx.bytes += rowBytes + int64(len(r.Agent)+len(r.Tool)+len(r.Body)+len(r.Hashes)+len(r.Salt)+len(r.Call))
	tx.pending = append(tx.pending, r)
}

func (tx *Tx) flush() error {
	if len(tx.pending) == 0 {
		return nil
	}
	if tx.overfull() {
		return ErrFull
	}
	counted := tx.written
	err := tx.dialect.insertRecords(tx.session, tx.pending)
	tx.pending, tx.written = nil, counted // They were counted as they came, and a read that flushes them has written nothing.
	return err
}

// HadCalls reports whether a call of an agent with just these labels, before a seq, may have run.
func (tx *Tx) HadCalls(agent string, l Labels, before int64) (bool, error) {
	query := `SELECT true FROM calls c JOIN records r ON r.seq = c.seq
		WHERE c.seq < $1 AND agent = $2 AND action IN ('allow', 'redact', 'hold')`
	args := []any{before, agent}
	equals := func(digest sql.NullInt64) string {
		if !digest.Valid {
			return " IS NULL"
		}
		args = append(args, digest)
		return fmt.Sprint(" = $", len(args))
	}
	query += " AND user_digest" + equals(l.User)
	query += " AND session_digest" + equals(l.Session)
	if err := tx.flush(); err != nil {
		return false, err
	}
	return scalar[bool](tx.session, query+" LIMIT 1", args...)
}

// Record returns one record with its call, or nil.
func (tx *Tx) Record(seq int64) (*Record, error) {
	if seq < 0 {
		return nil, nil
	}
	rows, err := tx.Records(Filter{From: seq, To: seq + 1, WithCalls: true}, 1)
	if len(rows) == 0 || rows[0].Seq != seq {
		return nil, err
	}
	return &rows[0], nil
}

// Hashes returns what was stored with each of some records that exist, in one round trip.
func (tx *Tx) Hashes(seqs []int64) (map[int64][]byte, error) { return tx.column("hashes", seqs) }

// Bodies is Hashes for the records themselves.
func (tx *Tx) Bodies(seqs []int64) (map[int64][]byte, error) { return tx.column("body", seqs) }

func (tx *Tx) column(name string, seqs []int64) (map[int64][]byte, error) {
	if err := tx.flush(); err != nil {
		return nil, err
	}
	places, args := []string{"-1"}, []any{}
	for i, seq := range seqs {
		places, args = append(places, "$"+strconv.Itoa(i+1)), append(args, seq)
	}
	rows, err := all(tx.session, func(r *Record) []any { return []any{&r.Seq, &r.Body} },
		"SELECT seq, "+name+" FROM records WHERE seq IN ("+strings.Join(places, ", ")+")", args...)
	found := make(map[int64][]byte, len(rows))
	for _, r := range rows {
		found[r.Seq] = r.Body
	}
	return found, err
}

// LastRotation returns the seq of the latest change of key, or 0.
func (tx *Tx) LastRotation() (int64, error) {
	return scalar[int64](tx.session, "SELECT coalesce(max(seq), 0) FROM records WHERE type = 'rotation' AND "+rare)
}

// Size returns one more than the greatest seq.
func (tx *Tx) Size() (int64, error) {
	return scalar[int64](tx.session, "SELECT coalesce(max(seq) + 1, 0) FROM records")
}
