package engine

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/bridle/bridle/internal/core/outside"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A consultation asks outside detectors about one call or event, and keeps their answers for judging it again.
type consultation struct {
	answers map[string][]guard.Span
	// closed says that the store may be locked by now, so that a question which is new has no answer.
	closed bool
}

func (c *consultation) asker(ctx context.Context) guard.Asker {
	return func(d *guard.Detector, text string) ([]guard.Span, bool) {
		question := fmt.Sprint(d.Name, *d.Service, text)
		if spans, asked := c.answers[question]; asked || c.closed {
			return spans, asked
		}
		spans, err := outside.Ask(ctx, d, text)
		if err != nil {
			slog.WarnContext(ctx, "an outside detector gave no answer", "detector", d.Name, "error", err)
			return nil, false
		}
		if c.answers == nil {
			c.answers = map[string][]guard.Span{}
		}
		c.answers[question] = spans
		return spans, true
	}
}
