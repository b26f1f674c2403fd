package engine

import (
	"context"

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
		written := pin{Accepted: approval.Hash(tool.Canonical())[:32]}
		return savePins(b, agent, map[string]pin{pinName(agent, source, tool.Get("name").Text): written})
	})
}
