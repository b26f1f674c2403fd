package core

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// retainCheck is how often a process looks at the retention setting, which another may have changed.
const retainCheck = 10 * time.Second

// startRetaining prunes by the retention setting for as long as the store is open: every hour, or 24 times in a shorter setting.
func startRetaining(ctx context.Context, log access.Log, logger *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		var last time.Time
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(retainCheck):
			}
			state, err := log.State(ctx, identity.ManageLog)
			if err != nil { // Whatever needs the store reports that.
				continue
			}
			keep := textio.Duration(retention.Settings(state.Control).Keep)
			if keep <= 0 || time.Since(last) < min(keep/24, time.Hour) {
				continue
			}
			last = time.Now()
			if _, err := (browse.Browser{Log: log}).Retain(ctx); err != nil && ctx.Err() == nil {
				logger.Error("old calls could not be pruned", "error", err)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
