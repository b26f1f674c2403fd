package engine

import (
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/ledger"
	"github.com/bridle/bridle/internal/store"
)

func (e *Engine) state(ctx context.Context) (*ledger.State, error) {
	if e.log == nil {
		return ledger.Peek(ctx, e.db)
	}
	return e.log.State(ctx)
}

// Snapshot returns the store's present state.
func (e *Engine) Snapshot(ctx context.Context) (intent.Snapshot, error) {
	state, err := e.state(ctx)
	if err != nil {
		return intent.Snapshot{}, err
	}
	s := intent.Snapshot{
		Store: e.db.Name, Log: state.Seal.Log, Records: state.Seal.Size, LastRecord: state.Seal.Time, Checkpoint: state.Checkpoint(),
		Actions: map[intent.Action]int64{},
		Frozen:  slices.AppendSeq([]string{}, maps.Keys(state.Control[kindFreeze])),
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
	return ledger.Records(ctx, e.db, store.Filter{
		From: q.From, To: q.To, Since: q.Since, Until: q.Until, Newest: q.Newest,
		Type: string(q.Type), Action: string(q.Action), Agent: q.Agent, Tool: q.Tool,
	})
}

// Record returns a record and its stored call, which is nil if it has none or that was pruned.
func (e *Engine) Record(ctx context.Context, seq int64) (r *audit.Record, stored []byte, err error) {
	err = e.db.Read(ctx, func(tx *store.Tx) error {
		r, stored, err = ledger.Read(tx, seq)
		return err
	})
	if err == nil && r == nil {
		err = refuse(CodeNotFound, "the log has no record %d", seq)
	}
	return r, stored, err
}

// Export writes the whole log, then its checkpoint.
func (e *Engine) Export(ctx context.Context, w io.Writer) error { return ledger.Export(ctx, e.db, w) }

// PublicKey returns the key that verifies the log, or "" if no key file vouches for it.
func (e *Engine) PublicKey(ctx context.Context) (string, error) {
	if e.log != nil {
		return e.log.Keys.Public, nil
	}
	return ledger.TrustedKey(ctx, e.db, e.config.KeyFile)
}

// NamedKey returns the key that the log itself names.
func (e *Engine) NamedKey(ctx context.Context) (string, error) { return ledger.PublicKey(ctx, e.db) }

// Verify checks the whole store, as ledger.Verify does. With no checkpoint in t, the log
// must extend the latest that this engine has seen.
func (e *Engine) Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (audit.Report, error) {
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
			_, err := b.Append(audit.Record{Type: audit.Prune, Before: seq}, nil)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return e.db.EraseCalls(ctx, seq)
}
