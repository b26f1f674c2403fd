package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
)

func newTicket(id string) *Ticket[intent.Decision] {
	return &Ticket[intent.Decision]{failed: func(err error) intent.Decision {
		d := refusal.Decision(refusal.Code(err), err)
		d.ID = id
		return d
	}}
}

// Submit judges c, which it takes over, and queues its record. Calls that one goroutine
// submits are decided in that order. It waits for no approval.
func (e *Engine) Submit(ctx context.Context, c *call.Call) *Ticket[intent.Decision] {
	return e.submit(ctx, e.judge(e.prepare(c), e.policies.Load()), nil)
}

func (e *Engine) submit(ctx context.Context, j *judged, approved *intent.Decision) *Ticket[intent.Decision] {
	t := newTicket(j.id)
	t.job = e.enqueue(ctx, func(b *batch) (err error) {
		t.answer, err = e.decide(b, j, approved)
		return err
	})
	return t
}

// Reject records input that was too malformed to judge as a blocked call.
func (e *Engine) Reject(ctx context.Context, id string, cause error) *Ticket[intent.Decision] {
	id = call.Label(id)
	t := newTicket(id)
	t.answer, t.cause = refusal.Decision(intent.CodeBadInput, cause), cause
	t.answer.ID = id
	t.job = e.enqueue(ctx, func(b *batch) error {
		return e.record(b, &t.answer, audit.Record{Agent: e.agent(""), Ungoverned: !e.config.Governed}, nil)
	})
	return t
}

// Guard decides one intent, and sees a hold through as the Config says.
func (e *Engine) Guard(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	return e.GuardTyped(ctx, in, nil)
}

// GuardTyped is Guard for a tool that may be unable to take masked arguments. If fits, which
// may be nil, says so of them, the call is blocked.
func (e *Engine) GuardTyped(ctx context.Context, in intent.Intent, fits func(args []byte) bool) (intent.Decision, error) {
	c, err := call.New(in, e.Limits())
	if err != nil {
		return e.Reject(ctx, in.ID, err).Wait()
	}
	p := e.prepare(c)
	p.fits = fits
	j := e.judge(p, e.policies.Load())
	d, err := e.submit(ctx, j, nil).Wait()
	if err != nil || d.Action != intent.Hold {
		return d, err
	}
	held := d
	if e.config.Approve != nil && j.bound == nil && byOnePerson(d.Requires) {
		// What the callback does to its copy must not reach the log.
		d.Reasons, d.Rules, d.Requires, d.Findings = slices.Clone(d.Reasons), slices.Clone(d.Rules), slices.Clone(d.Requires), slices.Clone(d.Findings)
		if ok, err := e.config.Approve(ctx, j.sealed.Intent(), d); err != nil {
			return held, fmt.Errorf("asking for approval: %w", err)
		} else if ok {
			// Time has passed, so freezes and budgets have their say again.
			return e.submit(ctx, j, &held).Wait()
		}
	}
	if e.Await(ctx, held.ApprovalID, e.config.Wait) {
		return e.submit(ctx, j, nil).Wait()
	}
	return held, nil
}

func byOnePerson(requires []intent.Requirement) bool {
	people := 0
	for _, need := range requires {
		if need.Role != "" || need.Quorum > 1 {
			people += need.Quorum
		}
	}
	return people <= 1
}

// Await reports whether a request was answered within a time. The store is
// polled, since the answer may come through any process, and an outage is waited out.
func (e *Engine) Await(ctx context.Context, id string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := 20 * time.Millisecond; ctx.Err() == nil && id != ""; pause = min(2*pause, 500*time.Millisecond) {
		if a, err := e.Request(ctx, id); err == nil && a.Status != intent.Pending {
			return a.Status != intent.Expired
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return false
}
