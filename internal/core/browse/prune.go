package browse

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// Prune erases the calls of the records older than a time, and returns how many it erased. The records
// stay. Wherever it stops, the log verifies and says just what is gone, and the next Prune goes on from there.
func (b Browser) Prune(ctx context.Context, before time.Time) (int64, error) {
	end, err := access.Read(ctx, b.Log, identity.ManageLog, func(v access.View) (int64, error) {
		seq, err := v.Store.SeqAfter(before, v.Seal.Size)
		// The first release recorded a prune before it erased, and may have been stopped.
		return max(seq, v.Seal.Pruned), err
	})
	if err != nil {
		return 0, err
	}
	return b.erase(ctx, func(batch *access.Batch) (step, error) { return pruneSome(batch, end) })
}

// A step is what one commit erased.
type step struct {
	calls int
	more  bool
}

// erase commits steps until there are no more, and counts the calls. A step must record what it erases.
func (b Browser) erase(ctx context.Context, next func(*access.Batch) (step, error)) (calls int64, _ error) {
	db, err := b.Log.Rows(ctx, identity.ManageLog)
	if err != nil {
		return 0, err
	}
	for s := (step{more: true}); s.more && err == nil; calls += int64(s.calls) {
		s, err = access.Write(ctx, b.Log, identity.ManageLog, next)
	}
	if err := cmp.Or(err, db.Scrub(ctx)); err != nil {
		return calls, fmt.Errorf("stopped after erasing %d calls, and goes on from there when it is run again: %w", calls, err)
	}
	return calls, nil
}

// pruneSome erases the earliest calls before a seq.
func pruneSome(b *access.Batch, end int64) (step, error) {
	seqs, more, err := b.Store.Erasable(end)
	if err != nil || seqs == nil && end <= b.State().Seal.Pruned {
		return step{}, err
	}
	if more {
		end = seqs[len(seqs)-1] + 1
	}
	// A request holds an unsalted digest, and cannot be shown without its call.
	if err := cmp.Or(b.Store.EraseCalls(seqs), b.Store.EraseRequests(end, b.Now.UnixMicro())); err != nil {
		return step{}, err
	}
	_, err = b.Append(audit.Record{Type: audit.Prune, Before: end, By: b.Who.Name}, nil)
	return step{len(seqs), more}, err
}
