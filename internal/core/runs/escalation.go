package runs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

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
	case r.CheckCorrection == nil:
		return nil, refusal.New(intent.CodeBadInput, "a correction is checked against the run's spec; give --spec here, or to the server")
	}
	held := jsonv.Own(a.Call)
	return r.CheckCorrection(ctx, a.Agent, strings.TrimPrefix(a.Tool, taskPrefix), held.Get("args").Get("input"), output)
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
	switch stop := frozen(b.Control(), entry.Agent, entry.By); {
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
		return appendRun(b, audit.Record{Agent: entry.Agent, By: a.By, About: req.Record, Approvals: []int64{a.Record}}, run, jsonv.Value{})
	}, nil
}
