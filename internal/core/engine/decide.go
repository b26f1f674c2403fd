package engine

import (
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A ruling is a call on its way through the part of the decision that needs the store.
type ruling struct {
	*judged
	guard.Ruling
	record audit.Record
	// callback is the hold, if any, that Config.Approve has said yes to.
	callback *intent.Decision
	// mandates are spent by a release, and once is what its action policies will say when people have signed.
	mandates []mandate
	once     []action.Result
	// shown holds what an approver is told beside the call's own fields.
	shown jsonv.Value
	// sources is set for a hold.
	sources []intent.Source
	// distrusted says that the session gave cause, and accepts that a release accepts a changed tool.
	distrusted, accepts bool
}

// intent is the sealed call as it is shown and signed.
func (r *ruling) intent() jsonv.Value {
	v := r.sealed.Value()
	for i, key := range r.shown.Keys() {
		v = v.With(key, r.shown.Items()[i])
	}
	return v
}

// stored is what lies beside the log.
func (r *ruling) stored() []byte {
	text, end := r.canonical, "}"
	if r.shown.Kind != jsonv.Missing {
		text = r.intent().Canonical()
	}
	if r.distrusted {
		end = `,"untrusted":true}`
	}
	if r.untrusted != nil { // The session was looked at.
		end = `,"provenance":"` + string(r.guard.Guard.Provenance) + `"` + end
	}
	return slices.Concat([]byte(`{"findings":`), r.findings, []byte(`,"intent":`), text, []byte(end))
}

// decide settles a judged call and records it, judging it again if the policies have moved.
// Each step can only make the verdict stricter, but for settleHold: there signatures release
// a call that nothing but a hold stands against. A step that can bear on the first call to an
// empty store belongs in guard's Case.Alone too.
func (e *Engine) decide(b *batch, j *judged, callback *intent.Decision) (intent.Decision, error) {
	if set, err := e.inEffect(b.Store, b.Control()); err != nil {
		return intent.Decision{}, err
	} else if set.Epoch != j.set.Epoch {
		*j = *e.judge(j.prepared, set)
	}
	if err := j.intact(b.Store, b.checked); err != nil {
		return intent.Decision{}, err
	}
	r := &b.ruling
	*r = ruling{judged: j, Ruling: j.verdict, callback: callback, record: audit.Record{
		Agent: j.call.Agent, Tool: j.call.Tool, Policy: j.guard.Hash, Changes: j.changes(), Ungoverned: !e.config.Governed,
		Executed: j.execution != nil,
	}}
	if j.ignored != nil {
		names := make([]jsonv.Value, len(j.ignored))
		for i, name := range j.ignored {
			names[i] = jsonv.NewString(name)
		}
		r.shown = r.shown.With("ignored", jsonv.NewArray(names))
	}
	if j.untrusted != nil {
		if reasons, err := e.distrust(b, j); err != nil {
			return intent.Decision{}, err
		} else if reasons != nil {
			r.Ruling, r.distrusted = *j.untrusted, true
			r.Distrust(reasons)
		}
	}
	for _, step := range [...]func(*batch, *ruling) error{checkReplay, checkFreeze, e.checkGoverned, checkBudgets, checkBound, checkPin, e.settleHold, charge} {
		if err := step(b, r); err != nil {
			return intent.Decision{}, err
		}
	}
	d := r.Answer()
	err := e.record(b, &d, r.record, r.stored())
	return d, err
}

func checkFreeze(b *batch, r *ruling) error {
	if frozen(b.Control(), r.call.Agent) {
		r.BlockAlways(intent.CodeFrozen, "agent "+r.call.Agent+" is frozen")
	}
	return nil
}

// checkGoverned keeps a policy file from being a way around the approved ones.
func (e *Engine) checkGoverned(b *batch, r *ruling) error {
	if !e.config.Governed && epochOf(b.Control()) != "" {
		r.BlockAlways(intent.CodeStoreIsGoverned, "this store has approved policies, so one from a file or a program cannot decide on it; use its server")
	}
	return nil
}

func checkBudgets(b *batch, r *ruling) error {
	if r.Action == intent.Block {
		return nil
	}
	over, err := b.budgets.Check(r.call.Agent, r.Charges)
	if over != "" {
		r.Block(intent.CodeBudgetExceeded, over)
	}
	return err
}

// charge takes what a release uses up. A call that is put to the host's user may run with no
// further word, so it is charged too. One that runs only because the policy observes uses up its key alone.
func charge(b *batch, r *ruling) error {
	if !r.Released() && r.Code != intent.CodeAskUser {
		if r.Observed {
			return useIdempotencyKey(b, r)
		}
		return nil
	}
	b.budgets.Charge(r.call.Agent, r.Charges)
	if err := spendMandates(b, r); err != nil {
		return err
	}
	if err := acceptPin(b, r); err != nil {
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
