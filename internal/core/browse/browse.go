// Package browse reads, proves and verifies the log, prunes its old calls, and erases one person's.
package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// ErrTampered reports a store that does not match what its key signed.
var ErrTampered = ledger.ErrTampered

// A Browser acts for one principal.
type Browser struct {
	Log access.Log
	// Mismatches are for Snapshot.
	Mismatches []string
	// PolicyLimits are for loading the policies that Explain needs.
	PolicyLimits intent.Limits
}

// Snapshot returns the store's present state.
func (b Browser) Snapshot(ctx context.Context) (intent.Snapshot, error) {
	return access.Read(ctx, b.Log, identity.Read, func(v access.View) (intent.Snapshot, error) {
		s := intent.Snapshot{
			Store: b.Log.Name(), Log: v.Seal.Log, Records: v.Seal.Size, LastRecord: v.Seal.Time, Checkpoint: v.Checkpoint(),
			Mismatches: b.Mismatches, Actions: map[intent.Action]int64{}, Frozen: engine.Freezes(v.Control),
		}
		for _, action := range []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block} {
			s.Actions[action] = v.Seal.Decisions[action]
			s.Decisions += s.Actions[action]
		}
		var err error
		if s.Warnings, err = v.Warnings(); err != nil {
			return s, err
		}
		s.OverQuota, err = engine.Overruns(v)
		return s, err
	})
}

// Records yields the records that q selects. It ends after an error.
func (b Browser) Records(ctx context.Context, q audit.Query) iter.Seq2[audit.Record, error] {
	db, err := b.Log.Rows(ctx, identity.Read)
	if err != nil {
		return func(yield func(audit.Record, error) bool) { yield(audit.Record{}, err) }
	}
	return ledger.Records(ctx, db, filter(q))
}

func filter(q audit.Query) store.Filter {
	return store.Filter{
		From: q.From, To: q.To, Since: q.Since, Until: q.Until, Newest: q.Newest,
		Type: string(q.Type), Action: string(q.Action), Agent: q.Agent, Tool: q.Tool, Labels: store.NewLabels(q.User, q.Session),
	}
}

// Decisions implements history.Log. It goes through those that there are when it starts.
func (b Browser) Decisions(ctx context.Context, q audit.Query, yield func(audit.Record, []byte) bool) error {
	state, err := b.Log.State(ctx, identity.Read)
	db, denied := b.Log.Rows(ctx, identity.Read)
	if err := cmp.Or(err, denied); err != nil {
		return err
	}
	f := filter(q)
	f.Type, f.To = string(audit.Decision), min(cmp.Or(q.To, state.Seal.Size), state.Seal.Size)
	for entry, err := range ledger.Entries(ctx, db, f) {
		if errors.Is(err, ledger.ErrTampered) {
			entry.Stored, err = []byte("{}"), nil
		}
		if err != nil || !yield(entry.Record, entry.Stored) {
			return err
		}
	}
	return nil
}

func read(tx *store.Tx, seq int64) (*ledger.Entry, error) {
	entry, err := ledger.Read(tx, seq)
	if entry == nil && err == nil {
		err = refusal.New(intent.CodeNotFound, "the log has no record %d", seq)
	}
	return entry, err
}

// Record returns a record, and its call if it has one that was not pruned.
func (b Browser) Record(ctx context.Context, seq int64) (record, stored []byte, _ error) {
	db, err := b.Log.Rows(ctx, identity.Read)
	if err != nil {
		return nil, nil, err
	}
	var entry *ledger.Entry
	var missing error
	err = db.Read(ctx, func(tx *store.Tx) error {
		entry, missing = read(tx, seq)
		return nil
	})
	if err := cmp.Or(err, missing); err != nil {
		return nil, nil, err
	}
	if requests.HasNote(entry.Record) && b.Log.Who().Holder == intent.Service { // A note is for people.
		return entry.Raw, nil, nil
	}
	return entry.Raw, entry.Stored, nil
}

// Export writes the whole log, then its checkpoint.
func (b Browser) Export(ctx context.Context, w io.Writer) error {
	db, err := b.Log.Rows(ctx, identity.Read)
	if err != nil {
		return err
	}
	return ledger.Export(ctx, db, w)
}

// TrustedKey returns the key that verifies the log, or "" if no key file vouches for it.
func (b Browser) TrustedKey(ctx context.Context) (string, error) {
	db, err := b.Log.Rows(ctx, identity.Read)
	if err != nil {
		return "", err
	} else if b.Log.Known() != nil {
		return b.Log.Keys().Public, nil
	}
	return b.Log.TrustedKey(ctx, db)
}

// PublicKey returns the key that the log names, unless the key file gives another.
func (b Browser) PublicKey(ctx context.Context) (string, error) {
	named, err := access.Read(ctx, b.Log, identity.Read, func(v access.View) (string, error) { return ledger.PublicKey(v.Store) })
	if err != nil {
		return "", err
	}
	trusted, err := b.TrustedKey(ctx)
	if err == nil && trusted != "" && trusted != named {
		err = fmt.Errorf("store %s: its log names another key than its key file gives; run `bridle audit verify`", b.Log.Name())
	}
	return named, err
}

// Verify checks the whole store, as ledger.Verify does. With no key in t it takes the trusted
// one, and with no checkpoint the latest that this process has seen. FailedCheck then agrees with the
// report, unless t has another key or a checkpoint, which may be what is wrong.
func (b Browser) Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (audit.Report, error) {
	db, err := b.Log.Rows(ctx, identity.Read)
	if err != nil {
		return audit.Report{}, err
	}
	trusted, err := b.TrustedKey(ctx)
	if err != nil && t.Key == "" {
		return audit.Report{}, err
	}
	t.Key = cmp.Or(t.Key, trusted)
	verify := ledger.Verify
	if t.Since == nil && strings.TrimSpace(t.Key) == trusted && b.hasLogsKey(ctx, db, trusted) {
		verify = verifyAndKeep
	}
	if known := b.Log.Known(); t.Since == nil && known != nil {
		t.Since = []byte(known.Checkpoint())
	}
	return verify(ctx, db, t, progress)
}
