package engine

import (
	"context"
	"fmt"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// PinAsWritten pins an agent's one tool as the first release did.
func (e Engine) PinAsWritten(ctx context.Context, agent, source string, tool jsonv.Value) error {
	return e.log.Write(ctx, identity.Act, func(b *access.Batch) error {
		if _, err := b.Append(audit.Record{Type: audit.ToolsPinned, Agent: agent}, nil); err != nil {
			return err
		}
		text := fmt.Sprintf(`{%q:{"accepted":%q}}`, pinName(agent, source, tool.Get("name").Text), approval.Hash(tool.Canonical())[:32])
		return b.Set(kindPins, agent, text)
	})
}
