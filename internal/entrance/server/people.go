package server

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
)

var statuses = []intent.ApprovalStatus{"", intent.Pending, intent.Approved, intent.Rejected, intent.Spent, intent.Expired}

func listApprovals(x *exchange) (wire.Approvals, error) {
	p := parameters{Values: x.query}
	wanted, after, limit := intent.ApprovalStatus(strings.ToLower(p.Get("status"))), p.number("after", 0), p.limit()
	if !slices.Contains(statuses, wanted) {
		p.fail("status", "pending, approved, rejected, spent or expired")
	}
	if p.err != nil {
		return wire.Approvals{}, p.err
	}
	items, next, err := page(x.as.Approvals(x.Context(), wanted, after), limit,
		func(a intent.Approval) (intent.Approval, int64, bool) { return a, a.Record, true })
	return wire.Approvals{Approvals: items, Next: next}, err
}

func getApproval(x *exchange) (intent.Approval, error) {
	if x.Header.Get("Prefer") == "return=minimal" {
		return x.as.Request(x.Context(), x.PathValue("id"))
	}
	return x.as.Approval(x.Context(), x.PathValue("id"))
}

func answer(verdict intent.Verdict) endpoint {
	return takes(func(x *exchange, signed intent.Signed) (intent.Approval, error) {
		return x.as.Answer(x.Context(), x.PathValue("id"), verdict, signed)
	})
}

func freeze(x *exchange, in wire.Note) (wire.Done, error) {
	return done(x.as.Freeze(x.Context(), x.PathValue("name"), in.Reason))
}

func unfreeze(x *exchange, in wire.Note) (wire.Done, error) {
	return done(x.as.Unfreeze(x.Context(), x.PathValue("name"), in.Reason))
}

func status(x *exchange) (intent.Snapshot, error) { return x.as.Snapshot(x.Context()) }

func listIdentities(x *exchange) (wire.Identities, error) {
	all, err := x.as.Identities(x.Context())
	return wire.Identities{Identities: all}, err
}

func revoke(x *exchange, in wire.Revocation) (wire.Done, error) {
	return done(x.as.Revoke(x.Context(), x.PathValue("name"), in.KeyID))
}

func inEffect(x *exchange) (wire.Policies, error) {
	all, err := x.as.InEffect(x.Context(), x.query.Get("action"))
	return wire.Policies{Policies: all}, err
}

// answerChange is given the form in which its route shows a change.
func answerChange[Out any](verdict intent.Verdict, form func(intent.Change) Out) endpoint {
	return takes(func(x *exchange, signed intent.Signed) (Out, error) {
		change, err := x.as.AnswerChange(x.Context(), x.PathValue("id"), verdict, signed)
		return form(change), err
	})
}

func plain(c intent.Change) intent.Change { return c }

func listChanges(x *exchange) (wire.Changes, error) { return changesOfKind(x, "") }

// changesOfKind lists changes of every kind if kind is empty.
func changesOfKind(x *exchange, kind intent.ChangeKind) (wire.Changes, error) {
	p := parameters{Values: x.query}
	p.Set("status", strings.ToUpper(p.Get("status")))
	status := p.oneOf("status", string(intent.ChangePending), string(intent.ChangeApproved), string(intent.ChangeRejected))
	after, limit := p.number("after", 0), p.limit()
	if p.err != nil {
		return wire.Changes{}, p.err
	}
	items, next, err := page(x.as.Changes(x.Context(), intent.ChangeStatus(status), after), limit,
		func(c intent.Change) (intent.Change, int64, bool) { return c, c.Record, kind == "" || c.Kind == kind })
	return wire.Changes{Changes: items, Next: next}, err
}

// The routes under /policies are those under /changes, for action policies alone.

func proposePolicy(x *exchange, in wire.PolicyProposal) (wire.PolicyChange, error) {
	content, _ := jsonv.Parse(in.Content, x.as.Limits().Depth) // Propose says what is wrong with it.
	if version := content.Get("policyVersion"); version.Kind == jsonv.String && version.Text != x.PathValue("version") {
		return wire.PolicyChange{}, refusal.New(intent.CodeBadInput, "proposedContent's policyVersion is not the version in the path")
	}
	change, err := x.as.Propose(x.Context(), intent.Proposal{
		Kind: intent.ActionPolicy, Name: x.PathValue("name"), Reason: in.Reason, Content: in.Content, Tests: in.Tests, OnBehalfOf: in.OnBehalfOf,
	})
	return wire.AsPolicyChange(change), err
}

func listPolicyChanges(x *exchange) (wire.PolicyChanges, error) {
	all, err := changesOfKind(x, intent.ActionPolicy)
	out := wire.PolicyChanges{Next: all.Next}
	for _, c := range all.Changes {
		out.Changes = append(out.Changes, wire.AsPolicyChange(c))
	}
	return out, err
}
