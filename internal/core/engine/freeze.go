package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// kindFreeze entries of the control state are named by a glob on agents, in lower case:
// a kill switch that missed for a capital letter would be no kill switch.
const kindFreeze = "freeze"

// Freezes lists the globs that are frozen, in order.
func Freezes(control ledger.Control) []string {
	return append([]string{}, slices.Sorted(maps.Keys(control[kindFreeze]))...)
}

// Frozen reports whether one of them matches an agent.
func Frozen(control ledger.Control, agent string) bool {
	for pattern := range control[kindFreeze] {
		if glob.Glob(pattern).Match(strings.ToLower(agent)) {
			return true
		}
	}
	return false
}

// Freeze blocks every later intent of the agents that a glob matches, in every process.
// No reason can make it fail, so a secret or a card number in that is masked, and not refused.
func (e Engine) Freeze(ctx context.Context, agent, reason string) error {
	return e.setFreeze(ctx, identity.Freeze, audit.Freeze, agent, reason, "frozen")
}

// Unfreeze lifts the freeze of this name. If there is none it does nothing, unless a wider
// one covers the agent: that is refused, since the agent would stay frozen.
func (e Engine) Unfreeze(ctx context.Context, agent, reason string) error {
	if err := approval.CheckKept(reason); err != nil {
		return err
	}
	return e.setFreeze(ctx, identity.Unfreeze, audit.Unfreeze, agent, reason, "")
}

func (e Engine) setFreeze(ctx context.Context, need identity.Permission, change audit.Type, agent, reason, value string) error {
	if err := call.CheckAgent(agent); err != nil {
		return refusal.BadInput(err)
	}
	name := strings.ToLower(agent)
	return e.log.Write(ctx, need, func(b *access.Batch) error {
		if value == "" && b.Control()[kindFreeze][name] == "" {
			if Frozen(b.Control(), agent) {
				return refusal.New(intent.CodeConflict, "%s is frozen by a glob that matches it; `bridle status` shows which to unfreeze", agent)
			}
			return nil
		}
		if err := b.Set(kindFreeze, name, value); err != nil {
			return err
		}
		_, err := webhook.Announce(b, audit.Record{Type: change, Agent: agent, Reasons: call.Notes(reason), By: b.Who.Name})
		return err
	})
}
