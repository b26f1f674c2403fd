package engine

import (
	"context"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/permit"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A Dispatch is a decided execution. If the decision releases it, ask for its Permit, send
// that once, and Conclude with the outcome.
type Dispatch struct {
	intent.Decision
	judged *judged
}

// Execute decides a call that is for a connector, down the same path as any other.
func (e *Engine) Execute(ctx context.Context, x intent.Execution) (Dispatch, error) {
	c, err := call.New(intent.Intent{
		Tool: x.Action, Args: x.Parameters, Target: x.Target, Signals: x.Signals, IdempotencyKey: x.IdempotencyKey, Session: x.Session,
	}, e.Limits())
	if err != nil {
		err = refusal.New(intent.CodeBadInput, "%v (action is the tool, and parameters the args)", err)
	} else if x.Policy.Name == "" || x.Policy.Version == "" {
		err = refusal.New(intent.CodeBadInput, "policy needs a name and a version; GET /policies/in-effect gives them")
	}
	if err != nil {
		d, err := e.Reject(ctx, "", err).Wait()
		return Dispatch{Decision: d}, err
	}
	p := e.prepare(c)
	p.execution = &x.Policy
	j := e.judge(p, e.policies.Load())
	d, err := e.submit(ctx, j, nil).Wait()
	return Dispatch{d, j}, err
}

// A Permit is what to send to a connector.
type Permit struct {
	*policyset.Connector
	Body  []byte
	Token string
}

// Permit looks at the store once more, and refuses if the agent has been frozen, or any policy
// that the release rests on replaced, since it was decided.
func (e *Engine) Permit(ctx context.Context, d Dispatch) (p Permit, _ error) {
	j := d.judged
	err := e.view(ctx, func(tx *store.Tx, state *ledger.State, now time.Time) error {
		set, err := e.inEffect(tx, state.Control)
		switch {
		case err != nil:
			return err
		case !d.Released():
			return refusal.New(intent.CodeForbidden, "the call was not released")
		case frozen(state.Control, j.call.Agent):
			return refusal.New(intent.CodeFrozen, "agent %s was frozen before the call was sent", j.call.Agent)
		case set.Epoch != j.set.Epoch && !slices.Equal(e.judge(j.prepared, set).changes(), j.changes()):
			return refusal.New(intent.CodePolicyNotInEffect, "a policy was replaced between the decision and its release; make the request again")
		}
		if err := j.intact(tx, map[string]bool{}); err != nil {
			return err
		}
		release := intent.Release{Action: j.connector.Connector.Action, Agent: j.call.Agent, Target: j.call.Target, Parameters: j.call.Args.Literal(), Record: d.Record}
		if d.Action == intent.Redact {
			release.Parameters = d.Args
		}
		if p.Body, err = jsonv.Marshal(release); err != nil {
			return err
		}
		keys := e.log.Keys()
		p.Connector = j.connector.Connector
		p.Token, err = permit.Issue(keys, keys.Permit, d.Record, p.URL, p.Body, now)
		return err
	})
	return p, err
}
