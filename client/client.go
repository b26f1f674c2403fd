// Package client talks to a Bridle server, for agents and for the people who answer their
// holds. It links no database. To wrap tools, give bridle.Open the same server instead.
//
// A request that the server turns down is an *intent.Error, and a hold or a block from Guard is no
// error. A request that fails is never sent again.
package client

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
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
	return &Client{r, &gate.Gate{Judge: r, Caller: local.NewCaller(nil, c.Server), Wait: c.Wait}}, nil
}

// Guard asks for a decision. With an error it is a block. Run the call only if the decision is
// Released, and for Redact with its Args and Payload. Repeat a held call once it is approved.
// Paths are taken to be this machine's. For files elsewhere, set the intent's Host.
func (c *Client) Guard(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	return c.gate.Guard(ctx, in)
}

// Check answers what Guard would, and waits for nobody. A hold is queued and a block recorded as usual. A
// release is no permit to run, since nothing is spent, charged or recorded for it: call Guard before running.
func (c *Client) Check(ctx context.Context, in intent.Intent) (intent.Decision, error) {
	return c.gate.Check(ctx, in)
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

// RunTask has the server run a task of its spec, and waits for the end. Unless the run completes
// it returns an error, and with it the run if there was one: an escalated one has an ApprovalID.
func (c *Client) RunTask(ctx context.Context, task string, input json.RawMessage) (intent.Run, error) {
	return ended(c.remote.StartRun(ctx, task, input))
}

// RunTaskFor is RunTask on behalf of a user, with whom the run is erased.
func (c *Client) RunTaskFor(ctx context.Context, user, task string, input json.RawMessage) (intent.Run, error) {
	return ended(c.remote.StartRunFor(ctx, user, task, input))
}

// Run returns a run as it now stands, which for an escalated one is as a person has answered it.
// Unless it is completed there is an error too, as from RunTask.
func (c *Client) Run(ctx context.Context, id string) (intent.Run, error) {
	return ended(c.remote.Run(ctx, id))
}

func ended(run intent.Run, err error) (intent.Run, error) {
	switch {
	case err != nil || run.Status == intent.RunCompleted:
		return run, err
	case run.Error != nil:
		return run, run.Error
	}
	return intent.Run{}, refusal.New(intent.CodeUnavailable, "the server's answer is not a run; check the URL")
}

// Validate checks an answer to a task that was produced elsewhere. One that is not valid is no
// error: see Valid. The input may be nil if no rule reads it.
func (c *Client) Validate(ctx context.Context, task string, input, output json.RawMessage) (intent.Validation, error) {
	return c.remote.Validate(ctx, task, input, output)
}
