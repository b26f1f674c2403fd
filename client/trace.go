package client

import (
	"context"

	"github.com/bridle/bridle/internal/base/telemetry"
)

// WithTraceparent returns a context whose requests to a server carry a W3C traceparent, so that the span of
// each decision joins that trace. It serves a bridle.Harness on a server too. A malformed value is ignored.
func WithTraceparent(ctx context.Context, traceparent string) context.Context {
	return telemetry.WithParent(ctx, traceparent)
}
