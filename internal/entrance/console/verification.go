package console

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/state/identity"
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
	// Fault is the failed check that the store keeps, whichever process found it, or nil.
	Fault *browse.Fault
}

// State changes whenever what is shown of it would.
func (v verificationView) State() string {
	return fmt.Sprint(v.Running, v.Done, v.Ended.UnixMicro(), v.Fault != nil)
}

// failedCheck is for the frame of every page. If it cannot be read, neither can the rest of the page, which says so.
func failedCheck(x *exchange) *browse.Fault {
	fault, _ := x.as.FailedCheck(x.Context())
	return fault
}

func (v *verification) view(x *exchange) verificationView {
	fault := failedCheck(x)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest.Done, v.latest.Fault = v.done.Load(), fault
	return v.latest
}

// show is polled by every page.
func (v *verification) show(x *exchange) error {
	if err := x.as.Authorize(x.Context(), identity.Read); err != nil {
		return err
	}
	return fragment(x, http.StatusOK, "checks", v.view(x))
}

func (v *verification) start(x *exchange) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.latest.Running {
		v.latest.Running = true
		v.done.Store(0)
		go v.run(x.console, x.as)
	}
	return x.redirect("/console/activity#log")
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
