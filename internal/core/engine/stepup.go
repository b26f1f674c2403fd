package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/budget"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/identity"
)

// AnswerChange takes an admin's signed verdict on a change. An approved one is in effect for
// the very next call, in every process.
func (e *Engine) AnswerChange(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (shown intent.Change, _ error) {
	s, key, err := approval.OpenStepUp(signed)
	if err == nil {
		err = checkReason(s.Reason)
	}
	if err != nil {
		return shown, refusal.BadInput(err)
	}
	if s.Change != id || s.Verdict != verdict || s.Log != e.log.Keys().Name() {
		return shown, refusal.New(intent.CodeBadInput, "statement is about another change, verdict or log")
	}
	err = e.write(ctx, func(b *batch) error {
		ch, err := e.admitStepUp(b, s, key)
		if err != nil {
			return err
		}
		apply := func() error { return nil }
		if ch.Status = intent.ChangeRejected; verdict == intent.Approve {
			ch.Status = intent.ChangeApproved
			if apply, err = e.effectOf(b, &ch); err != nil {
				return err
			}
		}
		r := ch.record(audit.ChangeAnswer)
		r.About, r.By, r.Verdict, r.Statement, r.Signature = ch.Record, ch.AnsweredBy, verdict, signed.Statement, signed.Signature
		if ch.AnswerRecord, err = b.Append(r, nil); err != nil {
			return err
		}
		ch.AnswerHash = b.Last()
		if err := ch.save(b); err != nil {
			return err
		}
		if err := apply(); err != nil {
			return err
		}
		ch, _ = changeOf(b.Control(), id)
		shown = ch.Change
		return nil
	})
	return shown, err
}

// admitStepUp checks that the holder of key may give this statement now. A change is answered
// once, so no step-up is good twice.
func (e *Engine) admitStepUp(b *batch, s approval.StepUp, key string) (ch change, err error) {
	c := b.Control()
	ch, ok := changeOf(c, s.Change)
	who, known := identity.Signing(c, key)
	switch ch.AnsweredBy = who.Name; {
	case !ok:
		return ch, errNoChange
	case !known || e.caller != nil && who.Name != e.caller.Name:
		return ch, errStrangeKey
	case !isAdmin(c, who.Name):
		return ch, refusal.New(intent.CodeForbidden, "a change is answered by a person with the role admin")
	case ch.Status != intent.ChangePending:
		return ch, refusal.New(intent.CodeConflict, "change %s is already %s", ch.ID, ch.Status)
	case s.Hash != ch.Hash:
		return ch, refusal.New(intent.CodeBadInput, "statement's hash is not that of the proposed content")
	case b.Now.Sub(s.Issued) > approval.StepUpLife || s.Issued.Sub(b.Now) > approval.Skew:
		return ch, refusal.New(intent.CodeBadInput, "statement was not issued in the last 120 seconds; check your clock, and sign again")
	case s.Verdict == intent.Reject:
		return ch, nil
	case s.Evidence != ch.EvidenceHash:
		return ch, refusal.New(intent.CodeBadInput, "statement's evidence is not the hash of the change's evidence")
	case slices.Contains(ch.Makers, who.Name):
		return ch, refusal.New(intent.CodeForbidden, "%s proposed this change, or asked for the API key that did; a different admin must approve it", who.Name)
	case !isAdmin(c, ch.ProposedBy):
		return ch, refusal.New(intent.CodeConflict, "%s, who proposed this change, is no longer an admin; propose it again", ch.ProposedBy)
	case ch.Stale:
		return ch, refusal.New(intent.CodeConflict, "%s, or a policy that it works with, has changed since this was proposed; propose it again", ch.Name)
	}
	return ch, ch.conflict(c)
}

// effectOf returns what puts an approved change in effect, having done all that could refuse it.
func (e *Engine) effectOf(b *batch, ch *change) (func() error, error) {
	proposal, err := ch.proposal(b.Store)
	if err != nil {
		return nil, err
	}
	if ch.Kind == intent.Person {
		return e.enrolment(b, ch, proposal.Content)
	}
	return func() error {
		// The new policy may give a budget another window.
		if err := b.budgets.Close(); err != nil {
			return err
		}
		b.budgets = budget.Open(b.Store, b.Now)
		if err := b.Set(kindEffect, slot(ch.Kind, ch.Name), ch.ID); err != nil {
			return err
		}
		// Policies may be cached under an epoch whose commit then fails, so a seq, which is used again, would not do.
		return b.Set(kindEpoch, "", ch.AnswerHash.String())
	}, nil
}

func (e *Engine) enrolment(b *batch, ch *change, content string) (func() error, error) {
	it, err := policyset.Read(ch.Name, strings.NewReader(content), ch.Kind, e.Limits())
	var who intent.Identity
	if err == nil {
		who, err = identity.Check(it.Person.Identity)
	}
	if err == nil {
		who, err = identity.Merge(b.Control(), who)
	}
	if err != nil {
		return nil, refusal.New(intent.CodeConflict, "%v", err)
	}
	if _, taken := identity.Holding(b.Control(), it.Person.KeyHash); taken {
		return nil, refusal.New(intent.CodeConflict, "the API key is already someone's")
	}
	return func() error {
		issued, err := identity.Admit(b.Tx, who, it.Person.KeyHash, ch.Makers)
		if err == nil {
			_, err = b.Append(audit.Record{Type: audit.KeyAdded, Identity: &issued.Identity, KeyID: issued.KeyID, By: ch.AnsweredBy, About: ch.AnswerRecord}, nil)
		}
		return cmp.Or(err, b.Set(kindPerson, ch.Name, ch.ID))
	}, nil
}
