package requests

import (
	"context"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// A Backlog is an agent's pending requests.
type Backlog struct {
	Count int64
	// Age is that of the oldest.
	Age time.Duration
}

// Backlogs returns one for each agent that has any.
func (in Inbox) Backlogs(ctx context.Context) (map[string]Backlog, error) {
	return access.Read(ctx, in.Log, identity.Read, func(v access.View) (map[string]Backlog, error) {
		rows, err := v.Store.Backlogs(v.Now.UnixMicro())
		all := map[string]Backlog{}
		for _, row := range rows {
			all[row.Agent] = Backlog{row.Count, v.Now.Sub(time.UnixMicro(row.Oldest))}
		}
		return all, err
	})
}

// Remind tells the webhooks of some requests that will soon expire. Each is told of once, whichever processes call this.
// It takes the store's lock only if there is one.
func (in Inbox) Remind(ctx context.Context) error {
	due, err := access.Read(ctx, in.Log, identity.Operate, func(v access.View) (bool, error) {
		rows, err := v.Store.Expiring(v.Now.UnixMicro())
		return rows != nil, err
	})
	if !due {
		return err
	}
	return in.Log.WriteAlone(ctx, identity.Operate, func(b *access.Batch) error {
		rows, err := b.Store.Expiring(b.Now.UnixMicro())
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := b.Store.SetReminded(row.Record); err != nil {
				return err
			}
			r, damaged := decode(b.View(), &row)
			if damaged != nil || r.Status != intent.Pending {
				continue
			}
			if err := webhook.Queue(b.Store, b.Clock, r.Record, webhook.Expiring, r.Approval); err != nil {
				return err
			}
		}
		return nil
	})
}
