package client

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Signer signs for a person, in OpenSSH's armored format, as `ssh-keygen -Y sign -n namespace` does.
type Signer interface {
	Sign(namespace string, message []byte) (signature string, err error)
}

// SSHKey returns a Signer for a private key's file, or for the .pub file of a key in ssh-agent.
// passphrase, which may be nil, is asked if the key has one and ssh-agent does not hold it.
func SSHKey(path string, passphrase func() ([]byte, error)) Signer {
	return sshsig.Key{Path: path, Passphrase: passphrase}
}

// Answer signs a verdict on a request from Approval, and sends it. What is signed is computed
// from shown.Call, so show the person that. The reason is signed and kept for good, and the model
// is shown that of a rejection, so leave personal data out of it.
// Approving an escalated run accepts its last answer as it is.
func (c *Client) Answer(ctx context.Context, shown intent.Approval, verdict intent.Verdict, reason string,
	signer Signer) (intent.Approval, error) {
	return c.answer(ctx, shown, verdict, reason, jsonv.Value{}, signer)
}

func (c *Client) answer(ctx context.Context, shown intent.Approval, verdict intent.Verdict, reason string,
	correction jsonv.Value, signer Signer) (intent.Approval, error) {
	statement, err := approval.Draft(shown, verdict, reason, correction)
	if err != nil {
		return intent.Approval{}, err
	}
	signed, err := sign(signer, approval.Namespace, statement)
	if err != nil {
		return intent.Approval{}, err
	}
	signed.Correction = correction.Literal()
	return c.remote.Answer(ctx, shown.ID, verdict, signed)
}

// Correct is Answer for an escalated run, and completes it with output in place of the model's
// answer. The server checks that as it would the model's, and refuses one that is not valid.
func (c *Client) Correct(ctx context.Context, shown intent.Approval, output json.RawMessage, reason string,
	signer Signer) (intent.Approval, error) {
	correction, err := call.ParseJSON(output, math.MaxUint16)
	if err != nil {
		return intent.Approval{}, refusal.New(intent.CodeBadInput, "the correction: %v", err)
	}
	return c.answer(ctx, shown, intent.Approve, reason, correction, signer)
}

// AnswerChange signs a verdict on a change, and sends it. What is signed is computed from
// shown.Content and shown.Evidence, so show the person those. Approving takes another admin than the one who proposed.
func (c *Client) AnswerChange(ctx context.Context, shown intent.Change, verdict intent.Verdict, reason string,
	signer Signer) (intent.Change, error) {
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
