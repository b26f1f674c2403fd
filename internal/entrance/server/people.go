package server

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/apikey"
)

var statuses = []intent.ApprovalStatus{"", intent.Pending, intent.Approved, intent.Rejected, intent.Spent, intent.Expired}

func listApprovals(x *exchange) (page wire.Approvals, _ error) {
	p := parameters{Values: x.query}
	wanted, after, limit := intent.ApprovalStatus(strings.ToLower(p.Get("status"))), p.number("after", 0), p.limit()
	if !slices.Contains(statuses, wanted) {
		p.fail("status", "pending, approved, rejected, spent or expired")
	}
	if p.err != nil {
		return page, p.err
	}
	for a, err := range x.as.Approvals(x.Context(), wanted, after) {
		if err != nil {
			return page, err
		}
		if len(page.Approvals) == limit {
			page.Next = &page.Approvals[limit-1].Record
			break
		}
		page.Approvals = append(page.Approvals, a)
	}
	return page, nil
}

func getApproval(x *exchange) (intent.Approval, error) {
	if x.Header.Get("Prefer") == "return=minimal" {
		return x.as.Request(x.Context(), x.PathValue("id"))
	}
	return x.as.Approval(x.Context(), x.PathValue("id"))
}

func answer(verdict intent.Verdict) func(*exchange, intent.Signed) (intent.Approval, error) {
	return func(x *exchange, signed intent.Signed) (intent.Approval, error) {
		return x.as.Answer(x.Context(), x.PathValue("id"), verdict, signed)
	}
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

func addKey(x *exchange, who intent.Identity) (apikey.Credential, error) {
	return x.as.AddKey(x.Context(), who)
}

func revoke(x *exchange, in wire.Revocation) (wire.Done, error) {
	return done(x.as.Revoke(x.Context(), x.PathValue("name"), in.KeyID))
}
