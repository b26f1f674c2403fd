package remote

import (
	"context"
	"net/http"
	"net/url"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
)

// StartRun has the server run a task of its spec, and waits for the end.
func (c *Client) StartRun(ctx context.Context, task string, input []byte) (intent.Run, error) {
	body, err := encode(wire.RunRequest{Task: task, Input: input})
	if err != nil {
		return intent.Run{}, err
	}
	run, _, err := exchange[intent.Run](ctx, c, wire.MaxRun, http.MethodPost, "/runs", body)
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
