package runs

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// Grants has the agents that may run each of a spec's tasks, and is sealed in the control state. A retired spec has none.
type Grants map[string][]glob.Glob

// SetGrants puts a spec's in effect.
func SetGrants(b *access.Batch, spec string, grants Grants) error {
	text, err := json.Marshal(grants, json.Deterministic(true))
	if err != nil {
		return err
	}
	return b.Set(requests.KindSpec, spec, string(text))
}

// AllGrants returns those in effect, by spec.
func AllGrants(c ledger.Control) map[string]Grants {
	all := map[string]Grants{}
	for spec := range c[requests.KindSpec] {
		all[spec] = grantsOf(c, spec)
	}
	return all
}

func grantsOf(c ledger.Control, spec string) (grants Grants) {
	if json.Unmarshal([]byte(c[requests.KindSpec][spec]), &grants) != nil {
		return nil
	}
	return grants
}

// SpecsAreGoverned reports whether a spec has ever been approved. From then on no file can stand in for one, even if all are retired.
func SpecsAreGoverned(c ledger.Control) bool { return len(c[requests.KindSpec]) > 0 }

// withdrawn says why an agent may no longer have the answer to a spec's task, if it may not.
func withdrawn(c ledger.Control, spec, task, agent string) *intent.Error {
	if !SpecsAreGoverned(c) || glob.Any(grantsOf(c, spec)[task], agent) {
		return nil
	}
	return &intent.Error{Code: intent.CodeForbidden, Message: "the spec in effect no longer lets this agent run task " + task}
}

// halted says why a run that an agent has under way may not go on, if it may not.
func halted(c ledger.Control, run call.RunEnd, agent string) *intent.Error {
	if stop := frozen(c, run.Agent, agent); stop != nil {
		return stop
	}
	if run.SpecApproval == 0 && SpecsAreGoverned(c) {
		const message = "this store has approved task specs, so one from a file cannot run on it; use its server"
		return &intent.Error{Code: intent.CodeStoreIsGoverned, Message: message}
	}
	return withdrawn(c, run.Agent, run.Task, agent)
}

// A Checker returns what a person's correction of a run comes to, or why it is not valid.
type Checker func(ctx context.Context, agent, task string, input, output jsonv.Value) ([]byte, error)

// checkerOf returns the Checker of the spec that an escalated run began under. It is nil if that is a file which this process lacks.
func (r Runs) checkerOf(ctx context.Context, a intent.Approval) (Checker, error) {
	return access.Read(ctx, r.Log, identity.ReadOwn, func(v access.View) (Checker, error) {
		if !SpecsAreGoverned(v.Control) {
			return r.CheckCorrection, nil
		}
		entry, err := ledger.Read(v.Store, a.Record)
		if err != nil {
			return nil, err
		} else if entry == nil {
			return nil, errNoRun
		}
		if _, err := v.Prove(v.Store, entry.Record); err != nil {
			return nil, err
		}
		return r.ApprovedChecker(v, entry.Agent, entry.Policy)
	})
}
