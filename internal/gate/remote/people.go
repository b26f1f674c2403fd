package remote

import (
	"context"
	"fmt"
	"iter"
	"net/url"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/apikey"
)

// Approvals yields the requests with a status, or with "" all, whose record is past after.
func (c *Client) Approvals(ctx context.Context, status intent.ApprovalStatus, after int64) iter.Seq2[intent.Approval, error] {
	return pages(ctx, c, "/approvals?status="+url.QueryEscape(string(status)), after, func(p wire.Approvals) ([]intent.Approval, *int64) { return p.Approvals, p.Next })
}

// Approval returns a request with its call.
func (c *Client) Approval(ctx context.Context, id string) (intent.Approval, error) {
	a, err := get[intent.Approval](ctx, c, "/approvals/"+url.PathEscape(id))
	if err == nil && a.ID != id {
		return intent.Approval{}, fmt.Errorf("server %s answered with another request", c.config.Server)
	}
	return a, err
}

// Answer sends a signed verdict.
func (c *Client) Answer(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Approval, error) {
	return post[intent.Approval](ctx, c, "/approvals/"+url.PathEscape(id)+"/"+url.PathEscape(string(verdict)), signed)
}

// Freeze blocks every later call of the agents that a glob matches.
func (c *Client) Freeze(ctx context.Context, agent, reason string) error {
	return tell(ctx, c, "/agents/"+url.PathEscape(agent)+"/freeze", wire.Note{Reason: reason})
}

// Unfreeze lifts a freeze.
func (c *Client) Unfreeze(ctx context.Context, agent, reason string) error {
	return tell(ctx, c, "/agents/"+url.PathEscape(agent)+"/unfreeze", wire.Note{Reason: reason})
}

// Snapshot returns the state of the server's store.
func (c *Client) Snapshot(ctx context.Context) (intent.Snapshot, error) {
	return get[intent.Snapshot](ctx, c, "/status")
}

// Identities lists who holds keys.
func (c *Client) Identities(ctx context.Context) ([]intent.Identity, error) {
	all, err := get[wire.Identities](ctx, c, "/identities")
	return all.Identities, err
}

// AddKey issues an API key.
func (c *Client) AddKey(ctx context.Context, who intent.Identity) (apikey.Credential, error) {
	return post[apikey.Credential](ctx, c, "/identities", who)
}

// Revoke ends one API key or, with no id, the identity.
func (c *Client) Revoke(ctx context.Context, name, keyID string) error {
	return tell(ctx, c, "/identities/"+url.PathEscape(name)+"/revoke", wire.Revocation{KeyID: keyID})
}
