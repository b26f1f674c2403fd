package changes

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// readProposal refuses at once what could never be approved.
func (g Governor) readProposal(p intent.Proposal) (kind, *policyset.Item, error) {
	if p.Kind == "" || call.Notes(p.Reason) == nil || len(p.Content) == 0 {
		return kind{}, nil, refusal.New(intent.CodeBadInput, "kind, reason and proposedContent are all required")
	}
	k, err := g.kindOf(p.Kind)
	if err != nil {
		return k, nil, err
	}
	it, err := k.read(p.Kind, p.Content, g.Limits)
	if err := cmp.Or(err, approval.CheckKept(p.Reason)); err != nil {
		return k, nil, refusal.BadInput(err)
	}
	if policyset.HoldsSecret(it.Content) {
		return k, nil, refusal.New(intent.CodeBadInput,
			"proposedContent holds what looks like a secret, and the log would keep it for good; `bridle scan` shows where")
	}
	if p.Name != "" && p.Name != it.Name {
		return k, nil, refusal.New(intent.CodeBadInput, "name is not that of the content, which is %s", it.Name)
	}
	// What takes effect is read from the canonical form, so that is what must load.
	if it, err = k.read(it.Kind, it.Content, g.Limits); err != nil {
		return k, nil, refusal.BadInput(err)
	}
	return k, it, nil
}

// Propose records a change with its evidence. It takes effect once another admin has signed both.
// If the same is pending or in effect, it returns that change and records nothing.
func (g Governor) Propose(ctx context.Context, p intent.Proposal) (none intent.Change, _ error) {
	k, it, err := g.readProposal(p)
	if err != nil {
		return none, err
	}
	d := draft{Governor: g, item: it, ch: change{Change: intent.Change{
		ID: requests.NewID("ch_"), Kind: it.Kind, Name: it.Name, Version: it.Version, Hash: it.Hash,
		Status: intent.ChangePending, OnBehalfOf: p.OnBehalfOf,
	}}}
	if len(p.Tests) > 0 && string(p.Tests) != "null" {
		if it.Guard == nil && it.Action == nil {
			return none, refusal.New(intent.CodeBadInput, "tests are for a guard policy or an action policy")
		}
		d.tests, d.ch.TestsHash = p.Tests, approval.Hash(p.Tests)
	}
	same, err := access.Read(ctx, g.Log, identity.Propose, func(v access.View) (intent.Change, error) { return d.examine(v, k) })
	if err != nil {
		return none, err
	} else if same.ID != "" {
		return same, d.noteRepeat(ctx, same)
	}
	var found *intent.Evidence
	if k.weigh != nil {
		if found, err = k.weigh(ctx, d); err != nil {
			return none, err
		}
	}
	evidence, hash, err := approval.EncodeEvidence(found)
	d.ch.EvidenceHash = hash
	if err != nil {
		return none, err
	} else if len(evidence) > maxEvidence {
		return none, refusal.New(intent.CodeTooLarge,
			"the evidence is longer than the limit of %d bytes; propose the change in smaller steps", maxEvidence)
	}
	return access.Write(ctx, g.Log, identity.Propose, func(b *access.Batch) (intent.Change, error) { return d.submit(b, p.Reason, evidence) })
}

// examine notes who makes the draft and what it rests on. It returns any change that it would repeat.
func (d *draft) examine(v access.View, k kind) (same intent.Change, err error) {
	if err := d.ch.attribute(v, k); err != nil {
		return same, err
	}
	if same, err = d.ch.repeats(v); err != nil || same.ID != "" {
		return same, err
	}
	if k.place != nil {
		if err := k.place(&d.ch, d.item, v.Control); err != nil {
			return same, err
		}
	}
	d.state, d.ch.Base, d.ch.Beside = v.State, d.ch.current(v.Control), d.ch.beside(effective(v.Control))
	if k.weigh != nil {
		d.inEffect, d.damage = d.Approved(v)
	}
	if d.damage != nil && !refusal.Is(d.damage) { // A new version is the way to replace a damaged one.
		return same, d.damage
	}
	return same, d.ch.conflict(allChanges(v.Control))
}

// attribute notes who is behind ch. A service must name a person whom the store knows, since a misspelt name would bar nobody.
func (ch *change) attribute(v access.View, k kind) error {
	ch.ProposedBy, ch.Makers = v.Who.Name, v.Who.Makers(v.Control)
	if v.Who.Holder == intent.Service {
		ch.ServiceKey = v.Who.KeyID()
	}
	switch named, _ := identity.Named(v.Control, ch.OnBehalfOf); {
	case ch.ServiceKey != "" && !k.byService:
		return refusal.New(intent.CodeForbidden, "a change of kind %s must be proposed by an admin, and not by a service", ch.Kind)
	case ch.ServiceKey != "" && ch.OnBehalfOf == "":
		return refusal.New(intent.CodeBadInput,
			"a service must name the person behind its proposal in onBehalfOf, as `bridle policy propose --for NAME` does")
	case ch.OnBehalfOf == "":
	case named.Holder != intent.Human:
		return refusal.New(intent.CodeBadInput, "onBehalfOf must be a person's name, exactly as `bridle keys list` has it")
	case !slices.Contains(ch.Makers, named.Name):
		ch.Makers = append(ch.Makers, named.Name)
	}
	return nil
}

// submit records the draft, unless the store has moved on since it was examined.
func (d draft) submit(b *access.Batch, reason string, evidence []byte) (none intent.Change, err error) {
	ch := d.ch
	if same, err := ch.repeats(b.View()); err != nil || same.ID != "" {
		return same, err
	}
	if err := ch.conflict(allChanges(b.Control())); err != nil {
		return none, err
	}
	if ch.outdated(b.Control(), effective(b.Control())) {
		return none, refusal.New(intent.CodeConflict, "another change took effect while this one was being examined; propose it again")
	}
	ch.Proposed = b.Now
	r := ch.record(audit.Proposal)
	r.By, r.KeyID, r.OnBehalfOf = b.Who.Name, b.Who.KeyID(), ch.OnBehalfOf
	r.Reasons, r.Content, r.Evidence = call.Notes(reason), string(d.item.Content), string(evidence)
	if ch.Record, err = webhook.Announce(b, r); err != nil {
		return none, err
	}
	ch.ProposalHash = b.Last()
	if err := ch.save(b); err != nil {
		return none, err
	}
	return ch.shown(b.Store, d.Log.Keys().Name())
}

func (ch change) record(t audit.Type) audit.Record {
	return audit.Record{Type: t, Change: ch.ID, Kind: ch.Kind, Name: ch.Name, Version: ch.Version, Hash: ch.Hash}
}

// conflict says why ch cannot stand beside what has been approved.
func (ch change) conflict(all []change) error {
	for _, other := range all {
		switch {
		case other.Status != intent.ChangeApproved || other.Kind != ch.Kind:
		case other.Name == ch.Name && other.Version == ch.Version && other.Hash != ch.Hash:
			return refusal.New(intent.CodeConflict,
				"%s %s was approved with other content, which never changes; give this a new version", ch.Name, ch.Version)
		case other.Name != ch.Name && other.InEffect && ch.Kind == intent.GuardPolicy &&
			policyset.Tie(glob.Glob(ch.Agent), glob.Glob(other.Agent)):
			return refusal.New(intent.CodeConflict,
				"guard policy %s could cover the same agent, and neither is more specific; use its name to replace it", other.Name)
		}
	}
	return nil
}
