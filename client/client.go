// Package client talks to a Bridle server, for agents and for the people who answer their
// holds. It links no database. To wrap tools, give bridle.Open the same server instead.
//
// A request that the server turns down is an *intent.Error, and a hold or a block from Guard is no
// error. A request that fails is never sent again.
package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
)

// Config says how to reach a server. Server and APIKey are required.
type Config struct {
	Server, APIKey string
	// Wait is how long Guard waits for people to answer a hold.
	Wait time.Duration
	// Transport replaces the default, such as to trust a private certificate authority.
	Transport http.RoundTripper
}

// A Client acts for the holder of one API key, and may do what they may. It is safe for concurrent use.
type Client struct {
	remote *remote.Client
	gate   *gate.Gate
}

// New checks the form of c, and makes no request.
func New(c Config) (*Client, error) {
	r, err := remote.New(remote.Config{Server: c.Server, APIKey: c.APIKey, Transport: c.Transport})
	if err != nil {
		return nil, err
	}
	return &Client{r, &gate.Gate{Judge: r, Caller: local.NewCaller(nil), Wait: c.Wait}}, nil
}

// Guard asks for a decision. With an error it is a block. Run the call only if the decision is
// Released, and for Redact with its Args and Payload. Repeat a held call once it is approved.
// Paths are taken to be this machine's. For files elsewhere, set the intent's Host.
func (c *Client) Guard(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	return c.gate.Guard(ctx, in)
}

// Observe reports what the agent is about to see. After an error, keep a result from the model.
func (c *Client) Observe(ctx context.Context, e intent.Event) (intent.Observation, error) {
	return c.gate.Observe(ctx, e)
}

// Report records how a released call ended.
func (c *Client) Report(ctx context.Context, d intent.Decision, outcome intent.Outcome) error {
	return c.remote.Report(ctx, d.Record, outcome)
}

// Approvals yields the requests with a status, or with "" all, without their calls. It ends after an error.
func (c *Client) Approvals(ctx context.Context, status intent.ApprovalStatus) iter.Seq2[intent.Approval, error] {
	return c.remote.Approvals(ctx, status, 0)
}

// Approval returns a request with its call, to show to a person.
func (c *Client) Approval(ctx context.Context, id string) (intent.Approval, error) {
	return c.remote.Approval(ctx, id)
}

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
// from shown.Call, so show the person that. The agent is told the reason for a rejection.
// Approving an escalated run accepts its last answer as it is.
func (c *Client) Answer(ctx context.Context, shown intent.Approval, verdict intent.Verdict, reason string, signer Signer) (intent.Approval, error) {
	return c.answer(ctx, shown, verdict, reason, jsonv.Value{}, signer)
}

func (c *Client) answer(ctx context.Context, shown intent.Approval, verdict intent.Verdict, reason string, correction jsonv.Value, signer Signer) (intent.Approval, error) {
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

// Freeze blocks every later call of the agents that a glob matches. Any person may.
func (c *Client) Freeze(ctx context.Context, agent, reason string) error {
	return c.remote.Freeze(ctx, agent, reason)
}

// Unfreeze lifts a freeze. An admin may.
func (c *Client) Unfreeze(ctx context.Context, agent, reason string) error {
	return c.remote.Unfreeze(ctx, agent, reason)
}

// Snapshot returns the freezes, the count of decisions and the head of the log.
func (c *Client) Snapshot(ctx context.Context) (intent.Snapshot, error) {
	return c.remote.Snapshot(ctx)
}

// Records yields the records that q selects. It ends after an error.
func (c *Client) Records(ctx context.Context, q audit.Query) iter.Seq2[audit.Record, error] {
	return c.remote.Records(ctx, q)
}

// Export writes the whole log, for audit.Verify.
func (c *Client) Export(ctx context.Context, w io.Writer) error { return c.remote.Export(ctx, w) }
