package engine

import (
	"context"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/permit"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// A Dispatch is a decided execution. If the decision releases it, ask for its Permit, send
// that once, and Conclude with the outcome.
type Dispatch struct {
	intent.Decision
	judged *judged
}

// Execute decides a call that is for a connector, down the same path as any other.
func (e Engine) Execute(ctx context.Context, x intent.Execution) (Dispatch, error) {
	c, err := call.New(intent.Intent{
		Tool: x.Action, Args: x.Parameters, Target: x.Target, Signals: x.Signals, IdempotencyKey: x.IdempotencyKey,
		Session: x.Session, User: x.User, Context: x.Context,
	}, e.config.Limits)
	if err != nil {
		err = refusal.New(intent.CodeBadInput, "%v (action is the tool, and parameters the args)", err)
	} else if x.Policy.Name == "" || x.Policy.Version == "" {
		err = refusal.New(intent.CodeBadInput, "policy needs a name and a version; GET /policies/in-effect gives them")
	}
	if err != nil {
		d, err := e.Reject(ctx, "", err).Wait()
		return Dispatch{Decision: d}, err
	}
	j := e.consult(ctx, decide.Input{Call: c, Execution: &x.Policy})
	d, err := e.submit(ctx, j).Wait()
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
func (e Engine) Permit(ctx context.Context, d Dispatch) (Permit, error) {
	j := d.judged
	return access.Read(ctx, e.log, identity.Act, func(v access.View) (p Permit, _ error) {
		set, err := e.inEffect(v)
		switch {
		case err != nil:
			return p, err
		case !d.Released():
			return p, refusal.New(intent.CodeForbidden, "the call was not released")
		case Frozen(v.Control, j.Agent):
			return p, refusal.New(intent.CodeFrozen, "agent %s was frozen before the call was sent", j.Agent)
		case set.Epoch != j.Set.Epoch && !slices.Equal(e.judge(j.input, set).changes(), j.changes()):
			return p, refusal.New(intent.CodePolicyNotInEffect, "a policy was replaced between the decision and its release; make the request again")
		}
		if err := j.checkPolicies(v.Store, map[string]bool{}); err != nil {
			return p, err
		}
		p.Connector = j.Connector.Connector
		release := intent.Release{Action: p.Action, Agent: j.Agent, Target: j.Target, Parameters: j.Args.Literal(), Record: d.Record}
		if d.Action == intent.Redact {
			release.Parameters = d.Args
		}
		if p.Body, err = jsonv.Marshal(release); err == nil {
			p.Token, err = permit.Issue(v.Keys(), v.Keys().Permit, d.Record, p.URL, p.Body, v.Clock)
		}
		return p, err
	})
}
