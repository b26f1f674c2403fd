package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// listedCall is the size of the longest call that is read for a list.
const listedCall = 128 << 10

// A Fault is a failed check of the log.
type Fault = ledger.Fault

// A Row is a record in a list, with nothing in it that is not proven to be in the signed log.
type Row struct {
	// Entry has just its Seq if the record is not proven, and lacks a call that is not.
	ledger.Entry
	// Damaged says that some of what the store has of it is not what was signed.
	Damaged bool
	// Long says that its call is there, and was not read.
	Long bool
	// Of is the record that an answer or an outcome is about, or nil.
	Of *Row
}

// Proven reports whether the record itself is.
func (r Row) Proven() bool { return r.Raw != nil }

// A witness reads the log at one moment, and passes on what it can prove. Columns and other tables say just where to look.
type witness struct {
	access.View
	prover *ledger.Prover
	// fault is the first that it has come across.
	fault *Fault
}

// proving is access.Read with a witness. A fault that it finds is kept, as one that a check of the log finds is.
func proving[T any](ctx context.Context, b Browser, fn func(*witness) (T, error)) (T, error) {
	w := new(witness)
	result, err := access.Read(ctx, b.Log, identity.Read, func(v access.View) (T, error) {
		w.View, w.prover = v, v.Prover(v.Store)
		return fn(w)
	})
	if w.fault != nil && b.Log.Known() != nil {
		if db, denied := b.Log.Rows(ctx, identity.Read); denied == nil {
			_ = keepFault(ctx, db, *w.fault) // The result tells of it all the same.
		}
	}
	return result, err
}

// note returns its error, which is ErrTampered.
func (w *witness) note(seq int64, err error) error {
	w.fault = cmp.Or(w.fault, ledger.FaultOf(seq, err))
	return err
}

func (w *witness) prove(stored store.Record) (Row, error) {
	entry, err := w.prover.Prove(stored)
	row := Row{Entry: entry, Damaged: errors.Is(err, ErrTampered), Long: stored.Call == nil && stored.Salt != nil}
	row.Seq = stored.Seq
	if row.Damaged {
		return row, w.note(row.Seq, err)
	}
	return row, err
}

// entry returns a record with its whole call. It refuses unless all of that is proven.
func (w *witness) entry(seq int64) (*ledger.Entry, error) {
	if seq < 0 || seq >= w.Seal.Size {
		return nil, refusal.New(intent.CodeNotFound, "the log has no record %d", seq)
	}
	stored, err := w.Store.Record(seq)
	if err != nil {
		return nil, err
	} else if stored == nil {
		return nil, w.missing(seq)
	}
	row, err := w.prove(*stored)
	return &row.Entry, err
}

func (w *witness) missing(seq int64) error {
	return w.note(seq, ledger.Tampered(fmt.Sprintf("record %d is missing", seq)))
}

// rows returns up to limit that f selects, damaged ones too.
func (w *witness) rows(f store.Filter, limit int) ([]Row, error) {
	f.WithCalls, f.MaxCall = true, listedCall
	stored, err := w.Store.Records(f, limit)
	rows := make([]Row, len(stored))
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i], err = w.prove(stored[i])
		if rows[i].Damaged {
			err = nil
		}
	}
	return rows, err
}

// among returns a row for each of some seqs that proven records give, in order.
func (w *witness) among(seqs []int64) ([]Row, error) {
	seqs = union(seqs)
	if len(seqs) == 0 {
		return nil, nil
	}
	rows, err := w.rows(store.Filter{Among: seqs}, len(seqs))
	for i, seq := range seqs {
		if err == nil && (i == len(rows) || rows[i].Seq != seq) {
			rows = slices.Insert(rows, i, Row{Entry: ledger.Entry{Record: audit.Record{Seq: seq}}, Damaged: true})
			_ = w.missing(seq) // The row tells of it.
		}
	}
	return rows, err
}

// following returns the answers to some records, and their outcomes.
func (w *witness) following(seqs []int64) ([]Row, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	rows, err := w.rows(store.Filter{Following: seqs}, 50+4*len(seqs))
	return slices.DeleteFunc(rows, func(r Row) bool { return r.Proven() && !slices.Contains(seqs, r.About) }), err
}

// link sets Of.
func (w *witness) link(rows []Row) error {
	var seqs []int64
	for _, r := range rows {
		if r.About > 0 && (r.Type == audit.Approval || r.Type == audit.Outcome) {
			seqs = append(seqs, r.About)
		}
	}
	subjects, err := w.among(seqs)
	for i, r := range rows {
		if at := slices.IndexFunc(subjects, func(s Row) bool { return s.Seq == r.About }); at >= 0 && r.Type != audit.Decision {
			rows[i].Of = &subjects[at]
		}
	}
	return err
}

// checkErased refuses a record whose call is gone, unless the signed log says that it went.
func (w *witness) checkErased(e *ledger.Entry) error {
	if e.Call == "" || e.Stored != nil || e.Seq < w.Seal.Pruned {
		return nil
	}
	for _, kind := range []audit.Type{audit.Erase, audit.Prune} {
		rows, err := w.rows(store.Filter{From: e.Seq, Type: string(kind), Text: strconv.FormatInt(e.Seq, 10)}, math.MaxInt32)
		if err != nil || slices.ContainsFunc(rows, func(r Row) bool { return slices.Contains(r.Erased, e.Seq) }) {
			return err
		}
	}
	return w.note(e.Seq, ledger.Tampered(fmt.Sprintf("the call of record %d is gone, and no record says it was pruned", e.Seq)))
}
