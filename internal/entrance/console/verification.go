package console

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/core"
)

// A verification is this process's latest check of every record. One runs at a time, apart
// from any request, since it takes time in proportion to the log.
type verification struct {
	ctx  context.Context
	done atomic.Int64

	mu     sync.Mutex
	latest verificationView
}

type verificationView struct {
	Running bool
	Done    int64
	// Ended is zero until a check has. Failed says that it could not read the store.
	Ended  time.Time
	Failed bool
	audit.Report
}

func (v *verification) view() verificationView {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest.Done = v.done.Load()
	return v.latest
}

func (v *verification) show(x *exchange) error {
	return fragment(x, http.StatusOK, "verification", v.view())
}

func (v *verification) start(x *exchange) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.latest.Running {
		v.latest.Running = true
		v.done.Store(0)
		go v.run(x.console, x.as)
	}
	return x.redirect("/console/activity")
}

func (v *verification) run(c *console, as *core.Core) {
	report, err := as.Verify(v.ctx, audit.Trust{}, v.done.Store)
	if err != nil && v.ctx.Err() == nil {
		c.Log.Error("verifying the log", "error", err.Error())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest = verificationView{Ended: time.Now(), Failed: err != nil, Report: report}
}
