package engine

import (
	"context"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/ledger"
)

// kindFreeze entries of the control state are named by a glob on agents, in lower case:
// a kill switch that missed for a capital letter would be no kill switch.
const kindFreeze = "freeze"

func frozen(control ledger.Control, agent string) bool {
	for pattern := range control[kindFreeze] {
		if glob.Glob(pattern).Match(strings.ToLower(agent)) {
			return true
		}
	}
	return false
}

// Freeze blocks every later intent of the agents that a glob matches, in every process.
func (e *Engine) Freeze(ctx context.Context, agent, reason string) error {
	return e.setFreeze(ctx, audit.Freeze, agent, reason, "frozen")
}

// Unfreeze lifts the freeze of this name. If there is none it does nothing, unless a wider
// one covers the agent: that is refused, since the agent would stay frozen.
func (e *Engine) Unfreeze(ctx context.Context, agent, reason string) error {
	return e.setFreeze(ctx, audit.Unfreeze, agent, reason, "")
}

func (e *Engine) setFreeze(ctx context.Context, change audit.Type, agent, reason, value string) error {
	if err := call.CheckAgent(agent); err != nil {
		return refusal.BadInput(err)
	}
	name := strings.ToLower(agent)
	return e.write(ctx, func(b *batch) error {
		if value == "" && b.Control()[kindFreeze][name] == "" {
			if frozen(b.Control(), agent) {
				return refusal.New(intent.CodeConflict, "%s is frozen by a glob that matches it; `bridle status` shows which to unfreeze", agent)
			}
			return nil
		}
		if err := b.Set(kindFreeze, name, value); err != nil {
			return err
		}
		_, err := b.Append(audit.Record{Type: change, Agent: agent, Reasons: note(reason), By: e.by()}, nil)
		return err
	})
}

// note fits a person's words for the log, which keeps them for good.
func note(text string) []string {
	if text = strings.TrimSpace(strings.ToValidUTF8(text, "\ufffd")); text == "" {
		return nil
	}
	return []string{textio.Clip(call.Label(text), 2000)}
}
