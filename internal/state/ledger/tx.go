package ledger

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/state/store"
)

// A Tx is a write in progress.
type Tx struct {
	// Store reaches the rows that the seal does not cover.
	Store *store.Tx
	// Now is the time of every record in the write. It goes back by SetClock alone, whatever the clock does.
	Now time.Time
	// Clock is as in Present.
	Clock   time.Time
	Table   *Table
	writer  *Writer
	state   State
	reading reading
}

func (w *Writer) begin(st *store.Tx, from Present) *Tx {
	tx := &Tx{Store: st, Now: from.Now, Clock: from.Clock, writer: w, state: *from.State, reading: from.reading}
	tx.state.Seal.Decisions = maps.Clone(from.Seal.Decisions)
	tx.Table = from.Table(st, from.Now)
	tx.Table.cache = &w.nodes
	return tx
}

// Writes is a count that goes up whenever the transaction writes.
func (tx *Tx) Writes() int { return tx.Store.Writes() + tx.Table.puts }

// Upgrade gives a seal of version 1 a sealed table, and reports whether it did.
func (tx *Tx) Upgrade() bool {
	if tx.state.Seal.V == SealVersion {
		return false
	}
	tx.Table.secret = make([]byte, 32)
	_, _ = rand.Read(tx.Table.secret) // It never fails.
	tx.state.Seal.V = SealVersion
	return true
}

// Control returns the control state, with this write's changes so far.
func (tx *Tx) Control() Control { return tx.state.Control }

// Next is the seq that the next record will have.
func (tx *Tx) Next() int64 { return tx.state.tree.Size() }

// Last is the hash of the latest record.
func (tx *Tx) Last() tlog.Hash { return tx.state.Seal.Last }

// Set changes the control state; an empty value deletes. The write must also append a record.
func (tx *Tx) Set(kind, name, value string) error {
	e := store.Entry{Kind: kind, Name: name, Value: value}
	tx.state.Control, tx.state.Seal.Control = tx.state.Control.with(e), ""
	return tx.Store.SetControl(e)
}

// Append gives r its place, time and link, and returns its seq. If call is not nil it is
// stored beside the log, and r holds its salted digest.
func (tx *Tx) Append(r audit.Record, call []byte) (int64, error) {
	return tx.AppendLabelled(r, call, store.Labels{})
}

// AppendLabelled is Append for a call that may have a user or a session.
func (tx *Tx) AppendLabelled(r audit.Record, call []byte, labels store.Labels) (int64, error) {
	seal := &tx.state.Seal
	r.V, r.Seq, r.Time = chain.Version, tx.state.tree.Size(), tx.Now
	if r.Seq > 0 {
		r.Prev = seal.Last.String()
	}
	if minute(r.Time) > minute(seal.Time) {
		if err := tx.Store.AddTally(minute(r.Time), seal.tally()); err != nil {
			return 0, err
		}
	}
	row := columns(r)
	if call != nil {
		row.Call, row.Salt, row.Labels = call, make([]byte, 16), labels
		_, _ = rand.Read(row.Salt) // It never fails.
		r.Call = callDigest(row.Salt, call)
	}
	body, err := encode(make([]byte, 0, 512), &r)
	if err != nil {
		return 0, err
	}
	seal.Last, seal.Time, seal.Pruned = tlog.RecordHash(body), r.Time, max(seal.Pruned, r.Before)
	if r.Type == audit.Decision {
		seal.Decisions[r.Action]++
	}
	row.Body, row.Hashes = body, tx.state.tree.Append(seal.Last)
	if !tx.writer.config.DryRun {
		tx.Store.Append(row)
	}
	return r.Seq, nil
}

// columns returns the parts of r that its row repeats.
func columns(r audit.Record) store.Record {
	return store.Record{
		Seq: r.Seq, Time: r.Time.UnixMicro(), About: r.About,
		Type: string(r.Type), Action: string(r.Action), Agent: r.Agent, Tool: r.Tool,
	}
}

func callDigest(salt, call []byte) string {
	h := hmac.New(sha256.New, salt)
	h.Write(call)
	return hex.EncodeToString(h.Sum(nil))
}

// seal signs the state as it now is.
func (tx *Tx) seal() (_ *State, err error) {
	s, keys := tx.state, tx.state.keys
	s.Seal.Size, s.Seal.Root = s.tree.Size(), s.tree.Root()
	s.Seal.Table, s.Seal.Secret = slices.Clone(tx.Table.root[:]), pad(tx.Table.secret, keys)
	s.Seal.Commits++
	if s.Seal.Control == "" {
		if s.Seal.Control, err = s.Control.digest(); err != nil {
			return nil, err
		}
	}
	checkpoint, err := s.tree.Sign(keys)
	if err != nil {
		return nil, err
	}
	s.head.Checkpoint = string(checkpoint)
	if !tx.writer.config.DryRun {
		s.head.Size = s.Seal.Size
	}
	if s.head.Seal, err = s.Seal.sign(keys); err != nil {
		return nil, err
	}
	return &s, tx.Store.SetHead(s.head)
}

// State returns the state with this write's changes so far. It can prove the records from before the write.
func (tx *Tx) State() *State { return &tx.state }
