package engine

import (
	"context"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/store"
)

// Meter charges tokens that have been used, whether or not they fit, and says whether the agent may reach a model now.
// With no tokens it is a request to do so, whose refusal is recorded.
func (e Engine) Meter(ctx context.Context, u call.Usage) (call.Allowance, error) {
	in := intent.Intent{Tool: call.ModelTool, Agent: e.agent(u.Agent), Session: u.Session, User: u.User, Context: u.Context}
	c, err := call.New(in, e.config.Limits)
	if err != nil {
		return call.Allowance{}, refusal.BadInput(err)
	}
	refused := Decided{Agent: c.Agent, Tool: c.Tool, Began: time.Now()}
	allowance, err := withAccount(ctx, e.log, &e.quotas, c.Agent, func(b *access.Batch, account *Account) (none call.Allowance, _ error) {
		if account.over() && (u.Tokens == 0 || !account.notesMiss()) {
			return none, errOver
		}
		memo, err := e.memoOf(b)
		if err != nil {
			return none, err
		}
		j := &judged{Judged: &decide.Judged{Input: decide.Input{Call: c}, Guard: memo.set.For(c.Agent)}}
		for _, charge := range j.Guard.Guard.Meter(c, u.Tokens).Charges {
			memo.budgets.Charge(c.Agent, charge)
			account.expectBalance()
		}
		ruling, err := decide.Admit(j.Judged, &facts{Engine: e, batch: b, judged: j})
		d := ruling.Answer()
		if err == nil && u.Tokens == 0 && ruling.Action == intent.Block {
			refused.Decision, err = e.record(b, d, audit.Record{Agent: c.Agent, Tool: c.Tool, Policy: j.Guard.Hash}, nil, store.Labels{})
		}
		return call.Allowance{Allowed: d.Released(), Code: d.Code, Reasons: d.Reasons, Counted: ruling.Charges != nil}, err
	}).Wait()
	if err == nil && refused.Record != 0 {
		e.tell(ctx, refused, nil)
	}
	return allowance, err
}
