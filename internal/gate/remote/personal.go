package remote

import (
	"context"
	"time"

	"github.com/bridle/bridle/internal/rules/call"
)

// Erase erases what is stored of a user or a session.
func (c *Client) Erase(ctx context.Context, e call.Erasure) (call.Erased, error) {
	erased, _, err := postWithin[call.Erased](ctx, c, time.Hour, "/audit/erase", e)
	return erased, err
}

// Keeping returns how long calls are kept, and the legal holds.
func (c *Client) Keeping(ctx context.Context) (call.Keeping, error) {
	return get[call.Keeping](ctx, c, "/audit/retention")
}

// PlaceHold starts a legal hold.
func (c *Client) PlaceHold(ctx context.Context, h call.LegalHold) (call.LegalHold, error) {
	return post[call.LegalHold](ctx, c, "/audit/holds", h)
}
