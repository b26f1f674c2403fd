package ledger

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/tree"
	"github.com/bridle/bridle/internal/state/store"
)

// These functions need no secret. They return what the store says; Verify says whether it is true.

// page is how many records are read at a time.
const page = 500

// PublicKey returns the key that the log names.
func PublicKey(tx *store.Tx) (string, error) {
	r, err := claimedKey(tx)
	return r.Key, err
}

// View is Writer.View with no secret: the state is checked against the key that the log names.
func View(ctx context.Context, db *store.DB, fn func(*store.Tx, *State) error) error {
	return db.Read(ctx, func(tx *store.Tx) error {
		r, err := claimedKey(tx)
		if err != nil {
			return err
		}
		key, err := note.NewVerifier(r.Key)
		if err != nil {
			return tampered("its public key is damaged")
		}
		state, err := load(tx, key, nil)
		if err != nil {
			return err
		}
		return fn(tx, state)
	})
}

// rows yields the rows that f selects, a page at a time.
func rows(f store.Filter, size int, read func(store.Filter, int) ([]store.Record, error)) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		for f := f; ; {
			rows, err := read(f, size)
			if err != nil {
				yield(store.Record{}, err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			if len(rows) < size {
				return
			}
			switch last := rows[size-1].Seq; {
			case !f.Newest:
				f.From = last + 1
			case last == 0:
				return
			default:
				f.To = last
			}
		}
	}
}

// unheld reads each page in a snapshot of its own, so that a slow reader holds nothing up.
func unheld(ctx context.Context, db *store.DB) func(store.Filter, int) ([]store.Record, error) {
	return func(f store.Filter, size int) (rows []store.Record, err error) {
		err = db.Read(ctx, func(tx *store.Tx) error {
			rows, err = tx.Records(f, size)
			return err
		})
		return rows, err
	}
}

// Records yields the records that f selects. It ends after an error.
func Records(ctx context.Context, db *store.DB, f store.Filter) iter.Seq2[audit.Record, error] {
	return func(yield func(audit.Record, error) bool) {
		for row, err := range rows(f, page, unheld(ctx, db)) {
			var r audit.Record
			if err == nil {
				if r, err = audit.Parse(row.Body); err != nil {
					err = fmt.Errorf("record %d: %w", row.Seq, err)
				}
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// An Entry is a record with what lies beside it. Stored and Salt are nil if it has no call,
// or that was pruned.
type Entry struct {
	audit.Record
	Stored, Salt []byte
}

// Leaf is the record's hash in the tree, if it is as it was written.
func (e *Entry) Leaf() tlog.Hash { return tlog.RecordHash(e.Raw) }

// Read returns nil if there is no record with this seq.
func Read(tx *store.Tx, seq int64) (*Entry, error) {
	row, err := tx.Record(seq)
	if row == nil {
		return nil, err
	}
	r, err := audit.Parse(row.Body)
	if err != nil {
		return nil, fmt.Errorf("record %d: %w", seq, err)
	}
	if row.Call != nil && callDigest(row.Salt, row.Call) != r.Call {
		return nil, tampered(fmt.Sprintf("the call of record %d is not the one that was judged", seq))
	}
	return &Entry{r, row.Call, row.Salt}, nil
}

// callPage is smaller than page, since a call may be large.
const callPage = 64

// Entries yields the records that f selects, with their calls. One that is damaged comes with
// ErrTampered, and with no more than its seq if the record itself is. It ends after any other error.
func Entries(ctx context.Context, db *store.DB, f store.Filter) iter.Seq2[Entry, error] {
	f.WithCalls = true
	return func(yield func(Entry, error) bool) {
		for row, err := range rows(f, callPage, unheld(ctx, db)) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			r, err := audit.Parse(row.Body)
			if err != nil || row.Call != nil && callDigest(row.Salt, row.Call) != r.Call {
				r.Seq, err = row.Seq, ErrTampered
			}
			if !yield(Entry{r, row.Call, row.Salt}, err) {
				return
			}
		}
	}
}

// Export writes the log as it is when it starts, one record to a line, and then its checkpoint.
// It exports a damaged log too, as evidence.
func Export(ctx context.Context, db *store.DB, w io.Writer) error {
	var head *store.Head
	var size int64
	err := db.Read(ctx, func(tx *store.Tx) (err error) {
		if head, err = tx.Head(); err == nil {
			size, err = tx.Size()
		}
		return err
	})
	if err != nil {
		return err
	}
	for row, err := range rows(store.Filter{To: size}, page, unheld(ctx, db)) {
		if err == nil {
			_, err = w.Write(append(row.Body, '\n'))
		}
		if err != nil {
			return err
		}
	}
	if head == nil {
		return tampered("its checkpoint is gone")
	}
	if _, err := tree.Parse([]byte(head.Checkpoint)); err != nil {
		return tampered("its checkpoint is damaged")
	}
	return tree.WriteCheckpoint(w, head.Checkpoint)
}

// CheckRecords refuses a version of a policy if the records that it rests on are not as they were written.
func CheckRecords(tx *store.Tx, hashes map[int64]tlog.Hash, name, version string) error {
	bodies, err := tx.Bodies(slices.Collect(maps.Keys(hashes)))
	if err != nil {
		return err
	}
	for seq, hash := range hashes {
		if tlog.RecordHash(bodies[seq]) != hash {
			return refusal.New(intent.CodeUnavailable,
				"record %d, on which %s %s rests, was changed outside Bridle, so that authorizes nothing; run `bridle audit verify`",
				seq, name, version)
		}
	}
	return nil
}
