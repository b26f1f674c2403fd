package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// escalation is what a person is shown and signs: the run, in the form of a call.
func (e *Engine) escalation(end RunEnd) jsonv.Value {
	keys, items := []string{"problem", "acceptable"}, []jsonv.Value{jsonv.NewString(end.Error.Message), jsonv.NewBool(end.Acceptable)}
	for key, v := range map[string]jsonv.Value{"input": end.Input, "answer": end.Answer} {
		if v.Kind != jsonv.Missing {
			keys, items = append(keys, key), append(items, e.sealed(v))
		}
	}
	return (&call.Call{Agent: end.Agent, Tool: taskPrefix + end.Task, Args: jsonv.NewObject(keys, items)}).Value()
}

// checkCorrection returns the output that a statement's correction comes to, or nil if it has none.
func (e *Engine) checkCorrection(ctx context.Context, s approval.Statement, correction []byte) ([]byte, error) {
	if s.Correction == "" && correction == nil {
		return nil, nil
	}
	a, err := e.Approval(ctx, s.Approval)
	if err != nil {
		return nil, err
	}
	output, err := call.ParseJSON(correction, e.Limits().Depth)
	switch {
	case a.Run == "" || s.Verdict != intent.Approve:
		return nil, refusal.New(intent.CodeBadInput, "correction goes with the approval of an escalated run alone")
	case err != nil || s.Correction != approval.CorrectionDigest(a, output):
		return nil, refusal.New(intent.CodeBadInput, "correction is not the JSON that the statement signs")
	case e.config.CheckCorrection == nil:
		return nil, refusal.New(intent.CodeBadInput, "a correction is checked against the run's spec; give --spec here, or to the server")
	}
	held := jsonv.Own(a.Call)
	return e.config.CheckCorrection(ctx, a.Agent, strings.TrimPrefix(a.Tool, taskPrefix), held.Get("args").Get("input"), output)
}

// escalatedRun returns the record of a request's run. No seal covers the request's row, so who may
// answer, until when, and whether anyone has, are taken from the log.
func escalatedRun(b *batch, req *request) (*ledger.Entry, error) {
	entry, err := ledger.Read(b.Store, req.Record)
	if err != nil {
		return nil, err
	}
	answers, err := b.Store.Records(store.Filter{Type: string(audit.Run), About: req.Record}, 1)
	if err != nil {
		return nil, err
	}
	if entry != nil {
		if err = b.Prove(entry.Record); err != nil && !errors.Is(err, ledger.ErrTampered) {
			return nil, err // The transaction may be lost, so the batch must not go on.
		}
	}
	if entry == nil || err != nil || !slices.Equal(entry.Requires, req.Requires) ||
		!b.Now.Before(entry.Time.Add(escalationLife)) || len(answers) > 0 {
		return nil, refusal.New(intent.CodeConflict, "request %s is not as the log has it; run `bridle audit verify`", req.ID)
	}
	return entry, nil
}

// settleRun returns what ends an escalated run as a person has answered, having done all that could refuse it.
func (e *Engine) settleRun(b *batch, req *request, s approval.Statement, corrected []byte) (func(answer intent.Answer) error, error) {
	entry, err := escalatedRun(b, req)
	if err != nil {
		return nil, err
	}
	run, err := runOf(entry)
	if err != nil {
		return nil, err
	}
	held, _, err := heldCall(b.Store, req)
	if err != nil {
		return nil, err
	}
	run.Status, run.Error, run.Output = intent.RunCompleted, nil, held.Get("args").Get("answer").Literal()
	switch stop := cmp.Or(e.frozenRun(b.Control(), entry.Agent), e.frozenRun(b.Control(), entry.By)); {
	case s.Verdict == intent.Reject:
	case stop != nil:
		return nil, refusal.New(intent.CodeConflict, "%v", stop)
	case corrected != nil:
		output := jsonv.Own(corrected)
		run.Output = e.sealed(output).Literal()
	case held.Get("args").Get("acceptable").Text != "true":
		return nil, refusal.New(intent.CodeConflict, "the run has no answer that fits its schema; give a correction, or reject it")
	}
	return func(answer intent.Answer) error {
		event := webhook.Approved
		if req.Status, req.Answers = intent.Spent, append(req.Answers, answer); s.Verdict == intent.Reject {
			event, req.Status = webhook.Rejected, intent.Rejected
			run.Status, run.Error, run.Output = intent.RunBlocked, &intent.Error{Code: intent.CodeRejected, Message: rejection(req)}, nil
		}
		if err := appendRun(b, audit.Record{Agent: entry.Agent, By: answer.By, About: req.Record, Approvals: []int64{answer.Record}}, run, []byte("null")); err != nil {
			return err
		}
		if err := req.save(b); err != nil {
			return err
		}
		return notify(b, event, req, answer.Record)
	}, nil
}
