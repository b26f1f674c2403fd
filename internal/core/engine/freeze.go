package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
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

// kindFreeze entries of the control state are named by a pattern of agents, in lower case:
// a kill switch that missed for a capital letter would be no kill switch.
const kindFreeze = "freeze"

// Freezes lists the globs that are frozen, in order.
func Freezes(control ledger.Control) []string {
	return append([]string{}, slices.Sorted(maps.Keys(control[kindFreeze]))...)
}

// Frozen reports whether one of them matches an agent.
func Frozen(control ledger.Control, agent string) bool {
	for pattern := range control[kindFreeze] {
		if Stops(pattern, agent) {
			return true
		}
	}
	return false
}

// Parts returns the globs that a freeze's pattern lists, with commas between them.
func Parts(pattern string) (parts []string) {
	for part := range strings.SplitSeq(pattern, ",") {
		if part := strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Stops reports whether a freeze's pattern covers an agent. The whole counts beside its Parts, since a name may have a comma.
func Stops(pattern, agent string) bool {
	return slices.ContainsFunc(append(Parts(pattern), pattern), func(part string) bool {
		return glob.Glob(strings.ToLower(part)).Match(strings.ToLower(agent))
	})
}

// Reach returns those of some agents that a freeze's pattern stops, and those of its Parts that stop none of them.
func Reach(pattern string, agents []string) (stopped, idle []string) {
	stopped = slices.DeleteFunc(slices.Clone(agents), func(agent string) bool { return !Stops(pattern, agent) })
	return stopped, slices.DeleteFunc(Parts(pattern), func(part string) bool {
		meant := func(agent string) bool { return Stops(part, agent) || strings.EqualFold(pattern, agent) }
		return part == "*" || slices.ContainsFunc(stopped, meant)
	})
}

// Freeze blocks every later intent of the agents that a pattern Stops, in every process. It need match none yet.
// No reason can make it fail, so a secret or a card number in that is masked, and not refused.
func (e Engine) Freeze(ctx context.Context, agent, reason string) error {
	return e.setFreeze(ctx, identity.Freeze, audit.Freeze, agent, reason, "frozen")
}

// Unfreeze lifts the freeze of this name. If there is none it does nothing, unless another
// covers an agent that it names: that is refused, since the agent would stay frozen.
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
			return checkThawed(b.Control(), agent)
		}
		if err := b.Set(kindFreeze, name, value); err != nil {
			return err
		}
		_, err := webhook.Announce(b, audit.Record{Type: change, Agent: agent, Reasons: call.Notes(reason), By: b.Who.Name})
		return err
	})
}

func checkThawed(control ledger.Control, pattern string) error {
	var others []string
	for _, other := range Freezes(control) {
		if slices.ContainsFunc(append(Parts(pattern), pattern), func(agent string) bool { return Stops(other, agent) }) {
			others = append(others, strconv.Quote(other))
		}
	}
	if others == nil {
		return nil
	}
	return refusal.New(intent.CodeConflict,
		"%s is frozen by a glob or a list, or under other names; unfreeze %s, as written", pattern, strings.Join(others, " and "))
}
