package changes

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// What is here is worked out when it is asked for, and is no part of a change's evidence. A client hashes
// the fields of that which it knows, so a new one would keep earlier clients from approving.

// A Widening is one edit that lets more through, or may.
type Widening = widen.Part

// A Move is an agent that would fall under another guard policy.
type Move struct {
	// Agent is a name, or a glob for those that match it and no narrower one.
	Agent string
	// From and To are policies' names, or empty for none.
	From, To string
}

// versions are what a change would replace and put in effect, either of which may be nil, and what would stay.
type versions struct {
	old, next *policyset.Item
	others    []*policyset.Item
}

// versionsOf returns the zero value unless the change is about a policy and can be approved.
func (g Governor) versionsOf(ctx context.Context, id string) (versions, error) {
	return access.Read(ctx, g.Log, identity.ReadChanges, func(v access.View) (p versions, _ error) {
		ch, _ := changeOf(v.Control, id)
		s := ch.subject()
		if ch.Status != intent.ChangePending || ch.Stale || s.Kind != intent.GuardPolicy && s.Kind != intent.ActionPolicy {
			return p, nil
		}
		inEffect, err := g.Approved(v)
		p.old, p.others = policyset.Without(inEffect, &policyset.Item{Kind: s.Kind, Name: s.Name})
		if err == nil && ch.Kind != intent.Retirement {
			p.next, err = g.load(v.Store, ch)
		}
		return p, err
	})
}

// Widenings returns each edit of a pending change that widens, or may. It can take seconds.
func (g Governor) Widenings(ctx context.Context, id string) ([]Widening, error) {
	p, err := g.versionsOf(ctx, id)
	if err != nil || p.next == nil {
		return nil, err
	}
	old, others := predecessor(p.old, p.next, p.others)
	if old == nil {
		return nil, nil
	}
	limited, cancel := context.WithTimeout(ctx, playTime)
	defer cancel()
	return widen.Parts(old, p.next, others, replay.Player(limited, others), g.Limits), ctx.Err()
}

// Moves says which of some agents, and of those that policies name, a pending change would put under another policy.
func (g Governor) Moves(ctx context.Context, id string, agents []string) (moves []Move, _ error) {
	p, err := g.versionsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	before, err := g.setOf(p.old, p.others)
	after, failed := g.setOf(p.next, p.others)
	if err := cmp.Or(err, failed); err != nil {
		return nil, err
	}
	agents = slices.Clone(agents)
	for _, it := range slices.Concat(before.Guards, after.Guards) {
		agents = append(agents, string(it.Guard.Agent)) // A glob, taken as a name, matches itself and the wider ones.
	}
	slices.Sort(agents)
	for _, agent := range slices.Compact(agents) {
		if m := (Move{agent, nameOfPolicy(before, agent), nameOfPolicy(after, agent)}); m.From != m.To {
			moves = append(moves, m)
		}
	}
	return moves, nil
}

func (g Governor) setOf(it *policyset.Item, others []*policyset.Item) (*policyset.Set, error) {
	if it != nil {
		others = append(slices.Clip(others), it)
	}
	return policyset.New(others, g.Limits)
}

func nameOfPolicy(set *policyset.Set, agent string) string {
	if it := set.For(agent); it.Guard.Agent.Match(agent) {
		return it.Name
	}
	return ""
}
