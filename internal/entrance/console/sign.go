package console

import (
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
)

// Answering takes two requests: one for the statement, and one that brings it back signed.
// The engine checks the second as it would one from the command line.

// A choice is what a person has put in a form.
type choice struct {
	Verdict intent.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitzero"`
	Note    string         `json:"note,omitzero"`
	// Correction is JSON as it was typed, so that no browser rounds its numbers.
	Correction *string `json:"correction,omitzero"`
	// Seen, if not empty, stands for a request's card as the person saw it.
	Seen string `json:"seen,omitzero"`
}

type draft struct {
	Statement string `json:"statement"`
	// Allow lists the credentials that may sign it. With none, any may.
	Allow []string `json:"allow"`
}

type signedDraft struct {
	choice
	Statement string            `json:"statement"`
	Assertion passkey.Assertion `json:"assertion"`
}

func credentials(who intent.Identity) (ids []string) {
	for _, k := range who.Passkeys {
		ids = append(ids, k.CredentialID)
	}
	return ids
}

func (c choice) check(limits intent.Limits) (correction jsonv.Value, err error) {
	switch {
	case c.Verdict != intent.Approve && c.Verdict != intent.Reject:
		return correction, refusal.New(intent.CodeBadInput, "the verdict must be approve or reject")
	case c.Verdict == intent.Reject && strings.TrimSpace(c.Reason) == "":
		return correction, refusal.New(intent.CodeBadInput, "give a reason for rejecting it")
	case approval.CheckNote(c.Note) != nil:
		return correction, approval.CheckNote(c.Note)
	case c.Correction == nil:
		return correction, nil
	}
	if correction, err = call.ParseJSON([]byte(*c.Correction), limits.Depth); err != nil {
		return correction, refusal.New(intent.CodeBadInput, "the correction is not JSON: %v", err)
	}
	return correction, nil
}

func (s signedDraft) by(x *exchange) (intent.Signed, error) {
	correction, err := s.check(x.as.Limits())
	if err != nil {
		return intent.Signed{}, err
	}
	_, signature, err := s.Assertion.By(x.as.Who().Passkeys)
	if err != nil {
		return intent.Signed{}, refusal.New(intent.CodeForbidden, "that passkey is not yours")
	}
	return intent.Signed{Statement: s.Statement, Signature: signature, Correction: correction.Literal(), Note: s.Note}, nil
}

// checkSeen refuses the approval of a request that has changed since its card was drawn.
func (c choice) checkSeen(x *exchange) error {
	if c.Seen == "" || c.Verdict != intent.Approve {
		return nil
	}
	d, err := x.as.Dossier(x.Context(), x.PathValue("id"))
	if refusal.Code(err) == intent.CodeNotFound {
		return errGone
	} else if err == nil && seenOf(d) != c.Seen {
		return refusal.New(intent.CodeConflict, "the request changed just now, so it was not approved; read it again")
	}
	return err
}

func draftAnswer(x *exchange, in choice) (draft, error) {
	correction, err := in.check(x.as.Limits())
	if err == nil {
		err = in.checkSeen(x)
	}
	if err != nil {
		return draft{}, err
	}
	statement, err := x.as.Draft(x.Context(), x.PathValue("id"), in.Verdict, in.Reason, correction)
	return draft{string(statement), credentials(x.as.Who().Identity)}, err
}

func answer(x *exchange, in signedDraft) (wire.Done, error) {
	signed, err := in.by(x)
	if err == nil {
		err = in.checkSeen(x)
	}
	if err == nil {
		_, err = x.as.Answer(x.Context(), x.PathValue("id"), in.Verdict, signed)
	}
	return wire.Done{OK: true}, err
}

// needs refuses someone who lacks a permission, before anything that they sent is read.
func needs(need identity.Permission, serve handler) handler {
	return person(func(x *exchange) error {
		if err := x.as.Authorize(x.Context(), need); err != nil {
			return err
		}
		return serve(x)
	})
}

func draftStepUp(x *exchange, in choice) (draft, error) {
	if _, err := in.check(x.as.Limits()); err != nil {
		return draft{}, err
	}
	c, err := x.as.Change(x.Context(), x.PathValue("id"))
	if err != nil {
		return draft{}, err
	}
	statement, err := approval.DraftStepUp(c, in.Verdict, in.Reason, time.Now())
	return draft{string(statement), credentials(x.as.Who().Identity)}, err
}

func answerChange(x *exchange, in signedDraft) (wire.Done, error) {
	signed, err := in.by(x)
	if err == nil {
		_, err = x.as.AnswerChange(x.Context(), x.PathValue("id"), in.Verdict, signed)
	}
	return wire.Done{OK: true}, err
}
