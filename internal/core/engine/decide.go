package engine

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
)

// replayWindow is how long a release uses up its idempotency key.
const replayWindow = 7 * 24 * time.Hour

// A judged call has had all done to it that can be done before the store is locked.
type judged struct {
	*decide.Judged
	// input is as it was given, for judging again.
	input     decide.Input
	concealed *call.Call
	// findings and canonical are the JSON of what the call carries, and of concealed.
	findings, canonical []byte
	// mandates has one entry for each binding.
	mandates []requests.Mandates
}

func (e Engine) judge(in decide.Input, set *policyset.Set) *judged {
	j, own := &judged{input: in}, *in.Call
	own.Agent = e.agent(in.Agent)
	in.Call, in.Named = &own, in.Agent
	j.Judged = decide.Judge(in, set)
	j.concealed = j.Conceal(j.Hits, e.log.Keys().SecretMAC)
	j.canonical = j.concealed.Value().Canonical()
	carried := slices.DeleteFunc(slices.Clone(j.Hits), func(hit call.Hit) bool { return !hit.Carried() })
	j.findings, _ = json.Marshal(call.Findings(carried)) // Findings are valid text and integers.
	for _, b := range j.Bindings {
		j.mandates = append(j.mandates, requests.OpenMandates(e.log.Keys().Name(), j.Call, b))
	}
	return j
}

// decide settles a judged call and records it, judging it again if the policies have moved.
func (e Engine) decide(b *access.Batch, j *judged) (none intent.Decision, _ error) {
	memo, err := e.memoOf(b)
	if err != nil {
		return none, err
	}
	if memo.set.Epoch != j.Set.Epoch {
		*j = *e.judge(j.input, memo.set)
	}
	if err := j.checkPolicies(b.Store, memo.checked); err != nil {
		return none, err
	}
	f := &facts{e, b, j, requests.Hold{Batch: b, Call: j.concealed}}
	ruling, effects, err := decide.Decide(j.Judged, f)
	if err != nil {
		return none, err
	}
	d := ruling.Answer()
	r := audit.Record{
		Agent: j.Agent, Tool: j.Tool, Policy: j.Guard.Hash, Changes: j.changes(), Executed: j.Execution != nil,
		About: d.FirstRecord, ActionPolicies: effects.ActionPolicies,
	}
	if err := f.applyToRequest(effects, &d); err != nil {
		return none, err
	}
	if r.Approvals, err = f.apply(effects); err != nil {
		return none, err
	}
	return e.record(b, d, r, j.stored(effects))
}

// facts are the decide.Facts of one call in a batch.
type facts struct {
	Engine
	batch  *access.Batch
	judged *judged
	hold   requests.Hold
}

func (f *facts) Frozen(agent string) bool { return Frozen(f.batch.Control(), agent) }

func (f *facts) Overruled() bool { return !f.Governed() && epochOf(f.batch.Control()) != "" }

func (f *facts) Overdrawn(j *decide.Judged, charges []guard.Charge) (string, error) {
	return f.memo.budgets.Check(j.Agent, charges)
}

func (f *facts) Mandates(binding int) []decide.Mandate {
	return f.judged.mandates[binding].Admit(f.batch.View())
}

func (f *facts) Queue() decide.Queue {
	if f.config.DryRun {
		return nil
	}
	return &f.hold
}

func releaseID(c *call.Call) string {
	return approval.Hash([]byte(c.Agent + "\x00" + c.IdempotencyKey))
}

func (f *facts) Released(j *decide.Judged) (int64, intent.Outcome, error) {
	first, err := f.batch.Store.Release(releaseID(j.Call), f.batch.Now.Add(-replayWindow).UnixMicro())
	if first == 0 {
		return 0, "", err
	}
	outcome, err := outcomeOf(f.batch.Store, first)
	return first, outcome, err
}

// applyToRequest stores the effects on the call's request, and tells d of a new one.
func (f *facts) applyToRequest(effects decide.Effects, d *intent.Decision) (err error) {
	var sources []intent.Source
	if effects.Join != nil || effects.Ask != nil {
		sources, err = f.sources()
	}
	if err == nil && effects.Join != nil {
		err = f.hold.Join(*effects.Join, sources)
	}
	if err == nil && effects.Spend {
		err = f.hold.Spend()
	}
	if err == nil && effects.Ask != nil {
		d.ApprovalID, err = f.hold.Ask(*effects.Ask, sources)
	}
	return err
}

// apply stores the other effects, just before the decision's own record. It returns the records of all
// the approvals that a release rests on.
func (f *facts) apply(effects decide.Effects) ([]int64, error) {
	b, j := f.batch, f.judged
	if effects.Unsigned {
		seq, err := b.Append(audit.Record{
			Type: audit.Approval, Agent: j.Agent, Tool: j.Tool, About: j.Callback.Record,
			ApprovalID: j.Callback.ApprovalID, Verdict: intent.Approve, Unsigned: true,
		}, nil)
		if err != nil {
			return nil, err
		}
		effects.Approvals = []int64{seq}
	}
	f.memo.budgets.Charge(j.Agent, effects.Charges)
	spent, err := requests.SpendMandates(b, j.Call, effects.Mandates)
	if err == nil && effects.AcceptTool {
		err = acceptTool(b, j.Call)
	}
	if err == nil && effects.UseKey {
		err = b.Store.AddRelease(releaseID(j.Call), b.Next(), b.Now.UnixMicro(), b.Now.Add(-replayWindow).UnixMicro())
	}
	return append(effects.Approvals, spent...), err
}

// stored is what lies beside the log, as canonical JSON.
func (j *judged) stored(effects decide.Effects) []byte {
	shown, end := j.canonical, "}"
	if effects.Notes.Kind != jsonv.Missing {
		shown = j.concealed.Shown(effects.Notes).Canonical()
	}
	if effects.Distrusted {
		end = `,"untrusted":true}`
	}
	if j.Sensitive() {
		end = `,"provenance":"` + string(j.Guard.Guard.Provenance) + `"` + end
	}
	return slices.Concat([]byte(`{"findings":`), j.findings, []byte(`,"intent":`), shown, []byte(end))
}

// record completes r from d, appends it, and returns d with its place.
func (e Engine) record(b *access.Batch, d intent.Decision, r audit.Record, stored []byte) (intent.Decision, error) {
	r.Type, r.Ungoverned = audit.Decision, !e.Governed()
	r.Action, r.WouldHave, r.Code, r.Score = d.Action, d.WouldHave, d.Code, d.Risk.Score
	r.Reasons, r.Rules, r.Requires, r.ApprovalID = d.Reasons, d.Rules, d.Requires, d.ApprovalID
	for _, f := range d.Findings {
		r.Findings = append(r.Findings, f.Category+":"+f.Kind)
	}
	slices.Sort(r.Findings)
	r.Findings = slices.Compact(r.Findings)
	seq, err := b.Append(r, stored)
	if !e.config.DryRun {
		d.Record = seq
	}
	return d, err
}
