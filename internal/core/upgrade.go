package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// upgrade completes the migration of a store from format 1, which SQL alone cannot. Any process indexes
// its calls, and the first one with the key seals its budgets, idempotency keys, rejections and sessions.
// From then on a process of the first release refuses the store.
func upgrade(ctx context.Context, log access.Log, db *store.DB) error {
	state := log.Known()
	if state == nil {
		state, _ = log.State(ctx, identity.Read) // A damaged store can still be examined.
	}
	if state == nil || state.Seal.V == ledger.SealVersion {
		return nil
	}
	err := db.IndexCalls(ctx, 0)
	if errors.Is(err, store.ErrReadOnly) { // A writer has been refused before this.
		return nil
	}
	if err != nil || log.Known() == nil {
		return err
	}
	err = log.Write(ctx, identity.Operate, func(b *access.Batch) error {
		if !b.Upgrade() { // Another process was quicker.
			return nil
		}
		old, err := b.Store.TakeFormat1()
		if err != nil {
			return err
		}
		return cmp.Or(engine.Adopt(b, old), requests.Adopt(b, old.Requests))
	})
	if err != nil {
		return err
	}
	return db.IndexCalls(ctx, state.Seal.Size) // A process of the first release may have added some meanwhile.
}
