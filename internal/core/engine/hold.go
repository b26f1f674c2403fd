package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/provenance"
)

const (
	// maxPending bounds what one agent can put before people.
	maxPending = 1000
	// requestLife is how long a request can still be looked at after it expires.
	requestLife = 7 * 24 * time.Hour
)

// settleHold releases a held call that people have approved, blocks one that they have
// rejected, and queues any other. Nothing runs later by itself: the agent repeats the call.
func (e *Engine) settleHold(b *batch, r *ruling) error {
	// A session or an approval signed ahead can lift a hold under the same policy, but not its rejection.
	lifted := r.Released() && (r.untrusted != nil || r.mandates != nil)
	if r.RefuseHidden(r.hits); r.Action != intent.Hold && !lifted || r.Observed || e.config.Access == DryRun {
		return nil
	}
	subject := approval.Subject(r.intent())
	fingerprint := approval.Hash(subject)
	row, err := b.Store.LatestRequest(fingerprint)
	if err != nil {
		return err
	}
	req, err := decodeRequest(row, b.Control(), b.Now)
	if err != nil {
		return err
	}
	if req != nil && req.Status == intent.Rejected && b.Now.Before(req.Expires) {
		r.Block(intent.CodeRejected, rejection(req))
		r.ApprovalID = req.ID
		return nil
	}
	if lifted {
		return nil
	}
	inTime := r.callback != nil && req != nil && req.ID == r.callback.ApprovalID && b.Now.Before(req.Expires)
	if inTime && !r.accepts && r.Code == r.callback.Code && slices.Equal(r.Requires, r.callback.Requires) {
		return releaseUnsigned(b, r, req)
	}
	if r.sources, err = e.sources(b, r.judged); err != nil {
		return err
	}
	if req != nil && req.open() {
		if joined, err := join(b, r, req, subject); joined || err != nil {
			return err
		}
	}
	if r.mayAsk() {
		r.Code = intent.CodeAskUser
		return nil
	}
	return queueRequest(b, r, fingerprint)
}

// mayAsk reports whether the host's own user can answer the hold: it names no role and no
// quorum, and a yes would release the call as it is.
func (r *ruling) mayAsk() bool {
	return r.call.Host.Get("asks").Text == "true" && r.bound == nil && !r.Masked() && !r.accepts &&
		slices.Equal(r.Requires, []intent.Requirement{{Quorum: 1}})
}

func rejection(req *request) string {
	reason := "the request was rejected"
	for _, a := range req.Answers {
		if a.Verdict == intent.Reject {
			reason = strings.TrimSuffix("rejected by "+a.By+": "+a.Reason, ": ")
		}
	}
	return reason
}

// join puts a repeat with its open request, under the terms of the policy as it is now,
// and spends the approvals if they meet those. It does not if those terms end the request.
func join(b *batch, r *ruling, req *request, subject []byte) (bool, error) {
	_, salt, err := heldCall(b.Store, req)
	if refusal.Is(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// The row said which request to look at. Whether this call was approved is for the seal to say.
	grants, signers := inForce(b.Control(), req.ID, b.Now)
	if digest := approval.Digest(salt, subject); slices.ContainsFunc(grants, func(g grant) bool { return g.Digest != digest }) {
		return false, nil
	}
	before := req.Approval
	if end := req.Created.Add(r.Expires); end.Before(req.Expires) {
		req.Expires = end
	}
	req.Requires, req.Reasons, req.Sources = r.Requires, r.Reasons, provenance.KeepWarnings(req.Sources, r.sources)
	if r.Risk.Score > req.Risk.Score {
		req.Risk = r.Risk
	}
	if req.refresh(b.Control(), b.Now); req.Status == intent.Expired {
		return false, req.save(b)
	}
	if r.ApprovalID = req.ID; req.Status == intent.Approved {
		var names []string
		for i, g := range grants {
			names, r.record.Approvals = append(names, signers[i].Name), append(r.record.Approvals, g.Record)
		}
		if r.once != nil {
			r.Reasons, r.Rules = nil, nil // They say that the call is refused for want of this approval.
		}
		for _, result := range r.once {
			r.Note(result.Rule, result.Reason)
		}
		r.Approve("approved by " + strings.Join(names, ", "))
		return true, spend(b, req)
	}
	if slices.Equal(before.Requires, req.Requires) && slices.Equal(before.Reasons, req.Reasons) && before.Expires.Equal(req.Expires) &&
		slices.Equal(before.Risk.Factors, req.Risk.Factors) && slices.Equal(before.Sources, req.Sources) {
		return true, nil
	}
	if err := req.save(b); err != nil || slices.Equal(before.Requires, req.Requires) {
		return true, err
	}
	return true, notify(b, webhook.Requested, req, b.Next()) // Other people are needed now.
}

func spend(b *batch, req *request) error {
	req.Status = intent.Spent
	if err := req.save(b); err != nil {
		return err
	}
	return setGrants(b, req.ID, nil)
}

func releaseUnsigned(b *batch, r *ruling, req *request) error {
	seq, err := b.Append(audit.Record{
		Type: audit.Approval, Agent: r.call.Agent, Tool: r.call.Tool, About: r.callback.Record,
		ApprovalID: r.callback.ApprovalID, Verdict: intent.Approve, Unsigned: true,
	}, nil)
	r.Approve("approved by the program's callback, with no signature")
	if r.ApprovalID, r.record.Approvals = r.callback.ApprovalID, []int64{seq}; err != nil || !req.open() {
		return err
	}
	return spend(b, req)
}

// queueRequest comes just before the hold's own record.
func queueRequest(b *batch, r *ruling, fingerprint string) error {
	pending, err := b.Store.CountPending(r.call.Agent, b.Now.UnixMicro())
	if err != nil {
		return err
	}
	if pending >= maxPending {
		r.Block(intent.CodeQueueFull, fmt.Sprintf("the call needs approval, and agent %s already has the limit of %d requests pending", r.call.Agent, maxPending))
		return nil
	}
	r.ApprovalID = newID("ap_")
	return enqueueRequest(b, &request{fingerprint: fingerprint, Approval: intent.Approval{
		ID: r.ApprovalID, Status: intent.Pending, Agent: r.call.Agent, Tool: r.call.Tool, Record: b.Next(),
		Created: b.Now, Expires: b.Now.Add(r.Expires), Reasons: r.Reasons, Requires: r.Requires, Risk: r.Risk, Sources: r.sources,
	}})
}

func enqueueRequest(b *batch, req *request) error {
	if err := b.Store.ForgetRequests(b.Now.Add(-requestLife).UnixMicro()); err != nil {
		return err
	}
	if err := req.save(b); err != nil {
		return err
	}
	return notify(b, webhook.Requested, req, req.Record)
}

func notify(b *batch, event string, req *request, record int64) error {
	return webhook.Queue(b.Store, b.Now, record, event, req.Approval)
}
