// Package runs records how tasks end, and keeps those that are escalated until a person answers.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// A run's id is its record's seq after runPrefix, and its tool its task after taskPrefix.
	runPrefix, taskPrefix = "run_", "task:"
	escalationLife        = 24 * time.Hour
)

// Runs acts for one principal.
type Runs struct {
	Log    access.Log
	Quotas *engine.Quotas
	// CheckCorrection, if not nil, is that of this process's spec file. It counts until a spec has been approved.
	CheckCorrection Checker
	// ApprovedChecker returns that of the approved spec with a hash or, if there is none, of the one in effect with a name.
	ApprovedChecker func(v access.View, name, hash string) (Checker, error)
}

// frozen says which of some agents is frozen, if any.
func frozen(c ledger.Control, agents ...string) *intent.Error {
	for _, agent := range agents {
		if agent != "" && engine.Frozen(c, agent) {
			return &intent.Error{Code: intent.CodeAgentFrozen, Message: "agent " + agent + " is frozen"}
		}
	}
	return nil
}

// CheckRun returns a refusal if a run that the principal has begun may not go on.
// It spares a model call; EndRun checks again. The error's text goes into the run, so it is discreet.
func (r Runs) CheckRun(ctx context.Context, begun call.RunEnd) error {
	state, err := r.Log.State(ctx, identity.Act)
	if err != nil {
		return refusal.Discreet(err)
	}
	if stop := halted(state.Control, begun, r.Log.Who().Scope()); stop != nil {
		return stop
	}
	return nil
}

func (r Runs) concealed(v jsonv.Value) jsonv.Value {
	c := &call.Call{Args: v}
	return c.Conceal(c.Scan(), r.Log.Keys().SecretMAC).Args
}

// EndRun records a run and gives it its id. One that is escalated joins the approval queue. An
// output is kept only for a caller with an API key, who may ask for it again.
func (r Runs) EndRun(ctx context.Context, end call.RunEnd) (intent.Run, error) {
	var kept []byte
	if !r.Log.Who().IsOperator() {
		kept = r.concealed(jsonv.Own(end.Output)).Literal()
	}
	var held jsonv.Value
	if end.Status == intent.RunEscalated {
		held = r.escalation(end)
	}
	user := r.concealed(jsonv.NewString(end.User)).Text
	agent := cmp.Or(r.Log.Who().Scope(), end.Agent)
	return engine.WithinQuota(ctx, r.Log, r.Quotas, agent, func(b *access.Batch, _ *engine.Account) (intent.Run, error) {
		run, record := end.Run, audit.Record{Agent: end.Agent, By: b.Who.Name, Policy: end.SpecHash, Ungoverned: end.SpecApproval == 0}
		if end.SpecApproval != 0 {
			record.Changes = []int64{end.SpecApproval}
		}
		run.ID = runPrefix + strconv.FormatInt(b.Next(), 10)
		stop, err := obstacle(b, end)
		if stop != nil {
			run.Status, run.Error, run.Output = intent.RunBlocked, stop, nil
			held, kept = jsonv.Value{}, nil
		}
		if err == nil && run.Status == intent.RunEscalated {
			record.Requires = []intent.Requirement{{Role: end.Approver, Quorum: 1}}
			run.ApprovalID, err = requests.Add(b, intent.Approval{
				Agent: end.Agent, Tool: taskPrefix + run.Task, Run: run.ID, Reasons: []string{run.Error.Message}, Requires: record.Requires,
			}, escalationLife, run.ID)
		}
		if err != nil {
			return run, err
		}
		stored := run
		stored.Output = kept
		return run, appendRun(b, record, stored, held, user)
	}).Wait()
}

// obstacle says why a run cannot end as it would, if it cannot.
func obstacle(b *access.Batch, end call.RunEnd) (*intent.Error, error) {
	if stop := halted(b.Control(), end, b.Who.Scope()); stop != nil || end.Status != intent.RunEscalated {
		return stop, nil
	}
	pending, err := b.Store.CountPending(end.Agent, b.Now.UnixMicro())
	if pending < decide.MaxPending {
		return nil, err
	}
	message := fmt.Sprintf("the run needs a person, and %d requests are pending already", decide.MaxPending)
	return &intent.Error{Code: intent.CodeQueueFull, Message: message}, err
}

// appendRun keeps in the record nothing that a model or an input wrote, not even a field's name.
func appendRun(b *access.Batch, r audit.Record, run intent.Run, held jsonv.Value, user string) error {
	text, err := json.Marshal(run)
	if err != nil {
		return err
	}
	r.Type, r.Tool = audit.Run, taskPrefix+run.Task
	r.Status, r.ApprovalID, r.Repairs, r.Usage = run.Status, run.ApprovalID, run.Repairs, run.Usage
	if run.Error != nil {
		r.Code = run.Error.Code
	}
	if user != "" {
		text = fmt.Appendf(text, `,"user":%s`, jsonv.NewString(user).Literal())
	}
	_, err = b.Append(r, fmt.Appendf(nil, `{"intent":%s,"run":%s}`, cmp.Or(string(held.Canonical()), "null"), text))
	return err
}

func runOf(entry *ledger.Entry) (intent.Run, error) {
	var stored struct {
		Run intent.Run `json:"run"`
	}
	if json.Unmarshal(entry.Stored, &stored) != nil {
		return intent.Run{}, refusal.New(intent.CodeNotFound, "the run has been pruned or erased")
	}
	return stored.Run, nil
}

var errNoRun = refusal.New(intent.CodeNotFound, "there is no such run in this store; `bridle audit list --type run` shows them")

// Run returns a run as it now stands, which for an escalated one is as a person has answered it.
func (r Runs) Run(ctx context.Context, id string) (intent.Run, error) {
	seq, _ := strconv.ParseInt(strings.TrimPrefix(id, runPrefix), 10, 62)
	return access.Read(ctx, r.Log, identity.ReadOwn, func(v access.View) (run intent.Run, _ error) {
		entry, err := ledger.Read(v.Store, seq)
		if err != nil {
			return run, err
		}
		isRun := entry != nil && entry.Type == audit.Run && entry.About == 0 && strings.HasPrefix(id, runPrefix)
		// An approved spec lists its agents, so having its name gives an agent nothing.
		if !isRun || !v.Who.Sees(entry.By) && (entry.Changes != nil || !v.Who.Sees(entry.Agent)) {
			return run, errNoRun
		}
		answers, err := v.Store.Records(store.Filter{Type: string(audit.Run), About: seq}, 1)
		if len(answers) > 0 {
			entry, err = ledger.Read(v.Store, answers[0].Seq)
		}
		if err != nil {
			return run, err
		}
		// An output is acted on, so the record must be the log's own and about this run.
		if _, err := v.Prove(v.Store, entry.Record); err != nil {
			return run, err
		}
		run, err = runOf(entry)
		if err != nil || run.ID != id {
			return run, refusal.New(intent.CodeNotFound, "the run has been pruned or erased")
		}
		if run.Status != intent.RunEscalated {
			return run, nil
		}
		row, err := v.Store.Request(run.ApprovalID)
		if row == nil || row.Expires <= v.Now.UnixMicro() {
			run.Status, run.Error = intent.RunBlocked, &intent.Error{Code: intent.CodeExpired, Message: "nobody answered the run in time"}
		}
		return run, err
	})
}

// escalation is what a person is shown and signs: the run, in the form of a call.
func (r Runs) escalation(end call.RunEnd) jsonv.Value {
	keys, items := []string{"problem", "acceptable"}, []jsonv.Value{jsonv.NewString(end.Error.Message), jsonv.NewBool(end.Acceptable)}
	for key, v := range map[string]jsonv.Value{"input": end.Input, "answer": end.Answer} {
		if v.Kind != jsonv.Missing {
			keys, items = append(keys, key), append(items, r.concealed(v))
		}
	}
	return (&call.Call{Agent: end.Agent, Tool: taskPrefix + end.Task, Args: jsonv.NewObject(keys, items)}).Value()
}

// Corrected returns the output that a statement's correction comes to, or nil if it has none.
func (r Runs) Corrected(ctx context.Context, s approval.Statement, correction []byte, maxDepth int) ([]byte, error) {
	if s.Correction == "" && correction == nil {
		return nil, nil
	}
	a, err := requests.Inbox{Log: r.Log}.Approval(ctx, s.Approval)
	if err != nil {
		return nil, err
	}
	output, err := call.ParseJSON(correction, maxDepth)
	switch {
	case a.Run == "" || s.Verdict != intent.Approve:
		return nil, refusal.New(intent.CodeBadInput, "correction goes with the approval of an escalated run alone")
	case err != nil || s.Correction != approval.CorrectionDigest(a, output):
		return nil, refusal.New(intent.CodeBadInput, "correction is not the JSON that the statement signs")
	}
	check, err := r.checkerOf(ctx, a)
	if err != nil {
		return nil, err
	} else if check == nil {
		return nil, refusal.New(intent.CodeBadInput, "a correction is checked against the run's spec; give --spec here, or to the server")
	}
	held := jsonv.Own(a.Call)
	return check(ctx, a.Agent, strings.TrimPrefix(a.Tool, taskPrefix), held.Get("args").Get("input"), output)
}

// escalatedRun returns the record of a request's run. No seal covers the request's row, so who may
// answer, until when, and whether anyone has, are taken from the log.
func escalatedRun(b *access.Batch, req *requests.Request) (*ledger.Entry, error) {
	entry, err := ledger.Read(b.Store, req.Record)
	if err != nil {
		return nil, err
	}
	answers, err := b.Store.Records(store.Filter{Type: string(audit.Run), About: req.Record}, 1)
	if err != nil {
		return nil, err
	}
	if entry != nil {
		if _, err = b.State().Prove(b.Store, entry.Record); err != nil && !errors.Is(err, ledger.ErrTampered) {
			return nil, err // The transaction may be lost, so the batch must not go on.
		}
	}
	if entry == nil || err != nil || !slices.Equal(entry.Requires, req.Requires) ||
		!b.Now.Before(entry.Time.Add(escalationLife)) || len(answers) > 0 {
		return nil, refusal.New(intent.CodeConflict, "request %s is not as the log has it; run `bridle audit verify`", req.ID)
	}
	return entry, nil
}

// Settle returns what records the end of an escalated run as a person has answered it, having done all
// that could refuse that. corrected is from Corrected.
func (r Runs) Settle(b *access.Batch, req *requests.Request, verdict intent.Verdict, corrected []byte) (func(intent.Answer) error, error) {
	entry, err := escalatedRun(b, req)
	if err != nil {
		return nil, err
	}
	run, err := runOf(entry)
	if err != nil {
		return nil, err
	}
	held := jsonv.Own(entry.Stored).Get("intent").Get("args")
	run.Status, run.Error, run.Output = intent.RunCompleted, nil, held.Get("answer").Literal()
	switch stop := cmp.Or(frozen(b.Control(), entry.Agent, entry.By), withdrawn(b.Control(), entry.Agent, run.Task, entry.By)); {
	case verdict == intent.Reject:
	case stop != nil:
		return nil, refusal.New(intent.CodeConflict, "%v", stop)
	case corrected != nil:
		run.Output = r.concealed(jsonv.Own(corrected)).Literal()
	case held.Get("acceptable").Text != "true":
		return nil, refusal.New(intent.CodeConflict, "the run has no answer that fits its schema; give a correction, or reject it")
	}
	return func(a intent.Answer) error {
		if verdict == intent.Reject {
			run.Status, run.Output = intent.RunBlocked, nil
			run.Error = &intent.Error{Code: intent.CodeRejected, Message: decide.Rejection([]intent.Answer{a})}
		}
		record := audit.Record{Agent: entry.Agent, By: a.By, About: req.Record, Approvals: []int64{a.Record}}
		record.Policy, record.Changes, record.Ungoverned = entry.Policy, entry.Changes, entry.Ungoverned
		return appendRun(b, record, run, jsonv.Value{}, "")
	}, nil
}
