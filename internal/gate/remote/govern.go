package remote

import (
	"context"
	"fmt"
	"iter"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/permit"
)

// InEffect describes the policies in effect.
func (c *Client) InEffect(ctx context.Context, action string) ([]intent.PolicyInfo, error) {
	all, err := get[wire.Policies](ctx, c, "/policies/in-effect?action="+url.QueryEscape(action))
	return all.Policies, err
}

// Propose asks for a change.
func (c *Client) Propose(ctx context.Context, p intent.Proposal) (intent.Change, error) {
	return post[intent.Change](ctx, c, "/changes", p)
}

// Change returns a change with its content.
func (c *Client) Change(ctx context.Context, id string) (intent.Change, error) {
	change, err := get[intent.Change](ctx, c, "/changes/"+url.PathEscape(id))
	if err == nil && change.ID != id {
		return intent.Change{}, fmt.Errorf("server %s answered with another change", c.config.Server)
	}
	return change, err
}

// Changes yields the changes with a status, or with "" all, whose record is past after.
func (c *Client) Changes(ctx context.Context, status intent.ChangeStatus, after int64) iter.Seq2[intent.Change, error] {
	// Pages are short, since each change comes with its content.
	return pages(ctx, c, "/changes?limit=10&status="+url.QueryEscape(string(status)), after, func(p wire.Changes) ([]intent.Change, *int64) { return p.Changes, p.Next })
}

// AnswerChange sends a signed verdict.
func (c *Client) AnswerChange(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Change, error) {
	return post[intent.Change](ctx, c, "/changes/"+url.PathEscape(id)+"/"+url.PathEscape(string(verdict)), signed)
}

// Receipt returns the evidence for one decision.
func (c *Client) Receipt(ctx context.Context, seq int64) ([]byte, error) {
	return get[jsontext.Value](ctx, c, fmt.Sprint("/audit/receipts/", seq))
}

// Execute has the server decide an action and send it on. If the server's own answer is lost,
// the outcome is unknown.
func (c *Client) Execute(ctx context.Context, e intent.Execution) (intent.Executed, error) {
	result, problem, err := postWithin[intent.Executed](ctx, c, permit.Life+timeout, "/execute", e)
	if err == nil && result.Outcome != intent.Succeeded {
		err = fmt.Errorf("server %s: its answer is not Bridle's", c.config.Server)
	}
	if problem.Result != nil {
		result = *problem.Result
	} else if err != nil && !refusal.Is(err) {
		result.Outcome = intent.Unknown
	}
	return result, err
}

// StartRun has the server run a task of its spec, and waits for the end.
func (c *Client) StartRun(ctx context.Context, task string, input []byte) (intent.Run, error) {
	run, _, err := postWithin[intent.Run](ctx, c, wire.MaxRun, "/runs", wire.RunRequest{Task: task, Input: input})
	return run, err
}

// Run returns a run as it now stands.
func (c *Client) Run(ctx context.Context, id string) (intent.Run, error) {
	return get[intent.Run](ctx, c, "/runs/"+url.PathEscape(id))
}

// Validate has the server check an answer to a task. The input may be nil.
func (c *Client) Validate(ctx context.Context, task string, input, output []byte) (intent.Validation, error) {
	return post[intent.Validation](ctx, c, "/validate", wire.ValidateRequest{Task: task, Input: input, Output: output})
}
