package engine

import (
	"context"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// epochOf changes whenever a policy or a connector takes effect. It is "" until one has.
func epochOf(c ledger.Control) string { return c[kindEpoch][""] }

// loadFiles gathers the policies of an engine that is not governed. A governed one starts with none.
func (e *Engine) loadFiles() error {
	c := e.config
	items := c.Files
	if c.Policy != nil {
		items = []*policyset.Item{{Kind: intent.GuardPolicy, Name: c.Policy.Name, Version: c.Policy.Version, Hash: c.Policy.Digest, Guard: c.Policy}}
		for _, it := range c.Files {
			if it.Kind != intent.GuardPolicy {
				items = append(items, it)
			}
		}
	}
	set, err := policyset.New(items, e.Limits())
	e.policies.Store(set)
	return err
}

// inEffect returns the policies that the sealed control state puts in effect. What is cached is
// the compiling of content that had the sealed hash; which content counts is looked up each time.
func (e *Engine) inEffect(tx *store.Tx, c ledger.Control) (*policyset.Set, error) {
	if cached := e.policies.Load(); !e.config.Governed || cached.Epoch == epochOf(c) {
		return cached, nil
	}
	items, err := e.approved(tx, c)
	if err != nil {
		return nil, err
	}
	set, err := policyset.New(items, e.Limits())
	if err != nil {
		return nil, refusal.New(intent.CodeUnavailable, "%v", err)
	}
	set.Epoch = epochOf(c)
	e.policies.Store(set)
	return set, nil
}

// approved loads what is in effect. If some of that is damaged it returns the rest, with a refusal.
func (e *Engine) approved(tx *store.Tx, c ledger.Control) (items []*policyset.Item, damage error) {
	for _, ch := range effective(c) {
		switch it, err := e.load(tx, ch); {
		case err == nil:
			items = append(items, it)
		case refusal.Is(err):
			damage = err
		default:
			return nil, err
		}
	}
	return items, damage
}

func (e *Engine) load(tx *store.Tx, ch change) (*policyset.Item, error) {
	proposal, err := ch.proposal(tx)
	if err != nil {
		return nil, err
	}
	it, err := policyset.Read(ch.Name, strings.NewReader(proposal.Content), ch.Kind, e.Limits())
	if err != nil {
		return nil, refusal.New(intent.CodeUnavailable, "%s %s is in effect, and does not load in this process: %v", ch.Name, ch.Version, err)
	}
	it.Change, it.Approval, it.Rests = ch.ID, ch.AnswerRecord, ch.hashes()
	return it, nil
}

// InEffect describes the policies that bear on the caller, or on one action if it is named.
func (e *Engine) InEffect(ctx context.Context, action string) (all []intent.PolicyInfo, err error) {
	err = e.view(ctx, func(tx *store.Tx, state *ledger.State, _ time.Time) error {
		set, err := e.inEffect(tx, state.Control)
		if err == nil {
			all = set.Describe(e.scope(), action)
		}
		return err
	})
	return all, err
}

// NoteMismatches records that a checkout differs from what was approved, and has Snapshot say
// so. It must be called before the engine is shared.
func (e *Engine) NoteMismatches(ctx context.Context, mismatches []string) error {
	r := audit.Record{Type: audit.Mismatch}
	for _, text := range mismatches[:min(len(mismatches), 100)] {
		r.Reasons = append(r.Reasons, note(text)...)
	}
	e.mismatches = r.Reasons
	return e.write(ctx, func(b *batch) error {
		_, err := b.Append(r, nil)
		return err
	})
}
