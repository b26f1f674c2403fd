package changes

import (
	"context"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
)

// policyKind is for guard policies, action policies and connectors.
func policyKind() kind {
	return kind{read: readDocument, place: placePolicy, weigh: weighPolicy, effect: enactPolicy, byService: true}
}

func placePolicy(ch *change, it *policyset.Item, _ ledger.Control) error {
	ch.Binds = it.Binds()
	if it.Guard != nil {
		ch.Agent = string(it.Guard.Agent)
	}
	return nil
}

func enactPolicy(b *access.Batch, ch *change, _ []byte, _ intent.Limits) (func() error, error) {
	return func() error { return ch.occupy(b, ch.subject()) }, nil
}

// nothing is the content of what is not in effect, for a diff.
const nothing = "{}"

// weighPolicy returns nil for a connector.
func weighPolicy(ctx context.Context, d draft) (_ *intent.Evidence, err error) {
	old, others := policyset.Without(d.inEffect, d.item)
	ev := new(intent.Evidence)
	if d.tests != nil {
		if ev.Tests, err = d.runTests(ctx, d.tests, d.item, others); err != nil {
			return nil, err
		}
	}
	if d.item.Connector != nil {
		return nil, nil
	}
	answer := widening(ctx, old, d.item, others)
	if old != nil {
		ev.Diff = policydiff.Edits(old.Content, d.item.Content)
	} else if base, _ := changeOf(d.state.Control, d.ch.Base); base.Kind == intent.Retirement {
		ev.Diff = append([]intent.Edit{{Part: "retired by " + base.ID, Old: "true", New: "false"}},
			policydiff.Edits([]byte(nothing), d.item.Content)...)
	}
	d.conclude(ev, answer)
	return ev, d.replayLatest(ctx, ev, replay.Config{Old: old, New: d.item, Others: others, Limits: d.Limits}, d.state.Seal.Size)
}

// widening compares a new guard policy for one agent with the policy that covers that agent now.
func widening(ctx context.Context, old, next *policyset.Item, others []*policyset.Item) widen.Answer {
	ctx, cancel := context.WithTimeout(ctx, playTime)
	defer cancel()
	old, others = predecessor(old, next, others)
	return widen.Compare(old, next, others, replay.Player(ctx, others))
}

// predecessor returns what next is to be compared with, and beside what.
func predecessor(old, next *policyset.Item, others []*policyset.Item) (*policyset.Item, []*policyset.Item) {
	if old == nil && next.Guard != nil && next.Guard.Agent.Literal() {
		if set, err := policyset.New(others, next.Guard.Limits); err == nil && set.For(string(next.Guard.Agent)).Approval != 0 {
			old = set.For(string(next.Guard.Agent))
			others = slices.DeleteFunc(slices.Clone(others), func(it *policyset.Item) bool { return it.Guard != nil })
		}
	}
	return old, others
}
