package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/budget"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/explain"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/recall"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/store"
)

// replayWindow is how long a release uses up its idempotency key.
const replayWindow = 7 * 24 * time.Hour

// A judged call has had all done to it that can be done before the store is locked.
type judged struct {
	*decide.Judged
	// input is as it was given, for judging again.
	input     decide.Input
	began     time.Time
	concealed *call.Call
	// precoded is concealed, for encoding under the lock. A held table of 4 MB would otherwise keep that for 40 ms more.
	precoded *call.Call
	// findings and canonical are the JSON of what the call carries, and of concealed.
	findings, canonical []byte
	// mandates has one entry for each binding.
	mandates []requests.Mandates
	// used has a member for each budget that the call did not fit. decided is set for a call that is to be explained.
	used    jsonv.Value
	decided *explain.Input
	// causes has the ids of the results for which its session distrusts it.
	causes []int64
}

// consult judges a call under the policies that were last in effect, asking their outside detectors.
func (e Engine) consult(ctx context.Context, in decide.Input) *judged {
	c, began := new(consultation), time.Now()
	in.Ask = c.asker(ctx)
	j := e.judge(in, e.lastInEffect(ctx))
	c.closed, j.began = true, began
	return j
}

func (e Engine) judge(in decide.Input, set *policyset.Set) *judged {
	j, own := &judged{input: in}, *in.Call
	own.Agent = e.agent(in.Agent)
	in.Call, in.Named = &own, in.Agent
	j.Judged = decide.Judge(in, set)
	j.concealed = j.Conceal(j.Hits, e.log.Keys().SecretMAC)
	j.precoded = j.concealed.Precoded()
	j.canonical = j.precoded.Value().Canonical()
	carried := slices.DeleteFunc(slices.Clone(j.Hits), func(hit call.Hit) bool { return !hit.Carried() })
	j.findings, _ = json.Marshal(call.Findings(carried)) // Findings are valid text and integers.
	for _, b := range j.Bindings {
		j.mandates = append(j.mandates, requests.OpenMandates(e.log.Keys().Name(), j.Call, b))
	}
	return j
}

// decide settles a judged call and records it, judging it again if the policies have moved.
func (e Engine) decide(b *access.Batch, account *Account, j *judged) (none intent.Decision, _ error) {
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
	f, err := e.factsOf(b, j)
	if err != nil {
		return none, err
	}
	ruling, effects, err := decide.Decide(j.Judged, f)
	if err := cmp.Or(b.Table.Damage(), err); err != nil {
		return none, err
	}
	d := ruling.Answer()
	if j.Check && effects.Runs {
		j.noteDecision(b.Now, effects, audit.Record{ActionPolicies: effects.ActionPolicies, Approvals: effects.Approvals})
		return d, nil
	}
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
	if err := e.keepPolicies(b, j); err != nil {
		return none, err
	}
	if effects.Vouch {
		if err := f.vouch(d.Released()); err != nil {
			return none, err
		}
	}
	if err := f.endRequest(effects, d); err != nil {
		return none, err
	}
	f.remember(effects.Runs, !d.Released())
	j.noteDecision(b.Now, effects, r)
	stored := j.stored(effects)
	// The call of a hold that joins a request is already stored with that.
	if !effects.Runs && effects.Ask == nil && !account.keeps(len(stored)) {
		r.Omitted, stored = len(stored), nil
	}
	r.Reasons = unnamed(d.Reasons, j.Call)
	return e.record(b, d, r, stored, j.labels())
}

// facts are the decide.Facts of one call in a batch.
type facts struct {
	Engine
	batch  *access.Batch
	judged *judged
	hold   requests.Hold
	// past is nil unless the policy remembers sessions.
	past *past
	// taint is the session's, if that has been looked at.
	taint *provenance.Session
}

func (e Engine) factsOf(b *access.Batch, j *judged) (f *facts, err error) {
	f = &facts{Engine: e, batch: b, judged: j, hold: requests.Hold{Batch: b, Call: j.precoded}}
	if j.Guard.Guard.Remembers() {
		f.past, err = f.session().past(j.Guard.Guard, j.Agent, j.labels())
	}
	return f, err
}

func (f *facts) session() session {
	return f.Engine.session(f.batch, f.judged.Agent, f.judged.User, f.judged.Session)
}

func (f *facts) Past(*decide.Judged) cond.Past {
	if f.past == nil {
		return recall.Clock(f.batch.Now)
	}
	return f.past
}

func (f *facts) Frozen(agent string) bool { return Frozen(f.batch.Control(), agent) }

func (f *facts) Overruled() bool { return !f.Governed() && epochOf(f.batch.Control()) != "" }

func (f *facts) Overdrawn(j *decide.Judged, c guard.Charge) string {
	why := f.memo.budgets.Check(j.Agent, c)
	if why != "" {
		f.judged.noteUsed(c.Name, f.memo.budgets.Used(j.Agent, c))
	}
	return why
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
	text, _ := f.batch.Table.Get(f.batch.Table.Key("release", releaseID(j.Call)))
	if text == nil {
		return 0, "", nil
	}
	first := int64(binary.BigEndian.Uint64(text))
	outcome, err := outcomeOf(f.batch.Store, first)
	return first, outcome, err
}

func useKey(b *access.Batch, id string, record int64, used time.Time) {
	b.Table.Put(b.Table.Key("release", id), binary.BigEndian.AppendUint64(nil, uint64(record)), used.Add(replayWindow), nil)
}

// Adopt takes over the budgets, idempotency keys and sessions of format 1.
func Adopt(b *access.Batch, old store.Format1) error {
	for _, r := range old.Releases {
		useKey(b, r.ID, r.Record, time.UnixMicro(r.Time))
	}
	for _, s := range old.Sessions {
		session{batch: b, id: s.ID}.keepTaint(nil, &provenance.Session{Alarm: s.Alarm, Prompted: s.Prompted})
	}
	return budget.Open(b.Table, b.Now).Adopt(old.Charges)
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
	if err == nil && effects.Ask != nil {
		d.ApprovalID, err = f.hold.Ask(*effects.Ask, effects.Notes, sources)
	}
	return err
}

// endRequest ends that of a call which is released, just before the decision's own record.
func (f *facts) endRequest(effects decide.Effects, d intent.Decision) error {
	switch j := f.judged; {
	case effects.Spend:
		return f.hold.Spend()
	case d.Released():
		return f.hold.Overtake(requests.Release{Notes: effects.Notes, Policy: j.Guard.Hash, BySession: j.Sensitive() || effects.Read != nil})
	}
	return nil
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
	for _, c := range effects.Charges {
		f.memo.budgets.Charge(j.Agent, c)
	}
	if f.taint != nil {
		f.session().keepTaint(f.taint, f.taint)
	}
	spent, err := requests.SpendMandates(b, j.Call, effects.Mandates)
	if err == nil && effects.AcceptTool {
		err = acceptTool(b, j.Call)
	}
	if effects.UseKey {
		useKey(b, releaseID(j.Call), b.Next(), b.Now)
	}
	return append(effects.Approvals, spent...), err
}

func (j *judged) labels() store.Labels { return store.NewLabels(j.concealed.User, j.concealed.Session) }

// storable leaves out the time, which the record has, and each entry that was looked up by what may be part of a secret.
func (j *judged) storable(read []recall.Fact) (kept []recall.Fact) {
	hasSecret := len(read) > 0 && call.IsConcealed(string(j.canonical))
	for _, fact := range read {
		key := jsonv.NewString(fact.Key).Literal()
		if fact.About != cond.Now && (!hasSecret || bytes.Contains(j.canonical, key[1:len(key)-1])) {
			kept = append(kept, fact)
		}
	}
	return kept
}

// stored is what lies beside the log, as canonical JSON.
func (j *judged) stored(effects decide.Effects) []byte {
	shown, end := j.canonical, "}"
	if effects.Notes.Kind != jsonv.Missing {
		shown = j.precoded.Shown(effects.Notes).Canonical()
	}
	if j.used.Kind != jsonv.Missing {
		end = `,"used":` + string(j.used.Canonical()) + end
	}
	if effects.Distrusted {
		end = `,"untrusted":true` + end
	}
	if read := j.storable(effects.Read); read != nil {
		text, _ := json.Marshal(read) // It holds our own JSON.
		end = `,"read":` + string(jsonv.Own(text).Canonical()) + end
	}
	if j.Sensitive() {
		end = `,"provenance":"` + string(j.Guard.Guard.Provenance) + `"` + end
	}
	start := "{" + j.actionDigests()
	if j.causes != nil {
		text, _ := json.Marshal(j.causes) // They are integers.
		start += `"causes":` + string(text) + ","
	}
	return slices.Concat([]byte(start+`"findings":`), j.findings, []byte(`,"intent":`), shown, []byte(end))
}

// record completes r from d, appends it, and returns d with its place.
func (e Engine) record(b *access.Batch, d intent.Decision, r audit.Record, stored []byte, l store.Labels) (intent.Decision, error) {
	r.Type, r.Ungoverned, r.KeyID = audit.Decision, !e.Governed(), b.Who.KeyID()
	r.Action, r.WouldHave, r.Code, r.Score = d.Action, d.WouldHave, d.Code, d.Risk.Score
	r.Rules, r.Requires, r.ApprovalID = d.Rules, d.Requires, d.ApprovalID
	if r.Reasons == nil {
		r.Reasons = d.Reasons
	}
	r.Findings = kindsOf(d.Findings)
	seq, err := b.AppendLabelled(r, stored, l)
	if !e.config.DryRun {
		d.Record = seq
	}
	return d, err
}
