package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/tree"
	"github.com/bridle/bridle/internal/state/store"
)

// TrustedKey returns the public key that c's secret gives for the store's log, or "" if the
// key file does not exist or the log names no id.
func TrustedKey(ctx context.Context, db *store.DB, c Config) (string, error) {
	secrets, err := c.Secrets()
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var claimed audit.Record
	err = db.Read(ctx, func(tx *store.Tx) error {
		claimed, err = claimedKey(tx)
		return err
	})
	if errors.Is(err, ErrTampered) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	keys, err := keysFor(secrets, claimed)
	if err != nil {
		return "", err
	}
	return keys.Public, nil
}

// Verify checks a store as an export is checked, and also what lies beside the log: the
// columns that are searched, the stored calls, the control state and the sealed table. With no key in t it
// takes the one that the log names, which shows no more than that the store agrees with
// itself. progress, if not nil, is told of each record.
func Verify(ctx context.Context, db *store.DB, t audit.Trust, progress func(done int64)) (report audit.Report, err error) {
	err = db.ReadLong(ctx, func(tx *store.Tx) error {
		report, err = verify(tx, t, progress)
		return err
	})
	return report, err
}

func broken(seq, records int64, reason string) audit.Report {
	return audit.Report{BrokenAt: &seq, Records: records, Reason: reason}
}

func verify(tx *store.Tx, t audit.Trust, progress func(int64)) (audit.Report, error) {
	if t.Key == "" {
		claimed, err := claimedKey(tx)
		if _, bad := note.NewVerifier(claimed.Key); errors.Is(err, ErrTampered) || err == nil && bad != nil {
			return broken(0, 0, "record 0 is missing or damaged"), nil
		} else if err != nil {
			return audit.Report{}, err
		}
		t.Key = claimed.Key
	}
	v, err := chain.NewVerifier(chain.Trust(t))
	if err != nil {
		return audit.Report{}, err
	}
	beside := besideCheck{lastMissing: -1}
	if beside.listed, err = listedCalls(tx); err != nil {
		return audit.Report{}, err
	}
	// Calls may be large, so pages are short.
	for row, err := range rows(store.Filter{From: -1 << 62, WithCalls: true}, 50, tx.Records) {
		if err != nil {
			return audit.Report{}, err
		}
		if !v.Add(row.Body) {
			break
		}
		beside.check(row)
		if progress != nil {
			progress(row.Seq + 1)
		}
	}
	head, err := tx.Head()
	if err != nil {
		return audit.Report{}, err
	}
	var checkpoint []byte
	if head != nil {
		checkpoint = []byte(head.Checkpoint)
	}
	// A fault in the log itself explains any beside it, so it is the one to report.
	report, err := v.Finish(checkpoint)
	if !report.OK {
		return audit.Report(report), err
	}
	return beside.finish(tx, v.Key(), audit.Report(report))
}

// listedCalls says, of each call that a record lists, whether it was erased or else kept. The same records are verified afterwards.
func listedCalls(tx *store.Tx) (erased map[int64]bool, _ error) {
	erased = map[int64]bool{}
	for _, t := range []audit.Type{audit.Prune, audit.Erase} {
		for row, err := range rows(store.Filter{Type: string(t)}, 50, tx.Records) {
			if err != nil {
				return nil, err
			}
			r, _ := audit.Parse(row.Body) // One that is damaged lists nothing.
			for _, seq := range r.Kept {
				erased[seq] = false
			}
			for _, seq := range r.Erased {
				erased[seq] = true
			}
		}
	}
	return erased, nil
}

// A besideCheck notes the earliest fault in what is stored with the records.
type besideCheck struct {
	tree        tree.Tree
	listed      map[int64]bool // from listedCalls
	lastMissing int64          // the latest record whose call is gone, and is not listed
	mislabelled int64          // the earliest whose call is indexed wrongly
	at          int64
	fault       string
}

func (b *besideCheck) check(row store.Record) {
	r, _ := audit.Parse(row.Body) // If that fails, nothing below matches.
	hashes := b.tree.Append(tlog.RecordHash(row.Body))
	erased, listed := b.listed[r.Seq]
	switch {
	case b.fault != "":
	case !hasColumns(row, r) || !bytes.Equal(row.Hashes, hashes):
		b.at, b.fault = row.Seq, fmt.Sprintf("the columns stored with record %d do not match it", row.Seq)
	case row.Call != nil && callDigest(row.Salt, row.Call) != r.Call:
		b.at, b.fault = r.Seq, fmt.Sprintf("the call stored with record %d is not the one that was judged", r.Seq)
	case row.Call != nil && row.Labels != store.LabelsOf(row.Call):
		b.mislabelled = cmp.Or(b.mislabelled, r.Seq)
	case row.Call != nil || r.Call == "" || erased:
	case listed:
		b.at, b.fault = r.Seq, fmt.Sprintf("the call of record %d is gone, and a prune says that it was kept", r.Seq)
	default:
		b.lastMissing = r.Seq
	}
}

func (b *besideCheck) finish(tx *store.Tx, key note.Verifier, report audit.Report) (audit.Report, error) {
	if b.fault != "" {
		return broken(b.at, report.Records, b.fault), nil
	}
	state, err := load(tx, key, nil)
	if err == nil {
		table := state.Table(tx, state.Seal.Time)
		table.walk(rootNode, table.root, every, func([]byte) bool { return true })
		err = table.Err()
	}
	if fault, ok := errors.AsType[tampered](err); ok {
		return broken(report.Records, report.Records, "the log is whole, but the store was changed: "+string(fault)), nil
	} else if err != nil {
		return audit.Report{}, err
	}
	// Format 1 stored no labels, and its calls are given them before the seal is upgraded.
	if b.mislabelled > 0 && state.Seal.V > 1 {
		return broken(b.mislabelled, report.Records, fmt.Sprintf("the columns stored with record %d do not match it", b.mislabelled)), nil
	}
	if b.lastMissing >= state.Seal.Pruned {
		return broken(b.lastMissing, report.Records,
			fmt.Sprintf("the call of record %d is gone, and no record says it was pruned", b.lastMissing)), nil
	}
	return report, nil
}
