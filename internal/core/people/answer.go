package people

import (
	"cmp"
	"context"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// Draft returns the statement by which the principal would answer a request, having checked what it can before they sign.
func (p People) Draft(ctx context.Context, id string, verdict intent.Verdict, reason string, correction jsonv.Value) ([]byte, error) {
	a, err := p.Inbox.Approval(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := (&requests.Request{Approval: a}).MayAnswer(p.Log.Who().Identity); err != nil {
		return nil, err
	}
	s := approval.Statement{Approval: id, Verdict: verdict, Correction: approval.CorrectionDigest(a, correction)}
	if _, err := p.Runs.Corrected(ctx, s, correction.Literal(), p.Limits.Depth); err != nil {
		return nil, err
	}
	return approval.Draft(a, verdict, reason, correction)
}

// Answer takes a person's signed verdict on a request, and returns the request as it then is.
func (p People) Answer(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (none intent.Approval, _ error) {
	s, key, err := approval.Open(signed)
	if err := cmp.Or(err, approval.CheckReason(s.Reason), approval.CheckNote(signed.Note)); err != nil {
		return none, refusal.BadInput(err)
	}
	if s.Approval != id || s.Verdict != verdict || s.Log != p.Log.Keys().Name() {
		return none, refusal.New(intent.CodeBadInput, "statement is about another request, verdict or log")
	}
	corrected, err := p.Runs.Corrected(ctx, s, signed.Correction, p.Limits.Depth)
	if err != nil {
		return none, err
	}
	foreseen, _ := p.Inbox.Approval(ctx, id) // Judging is too slow for the lock. Any fault comes up again under that.
	return access.Write(ctx, p.Log, identity.Answer, func(b *access.Batch) (intent.Approval, error) {
		req, signer, err := admit(b.View(), s, key)
		var endRun func(intent.Answer) error
		if err == nil && req.Run != "" {
			endRun, err = p.Runs.Settle(b, req, verdict, corrected)
		}
		if err != nil {
			return none, err
		}
		answer := intent.Answer{By: signer, Verdict: verdict, Reason: s.Reason}
		answer.Record, err = b.Append(audit.Record{
			Type: audit.Approval, Agent: req.Agent, Tool: req.Tool, About: req.Record, ApprovalID: id,
			By: signer, Verdict: verdict, Statement: signed.Statement, Signature: signed.Signature,
		}, requests.StoredNote(signed.Note))
		if err == nil && endRun != nil {
			err = endRun(answer)
		}
		if err == nil {
			err = req.Answer(b, answer, s, key)
		}
		if verdict == intent.Approve || foreseen.Outlook.Kind == requests.Runs {
			req.Outlook = foreseen.Outlook
		}
		return req.Approval, err
	})
}

// admit checks that the holder of key may give this statement now.
func admit(v access.View, s approval.Statement, key string) (_ *requests.Request, signer string, _ error) {
	req, err := requests.Find(v, s.Approval)
	if err != nil {
		return nil, "", err
	}
	held, salt, err := req.Held(v)
	if err != nil {
		return nil, "", err
	}
	who, err := v.Who.Signer(v.Control, key)
	err = cmp.Or(err, req.MayAnswer(who), req.CheckFresh(v, s, key), approval.CheckUnnamed(s.Reason, held))
	switch {
	case err != nil:
	case s.Digest != approval.Digest(salt, approval.Subject(held)):
		err = refusal.New(intent.CodeBadInput, "statement's digest is not that of the held call")
	case !v.Now.Before(s.Expires):
		err = refusal.New(intent.CodeBadInput, "statement has expired")
	case s.Verdict == intent.Approve && v.Doubted(req.Record) != "":
		err = refusal.New(intent.CodeConflict, "%s", v.Doubted(req.Record))
	case s.Verdict == intent.Approve && req.ApprovedBy(v, who.Name):
		err = refusal.New(intent.CodeConflict, "%s has already approved request %s", who.Name, req.ID)
	}
	return req, who.Name, err
}
