package changes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// AnswerChange takes an admin's signed verdict on a change. An approved one is in effect for
// the very next call, in every process.
func (g Governor) AnswerChange(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (none intent.Change, _ error) {
	s, key, err := approval.OpenStepUp(signed)
	if err := cmp.Or(err, approval.CheckReason(s.Reason)); err != nil {
		return none, refusal.BadInput(err)
	}
	if signed.Note != "" {
		return none, refusal.New(intent.CodeBadInput, "note goes with the answer to a request, and not to a change; leave it out")
	}
	if s.Change != id || s.Verdict != verdict || s.Log != g.Log.Keys().Name() {
		return none, refusal.New(intent.CodeBadInput, "statement is about another change, verdict or log")
	}
	return access.Write(ctx, g.Log, identity.AnswerChange, func(b *access.Batch) (intent.Change, error) {
		ch, err := admit(b, s, key)
		if err == nil && ch.InEffect {
			return ch.endRepeat(b), nil
		}
		ch.Status = intent.ChangeRejected
		apply := func() error { return nil }
		if err == nil && verdict == intent.Approve {
			ch.Status = intent.ChangeApproved
			apply, err = g.effectOf(b, &ch)
		}
		if err != nil {
			return none, err
		}
		r := ch.record(audit.ChangeAnswer)
		r.About, r.By, r.Verdict, r.Statement, r.Signature = ch.Record, ch.AnsweredBy, verdict, signed.Statement, signed.Signature
		if ch.AnswerRecord, err = webhook.Announce(b, r); err != nil {
			return none, err
		}
		ch.AnswerHash = b.Last()
		err = cmp.Or(ch.save(b), apply())
		ch, _ = changeOf(b.Control(), id)
		return ch.Change, err
	})
}

// admit checks that the holder of key may give this statement now. A change is answered
// once, so no step-up has an effect twice.
func admit(b *access.Batch, s approval.StepUp, key string) (ch change, err error) {
	c := b.Control()
	ch, ok := changeOf(c, s.Change)
	if s.Verdict == intent.Approve {
		ch = ch.asRepeated(b.Table)
	}
	who, err := b.Who.Signer(c, key)
	ch.AnsweredBy = who.Name
	forgotten := requests.Forgotten(b.View(), s.Issued.Add(time.Millisecond)) // Its time was rounded down.
	switch {
	case !ok:
		return ch, errNoChange
	case err != nil:
		return ch, err
	case !identity.IsAdmin(who):
		return ch, refusal.New(intent.CodeForbidden, "a change is answered by a person with the role admin")
	case ch.Status != intent.ChangePending:
		return ch, refusal.New(intent.CodeConflict, "change %s is already %s", ch.ID, ch.Status)
	case s.Hash != ch.Hash:
		return ch, refusal.New(intent.CodeBadInput, "statement's hash is not that of the proposed content")
	case !s.Fresh(b.Now) && !s.Fresh(b.Clock):
		return ch, refusal.New(intent.CodeBadInput, "statement was not issued in the last 120 seconds; check your clock, and sign again")
	case !s.Issued.After(requests.RevokedAt(c, key)):
		return ch, refusal.New(intent.CodeForbidden, "statement was signed before its key was revoked; sign again")
	case s.Verdict == intent.Reject:
		return ch, nil
	case forgotten != "":
		return ch, refusal.New(intent.CodeConflict, "this signature does not count, so sign again: %s", forgotten)
	case s.Evidence != ch.EvidenceHash:
		return ch, refusal.New(intent.CodeBadInput, "statement's evidence is not the hash of the change's evidence")
	case who.Name == ch.OnBehalfOf:
		return ch, refusal.New(intent.CodeForbidden, "this change was proposed for %s; a different admin must approve it", who.Name)
	case slices.Contains(ch.Makers, who.Name):
		return ch, refusal.New(intent.CodeForbidden,
			"%s proposed this change, or asked for the API key that did; a different admin must approve it", who.Name)
	case ch.InEffect:
		return ch, nil
	}
	return ch, ch.obstacle(c, allChanges(c))
}

// disowned refuses a change whose maker could no longer propose it.
func (ch change) disowned(c ledger.Control) error {
	maker, _ := identity.Named(c, ch.ProposedBy)
	switch named, _ := identity.Named(c, ch.OnBehalfOf); {
	case ch.ServiceKey == "" && !identity.IsAdmin(maker):
		return refusal.New(intent.CodeConflict, "%s, who proposed this change, is no longer an admin; propose it again", ch.ProposedBy)
	case ch.ServiceKey != "" && !identity.HasKey(maker, ch.ServiceKey):
		return refusal.New(intent.CodeConflict, "the key by which %s proposed this change has been revoked; propose it again", ch.ProposedBy)
	case ch.OnBehalfOf != "" && named.Holder != intent.Human:
		return refusal.New(intent.CodeConflict, "%s, for whom this change was proposed, has been revoked; propose it again", ch.OnBehalfOf)
	}
	return nil
}

// effectOf returns what puts an approved change in effect, having done all that could refuse it.
func (g Governor) effectOf(b *access.Batch, ch *change) (func() error, error) {
	proposal, err := ch.proposal(b.Store)
	if err != nil {
		return nil, err
	}
	k, err := g.kindOf(ch.Kind)
	if err != nil {
		return nil, err
	}
	return k.effect(b, ch, []byte(proposal.Content), g.Limits)
}
