package store

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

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

// A Filter selects records. Its zero fields select all.
type Filter struct {
	// From is the least seq, and To is past the greatest.
	From, To int64
	// Since is the earliest time, and Until is past the latest.
	Since, Until time.Time
	Type, Action string
	// Agent and Tool are globs that ignore case.
	Agent, Tool string
	About       int64
	// Labels select by an index, and select no record whose call is gone.
	Labels
	// Newest reverses the order.
	Newest    bool
	WithCalls bool
}

// Indexed reports whether an index serves the filter.
func (f Filter) Indexed() bool { return f.rare() || f.Labels != Labels{} }

func (f Filter) rare() bool {
	return f.Type != "" && f.Type != "decision" && f.Type != "outcome" && f.Type != "run"
}

// Records returns up to limit records, in order of seq.
func (tx *Tx) Records(f Filter, limit int) ([]Record, error) {
	if err := tx.flush(); err != nil {
		return nil, err
	}
	call, from, seq := "NULL, NULL, NULL, NULL", "records r", "r.seq"
	if f.WithCalls {
		// PostgreSQL carries no bound across a join, so without its own it reads calls from one end for each page.
		call, from = "c.salt, c.body, user_digest, session_digest", "records r LEFT JOIN calls c ON c.seq = r.seq AND c.seq >= $1"
	}
	if f.WithCalls && f.To > 0 {
		from += " AND c.seq < $2"
	}
	if f.WithCalls && tx.format1 {
		call = "c.salt, c.body, NULL, NULL"
	}
	if f.Labels != (Labels{}) && tx.format1 {
		return nil, errors.New("it has format 1 and cannot be upgraded here, so it has no index of users and sessions; search a copy")
	}
	if f.Labels != (Labels{}) {
		from, seq = "calls c JOIN records r ON r.seq = c.seq", "c.seq"
	}
	query := "SELECT r.seq, time, about, type, action, agent, tool, r.body, hashes, " + call + " FROM " + from + " WHERE " + seq + " >= $1"
	args := []any{f.From}
	and := func(wanted bool, test string, arg any) {
		if wanted {
			args = append(args, arg)
			query += " AND " + fmt.Sprintf(test, len(args))
		}
	}
	and(f.To > 0, seq+" < $%d", f.To)
	and(f.User.Valid, "user_digest = $%d", f.User)
	and(f.Session.Valid, "session_digest = $%d", f.Session)
	and(!f.Since.IsZero(), "time >= $%d", f.Since.UnixMicro())
	and(!f.Until.IsZero(), "time < $%d", f.Until.UnixMicro())
	and(f.Type != "", "type = $%d", f.Type)
	if f.rare() {
		query += " AND " + rare
	}
	and(f.Action != "", "action = $%d", f.Action)
	and(f.About > 0, "about > 0 AND about = $%d", f.About)
	and(f.Agent != "", `lower(agent) LIKE lower($%d) ESCAPE '\'`, toLike.Replace(f.Agent))
	and(f.Tool != "", `lower(tool) LIKE lower($%d) ESCAPE '\'`, toLike.Replace(f.Tool))
	query += " ORDER BY " + seq
	if f.Newest {
		query += " DESC"
	}
	return all(tx.session, func(r *Record) []any {
		return []any{&r.Seq, &r.Time, &r.About, &r.Type, &r.Action, &r.Agent, &r.Tool, &r.Body, &r.Hashes, &r.Salt, &r.Call, &r.User, &r.Session}
	}, fmt.Sprintf("%s LIMIT %d", query, limit), args...)
}

// rare is spelled out in a query so that it can use the index of that name.
const rare = "type <> 'decision' AND type <> 'outcome' AND type <> 'run'"

var toLike = strings.NewReplacer("*", "%", "%", `\%`, "_", `\_`, `\`, `\\`)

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
