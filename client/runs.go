package client

import (
	"context"
	"encoding/json"
	"math"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
)

// RunTask has the server run a task of its spec, and waits for the end. Unless the run completes
// it returns an error, and with it the run if there was one: an escalated one has an ApprovalID.
func (c *Client) RunTask(ctx context.Context, task string, input json.RawMessage) (intent.Run, error) {
	return ended(c.remote.StartRun(ctx, task, input))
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
	return intent.Run{}, &intent.Error{Code: intent.CodeUnavailable, Message: "the server's answer is not a run; check the URL"}
}

// Validate checks an answer to a task that was produced elsewhere. One that is not valid is no
// error: see Valid. The input may be nil if no rule reads it.
func (c *Client) Validate(ctx context.Context, task string, input, output json.RawMessage) (intent.Validation, error) {
	return c.remote.Validate(ctx, task, input, output)
}

// Correct is Answer for an escalated run, and completes it with output in place of the model's
// answer. The server checks that as it would the model's, and refuses one that is not valid.
func (c *Client) Correct(ctx context.Context, shown intent.Approval, output json.RawMessage, reason string, signer Signer) (intent.Approval, error) {
	correction, err := call.ParseJSON(output, math.MaxUint16)
	if err != nil {
		return intent.Approval{}, &intent.Error{Code: intent.CodeBadInput, Message: "the correction: " + err.Error()}
	}
	return c.answer(ctx, shown, intent.Approve, reason, correction, signer)
}
