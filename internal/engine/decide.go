package engine

import (
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/action"
	"github.com/bridle/bridle/internal/guard"
)

// A ruling is a call on its way through the part of the decision that needs the store.
type ruling struct {
	*judged
	guard.Verdict
	record audit.Record
	// callback is the hold, if any, that Config.Approve has said yes to.
	callback *intent.Decision
	// mandates are spent by a release, and once is what its action policies will say when people have signed.
	mandates []mandate
	once     []action.Result
}

// decide settles a judged call and records it, judging it again if the policies have moved.
// Each step can only make the verdict stricter, but for settleHold: there signatures release
// a call that nothing but a hold stands against.
func (e *Engine) decide(b *batch, j *judged, callback *intent.Decision) (intent.Decision, error) {
	if set, err := e.inEffect(b.Store, b.Control()); err != nil {
		return intent.Decision{}, err
	} else if set.Epoch != j.set.Epoch {
		*j = *e.judge(j.prepared, set)
	}
	r := &ruling{judged: j, Verdict: j.verdict, callback: callback, record: audit.Record{
		Agent: j.call.Agent, Tool: j.call.Tool, Policy: j.guard.Hash, Changes: j.changes(), Ungoverned: !e.config.Governed,
	}}
	stored := j.stored
	if j.untrusted != nil {
		if reasons, err := e.distrust(b, j); err != nil {
			return intent.Decision{}, err
		} else if reasons != nil {
			r.Verdict, stored = *j.untrusted, slices.Concat(stored[:len(stored)-1], []byte(`,"untrusted":true}`))
			r.Distrust(reasons)
		}
	}
	for _, step := range [...]func(*batch, *ruling) error{checkReplay, checkFreeze, e.checkGoverned, checkBudgets, checkBound, e.settleHold, charge} {
		if err := step(b, r); err != nil {
			return intent.Decision{}, err
		}
	}
	d := r.Answer()
	err := e.record(b, &d, r.record, stored)
	return d, err
}

func checkFreeze(b *batch, r *ruling) error {
	if frozen(b.Control(), r.call.Agent) {
		r.Stop(guard.CodeFrozen, "agent "+r.call.Agent+" is frozen")
	}
	return nil
}

// checkGoverned keeps a policy file from being a way around the approved ones.
func (e *Engine) checkGoverned(b *batch, r *ruling) error {
	if !e.config.Governed && epochOf(b.Control()) != "" {
		r.Stop(guard.CodeGoverned, "this store has approved policies, so one from a file or a program cannot decide on it; use its server")
	}
	return nil
}

func checkBudgets(b *batch, r *ruling) error {
	if r.Action == intent.Block {
		return nil
	}
	over, err := b.budgets.Check(r.call.Agent, r.Charges)
	if over != "" {
		r.Block(guard.CodeBudgetExceeded, over)
	}
	return err
}

// charge takes what a release uses up. A call that is put to the host's user may run with no
// further word, so it is charged too.
func charge(b *batch, r *ruling) error {
	if !r.Released() && r.Code != guard.CodeAskUser {
		return nil
	}
	b.budgets.Charge(r.call.Agent, r.Charges)
	if err := spendMandates(b, r); err != nil {
		return err
	}
	return useIdempotencyKey(b, r)
}

// record completes r from d, appends it, and tells d its place.
func (e *Engine) record(b *batch, d *intent.Decision, r audit.Record, stored []byte) error {
	r.Type = audit.Decision
	r.Action, r.WouldHave, r.Code, r.Score = d.Action, d.WouldHave, d.Code, d.Risk.Score
	r.Reasons, r.Rules, r.Requires, r.Findings = d.Reasons, d.Rules, d.Requires, kinds(d.Findings)
	r.ApprovalID = d.ApprovalID
	seq, err := b.Append(r, stored)
	if e.config.Access != DryRun {
		d.Record = seq
	}
	return err
}

func kinds(findings []intent.Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Category+":"+f.Kind)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
