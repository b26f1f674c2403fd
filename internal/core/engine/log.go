package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

func (e *Engine) now() time.Time {
	if e.config.Now != nil {
		return e.config.Now()
	}
	return time.Now()
}

// view runs fn on the store as it is now.
func (e *Engine) view(ctx context.Context, fn func(tx *store.Tx, state *ledger.State, now time.Time) error) error {
	var refused error
	look := func(tx *store.Tx, state *ledger.State) error {
		now := e.now()
		if now.Before(state.Seal.Time) { // as for a write
			now = state.Seal.Time
		}
		err := fn(tx, state, now)
		if refusal.Is(err) {
			refused, err = err, nil // It is not the store's failure, so it does not get its name.
		}
		return err
	}
	var err error
	if e.log == nil {
		err = ledger.View(ctx, e.db, look)
	} else {
		err = e.log.View(ctx, look)
	}
	return cmp.Or(err, refused)
}

func (e *Engine) state(ctx context.Context) (state *ledger.State, err error) {
	err = e.view(ctx, func(_ *store.Tx, s *ledger.State, _ time.Time) error {
		state = s
		return nil
	})
	return state, err
}

// Snapshot returns the store's present state.
func (e *Engine) Snapshot(ctx context.Context) (intent.Snapshot, error) {
	state, err := e.state(ctx)
	if err != nil {
		return intent.Snapshot{}, err
	}
	s := intent.Snapshot{
		Store: e.db.Name, Log: state.Seal.Log, Records: state.Seal.Size, LastRecord: state.Seal.Time, Checkpoint: state.Checkpoint(),
		Mismatches: e.mismatches,
		Actions:    map[intent.Action]int64{},
		Frozen:     slices.AppendSeq([]string{}, maps.Keys(state.Control[kindFreeze])),
	}
	slices.Sort(s.Frozen)
	for _, action := range []intent.Action{intent.Allow, intent.Redact, intent.Hold, intent.Block} {
		s.Actions[action] = state.Seal.Decisions[action]
		s.Decisions += s.Actions[action]
	}
	return s, nil
}

// Records yields the records that q selects. It ends after an error.
func (e *Engine) Records(ctx context.Context, q audit.Query) iter.Seq2[audit.Record, error] {
	return ledger.Records(ctx, e.db, filter(q))
}

func filter(q audit.Query) store.Filter {
	return store.Filter{
		From: q.From, To: q.To, Since: q.Since, Until: q.Until, Newest: q.Newest,
		Type: string(q.Type), Action: string(q.Action), Agent: q.Agent, Tool: q.Tool,
	}
}

// Decisions yields the decisions that q selects, of those there are when it starts, with their
// calls. It ends after an error.
func (e *Engine) Decisions(ctx context.Context, q audit.Query) iter.Seq2[history.Decided, error] {
	return func(yield func(history.Decided, error) bool) {
		state, err := e.state(ctx)
		if err != nil {
			yield(history.Decided{}, err)
			return
		}
		f := filter(q)
		f.Type, f.To = string(audit.Decision), min(cmp.Or(q.To, state.Seal.Size), state.Seal.Size)
		for entry, err := range ledger.Entries(ctx, e.db, f) {
			if errors.Is(err, ledger.ErrTampered) {
				entry.Stored, err = []byte("{}"), nil
			}
			if !yield(history.Decided{Record: entry.Record, Call: entry.Stored}, err) {
				return
			}
		}
	}
}

// Record returns a record with its call.
func (e *Engine) Record(ctx context.Context, seq int64) (_ wire.Record, err error) {
	var entry *ledger.Entry
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		entry, err = ledger.Read(tx, seq)
		return err
	})
	if entry == nil {
		return wire.Record{}, cmp.Or(err, refusal.New(intent.CodeNotFound, "the log has no record %d", seq))
	}
	return wire.Record{Record: entry.Raw, Call: entry.Stored}, err
}

// Export writes the whole log, then its checkpoint.
func (e *Engine) Export(ctx context.Context, w io.Writer) error { return ledger.Export(ctx, e.db, w) }

// TrustedKey returns the key that verifies the log, or "" if no key file vouches for it.
func (e *Engine) TrustedKey(ctx context.Context) (string, error) {
	if e.log != nil {
		return e.log.Keys().Public, nil
	}
	return ledger.TrustedKey(ctx, e.db, e.config.KeyFile)
}

// PublicKey returns the key that the log names, unless the key file gives another.
func (e *Engine) PublicKey(ctx context.Context) (string, error) {
	if _, err := e.state(ctx); err != nil {
		return "", err
	}
	named, err := ledger.PublicKey(ctx, e.db)
	if err != nil {
		return "", err
	}
	trusted, err := e.TrustedKey(ctx)
	if err == nil && trusted != "" && trusted != named {
		err = fmt.Errorf("store %s: its log names another key than its key file gives; run `bridle audit verify`", e.Store())
	}
	return named, err
}

// Rotate has the log signed by a new key from now on, and returns the public one.
func (e *Engine) Rotate(ctx context.Context) (string, error) { return e.log.Rotate(ctx) }

// Verify checks the whole store, as ledger.Verify does. With no key in t it takes the trusted
// one, and with no checkpoint the latest that this engine has seen.
func (e *Engine) Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (_ audit.Report, err error) {
	if t.Key == "" {
		if t.Key, err = e.TrustedKey(ctx); err != nil {
			return audit.Report{}, err
		}
	}
	if t.Since == nil && e.log != nil {
		t.Since = []byte(e.log.Known().Checkpoint())
	}
	return ledger.Verify(ctx, e.db, t, progress)
}

// Prune erases the calls of the records older than a time, and returns how many it erased.
// The records stay, and the log verifies as before.
func (e *Engine) Prune(ctx context.Context, before time.Time) (int64, error) {
	state, err := e.state(ctx)
	if err != nil {
		return 0, err
	}
	seq := state.Seal.Size
	for r, err := range e.Records(ctx, audit.Query{Since: before, From: state.Seal.Pruned, To: seq}) {
		if err != nil {
			return 0, err
		}
		seq = r.Seq
		break
	}
	// The record comes first, so that no call is ever missing without one.
	if seq > state.Seal.Pruned {
		err := e.write(ctx, func(b *batch) error {
			if _, err := b.Append(audit.Record{Type: audit.Prune, Before: seq, By: e.by()}, nil); err != nil {
				return err
			}
			// A request holds an unsalted digest, and cannot be shown without its call.
			return b.Store.EraseRequests(seq, b.Now.UnixMicro())
		})
		if err != nil {
			return 0, err
		}
	}
	return e.db.EraseCalls(ctx, seq)
}
