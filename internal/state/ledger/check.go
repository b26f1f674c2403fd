package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/internal/proof/tree"
	"github.com/bridle/bridle/internal/state/store"
)

// A Fault is a failed check of the log.
type Fault struct {
	// Record is where the log is broken, and Found when that was first seen.
	Record int64
	Found  time.Time
	Reason string
}

// Warning leaves out the reason, since it is shown to anyone.
func (f *Fault) Warning() string {
	return fmt.Sprintf("a check of the log failed at record %d on %s; run `bridle audit verify`, which ends this warning once it passes",
		f.Record, f.Found.Format(time.RFC3339))
}

const faultMark = "failed check"

// KeptFault returns the fault that has been kept, or nil.
func KeptFault(tx *store.Tx) (*Fault, error) {
	m, err := tx.Mark(faultMark)
	if m == nil {
		return nil, err
	}
	return &Fault{m.Record, time.UnixMicro(m.Time).UTC(), m.Note}, nil
}

// Keep stores f beside the log, since a log that is broken may take no record.
func (f *Fault) Keep(tx *store.Tx) error {
	return tx.SetMark(faultMark, store.Mark{Record: f.Record, Time: f.Found.UnixMicro(), Note: f.Reason})
}

// Forget drops f, and no fault that was kept since.
func (f *Fault) Forget(tx *store.Tx) error { return tx.DropMark(faultMark, f.Found.UnixMicro()) }

// A part of the log ends at whichever of these it reaches first.
const (
	partRecords = 1000
	partBytes   = 8 << 20
	// partPage is short, since calls may be large and a server has other uses for its memory.
	partPage = 8
)

// A Part is a run of records that has been checked.
type Part struct {
	// Next is where the following part starts, which after the last is 0.
	Next, Records int64
	// Fault is nil if all is well. Its Found is not set.
	Fault *Fault
}

// CheckPart checks the seal, and that the records from a seq on are those that it covers, with their columns and calls.
// A seq past the end wraps round. The cost does not grow with the log.
func (w *Writer) CheckPart(ctx context.Context, from int64) (part Part, _ error) {
	at := w.Known().Seal.Size // until the seal has been checked
	err := w.View(ctx, func(tx *store.Tx, s *State) (err error) {
		at = from % s.Seal.Size
		if from >= s.Seal.Size { // A log that fits in one part is then checked at once.
			at -= at % partRecords
		}
		part, err = s.checkPart(tx, at)
		return err
	})
	if !errors.Is(err, ErrTampered) {
		return part, err
	}
	reason, _ := errors.AsType[tampered](err)
	if reason == "" {
		return Part{Fault: &Fault{Record: at, Reason: lostCommits}}, nil
	}
	return Part{Fault: &Fault{Record: at, Reason: "the store was changed: " + string(reason)}}, nil
}

const lostCommits = "the store does not continue the log that a server last saw"

// ForgetRollback drops the kept fault if a restore accounts for it.
func (tx *Tx) ForgetRollback() error {
	f, err := KeptFault(tx.Store)
	if f == nil || f.Reason != lostCommits {
		return err
	}
	return f.Forget(tx.Store)
}

func (s *State) checkPart(tx *store.Tx, from int64) (none Part, err error) {
	var beside besideCheck
	if beside.tree, err = tree.Resume(from, storedHashes{tx}); err != nil {
		return none, err
	}
	end, read := min(from+partRecords, s.Seal.Size), 0
	for row, err := range rows(store.Filter{From: from, To: end, WithCalls: true}, partPage, tx.Records) {
		if err != nil {
			return none, err
		}
		if row.Seq != beside.tree.Size() {
			break
		}
		beside.check(row)
		if beside.fault != "" {
			return Part{Fault: &Fault{Record: row.Seq, Reason: beside.fault}}, nil
		}
		read += len(row.Body) + len(row.Call)
		if read > partBytes {
			end = row.Seq + 1
			break
		}
	}
	if next := beside.tree.Size(); next < end {
		return Part{Fault: &Fault{Record: next, Reason: fmt.Sprintf("record %d is missing", next)}}, nil
	}
	proof, err := tlog.ProveTree(s.Seal.Size, end, storedHashes{tx})
	if err == nil && tlog.CheckTree(proof, s.Seal.Size, s.Seal.Root, end, beside.tree.Root()) != nil {
		err = tampered(fmt.Sprintf("records %d to %d, or the hashes stored with others, are not those that were signed", from, end-1))
	}
	return Part{Next: end % s.Seal.Size, Records: end - from}, err
}
