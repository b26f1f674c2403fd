package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/identity"
)

const maxReason = 2000

var errStrangeKey = refusal.New(intent.CodeForbidden, "the SSH key that signed is not registered as yours; it is added with `bridle keys add NAME --human --ssh-key FILE.pub`")

func checkReason(reason string) error {
	if len(reason) > maxReason || call.Label(reason) != reason {
		return refusal.New(intent.CodeBadInput, "the reason is longer than %d bytes or holds a secret, and the log would keep it for good", maxReason)
	}
	return nil
}

// Draft returns the statement that answers a request, having checked what it can before anyone signs.
// The engine must be acting for a person.
func (e *Engine) Draft(ctx context.Context, id string, verdict intent.Verdict, reason string, correction jsonv.Value) ([]byte, error) {
	a, err := e.Approval(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(mayAnswer(&request{Approval: a}, e.Caller()), checkReason(reason)); err != nil {
		return nil, err
	}
	s := approval.Statement{Approval: id, Verdict: verdict, Correction: approval.CorrectionDigest(a, correction)}
	if _, err := e.checkCorrection(ctx, s, correction.Literal()); err != nil {
		return nil, err
	}
	return approval.Draft(a, verdict, reason, correction)
}

// Answer takes a person's signed verdict on a request, and returns the request as it then is.
func (e *Engine) Answer(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (a intent.Approval, err error) {
	s, key, err := approval.Open(signed)
	if err == nil {
		err = checkReason(s.Reason)
	}
	switch {
	case err != nil:
		return a, refusal.BadInput(err)
	case s.Approval != id || s.Verdict != verdict || s.Log != e.log.Keys().Name():
		return a, refusal.New(intent.CodeBadInput, "statement is about another request, verdict or log")
	}
	corrected, err := e.checkCorrection(ctx, s, signed.Correction)
	if err != nil {
		return a, err
	}
	err = e.write(ctx, func(b *batch) error {
		req, signer, err := e.admitAnswer(b, s, key)
		if err != nil {
			return err
		}
		apply := func(a intent.Answer) error {
			return applyAnswer(b, req, s, grant{signer, key, s.Digest, s.Expires, a.Record})
		}
		if req.Run != "" {
			if apply, err = e.settleRun(b, req, s, corrected); err != nil {
				return err
			}
		}
		seq, err := b.Append(audit.Record{
			Type: audit.Approval, Agent: req.Agent, Tool: req.Tool, About: req.Record, ApprovalID: id,
			By: signer, Verdict: verdict, Statement: signed.Statement, Signature: signed.Signature,
		}, nil)
		if err == nil {
			err = apply(intent.Answer{By: signer, Verdict: verdict, Reason: s.Reason, Record: seq})
		}
		a = req.Approval
		return err
	})
	return a, err
}

func mayAnswer(req *request, who intent.Identity) error {
	switch {
	case !req.open():
		return refusal.New(intent.CodeConflict, "request %s is already %s", req.ID, req.Status)
	case !approval.Eligible(who, req.Requires):
		return refusal.New(intent.CodeForbidden, "request %s needs %s, and %s holds no such role", req.ID, guard.Approvers(req.Requires), who.Name)
	}
	return nil
}

// admitAnswer checks that the holder of key may give this statement now.
func (e *Engine) admitAnswer(b *batch, s approval.Statement, key string) (_ *request, signer string, _ error) {
	req, err := e.find(b.Store, b.Control(), b.Now, s.Approval)
	if err != nil {
		return nil, "", err
	}
	sealed, salt, err := heldCall(b.Store, req)
	if err != nil {
		return nil, "", err
	}
	who, known := identity.Signing(b.Control(), key)
	_, signers := inForce(b.Control(), req.ID, b.Now)
	switch denied := mayAnswer(req, who); {
	case !known || e.caller != nil && who.Name != e.caller.Name:
		err = errStrangeKey
	case denied != nil:
		err = denied
	case s.Digest != approval.Digest(salt, approval.Subject(sealed)):
		err = refusal.New(intent.CodeBadInput, "statement's digest is not that of the held call")
	case !b.Now.Before(s.Expires):
		err = refusal.New(intent.CodeBadInput, "statement has expired")
	case s.Verdict == intent.Approve && slices.ContainsFunc(signers, func(other intent.Identity) bool { return other.Name == who.Name }):
		err = refusal.New(intent.CodeConflict, "%s has already approved request %s", who.Name, req.ID)
	}
	return req, who.Name, err
}

func applyAnswer(b *batch, req *request, s approval.Statement, g grant) error {
	if req.Expires.Before(g.Expires) {
		g.Expires = req.Expires
	}
	if err := dropGrants(b, func(g grant) bool { return !b.Now.Before(g.Expires) }); err != nil {
		return err
	}
	grants, _ := inForce(b.Control(), req.ID, b.Now)
	event, grants := webhook.Approved, append(grants, g)
	if s.Verdict == intent.Reject {
		event, grants, req.Status = webhook.Rejected, nil, intent.Rejected
	}
	if err := setGrants(b, req.ID, grants); err != nil {
		return err
	}
	if req.open() {
		req.refresh(b.Control(), b.Now)
	}
	req.Answers = append(req.Answers, intent.Answer{By: g.By, Verdict: s.Verdict, Reason: s.Reason, Record: g.Record})
	if err := req.save(b); err != nil {
		return err
	}
	return notify(b, event, req, g.Record)
}

// Restored voids every open request and approval, and counts the requests. After a backup has
// been restored, any of them may already have been spent.
func (e *Engine) Restored(ctx context.Context, reason string) (voided int64, err error) {
	err = e.write(ctx, func(b *batch) (err error) {
		if _, err = b.Append(audit.Record{Type: audit.Restored, Reasons: note(reason), By: e.by()}, nil); err != nil {
			return err
		}
		if voided, err = b.Store.ExpireRequests(b.Now.UnixMicro()); err != nil {
			return err
		}
		if err := b.Set(kindRestored, "", b.Now.Format(time.RFC3339Nano)); err != nil {
			return err
		}
		return cmp.Or(dropInvitations(b), dropGrants(b, func(grant) bool { return true }))
	})
	return voided, err
}
