package client

import (
	"context"
	"iter"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/approval"
)

// InEffect lists the policies in effect, or just those bound to an action if one is named.
func (c *Client) InEffect(ctx context.Context, action string) ([]intent.PolicyInfo, error) {
	return c.remote.InEffect(ctx, action)
}

// Execute has the server decide an action and send it to its connector. It returns an error
// unless the outcome is a success, and with it whatever is known: the decision, which for a
// hold has an ApprovalID, and the outcome.
func (c *Client) Execute(ctx context.Context, e intent.Execution) (intent.Executed, error) {
	return c.remote.Execute(ctx, e)
}

// Receipt returns the evidence for one decision, for audit.VerifyReceipt.
func (c *Client) Receipt(ctx context.Context, record int64) ([]byte, error) {
	return c.remote.Receipt(ctx, record)
}

// Propose asks for a change. An admin may.
func (c *Client) Propose(ctx context.Context, p intent.Proposal) (intent.Change, error) {
	return c.remote.Propose(ctx, p)
}

// Changes yields the changes with a status, or with "" all, oldest first. It ends after an error.
func (c *Client) Changes(ctx context.Context, status intent.ChangeStatus) iter.Seq2[intent.Change, error] {
	return c.remote.Changes(ctx, status, 0)
}

// AnswerChange signs a verdict on a change, and sends it. What is signed is computed from
// shown.Content and shown.Evidence, so show the person those. Approving takes another admin than the one who proposed.
func (c *Client) AnswerChange(ctx context.Context, shown intent.Change, verdict intent.Verdict, reason string, signer Signer) (intent.Change, error) {
	statement, err := approval.DraftStepUp(shown, verdict, reason, time.Now())
	if err != nil {
		return intent.Change{}, err
	}
	signed, err := sign(signer, approval.ChangeNamespace, statement)
	if err != nil {
		return intent.Change{}, err
	}
	return c.remote.AnswerChange(ctx, shown.ID, verdict, signed)
}

// SignAhead approves a call before it is made, with no request to a server. log is the id of
// the log, as in a Snapshot. The agent sends the result in the action policy's artifact signal.
func SignAhead(m intent.Mandate, log string, signer Signer) (intent.Signed, error) {
	statement, err := approval.DraftMandate(m, log, time.Now())
	if err != nil {
		return intent.Signed{}, err
	}
	return sign(signer, approval.MandateNamespace, statement)
}

func sign(signer Signer, namespace string, statement []byte) (intent.Signed, error) {
	signature, err := signer.Sign(namespace, statement)
	return intent.Signed{Statement: string(statement), Signature: signature}, err
}
