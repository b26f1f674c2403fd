package server

import (
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
)

func inEffect(x *exchange) (wire.Policies, error) {
	all, err := x.as.InEffect(x.Context(), x.query.Get("action"))
	return wire.Policies{Policies: all}, err
}

func propose(x *exchange, p intent.Proposal) (intent.Change, error) {
	return x.as.Propose(x.Context(), p)
}

func getChange(x *exchange) (intent.Change, error) {
	return x.as.Change(x.Context(), x.PathValue("id"))
}

func answerChange(verdict intent.Verdict) func(*exchange, intent.Signed) (intent.Change, error) {
	return func(x *exchange, signed intent.Signed) (intent.Change, error) {
		return x.as.AnswerChange(x.Context(), x.PathValue("id"), verdict, signed)
	}
}

func listChanges(x *exchange) (wire.Changes, error) { return changesOfKind(x, "") }

func changesOfKind(x *exchange, kind intent.ChangeKind) (page wire.Changes, _ error) {
	p := parameters{Values: x.query}
	p.Set("status", strings.ToUpper(p.Get("status")))
	status := p.oneOf("status", string(intent.ChangePending), string(intent.ChangeApproved), string(intent.ChangeRejected))
	after, limit := p.number("after", 0), p.limit()
	if p.err != nil {
		return page, p.err
	}
	for c, err := range x.as.Changes(x.Context(), intent.ChangeStatus(status), after) {
		if err != nil {
			return page, err
		}
		if len(page.Changes) == limit {
			page.Next = &page.Changes[limit-1].Record
			break
		}
		if kind == "" || c.Kind == kind {
			page.Changes = append(page.Changes, c)
		}
	}
	return page, nil
}

// The routes under /policies are those under /changes, for action policies alone.

func policyChange(c intent.Change, err error) (wire.PolicyChange, error) {
	return wire.PolicyChange{PendingID: c.ID, Change: c}, err
}

func proposePolicy(x *exchange, in wire.PolicyProposal) (wire.PolicyChange, error) {
	content, _ := jsonv.Parse(in.Content, x.as.Limits().Depth) // Propose says what is wrong with it.
	if version := content.Get("policyVersion"); version.Kind == jsonv.String && version.Text != x.PathValue("version") {
		return wire.PolicyChange{}, refusal.New(intent.CodeBadInput, "proposedContent's policyVersion is not the version in the path")
	}
	return policyChange(propose(x, intent.Proposal{Kind: intent.ActionPolicy, Name: x.PathValue("name"), Reason: in.Reason, Content: in.Content, Tests: in.Tests}))
}

func listPolicyChanges(x *exchange) (wire.PolicyChanges, error) {
	page, err := changesOfKind(x, intent.ActionPolicy)
	out := wire.PolicyChanges{Next: page.Next}
	for _, c := range page.Changes {
		out.Changes = append(out.Changes, wire.PolicyChange{PendingID: c.ID, Change: c})
	}
	return out, err
}

func answerPolicyChange(verdict intent.Verdict) func(*exchange, intent.Signed) (wire.PolicyChange, error) {
	return func(x *exchange, signed intent.Signed) (wire.PolicyChange, error) {
		return policyChange(answerChange(verdict)(x, signed))
	}
}
