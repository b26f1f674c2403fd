package changes

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// reinstatementKind lets a retired agent have keys again. It brings back no key and no policy.
func reinstatementKind() kind {
	return kind{read: readSubject, place: placeReinstatement, weigh: weighReinstatement, effect: reinstate}
}

func placeReinstatement(ch *change, it *policyset.Item, c ledger.Control) error {
	s := subjectOf(it)
	if s.Kind != Agent {
		return refusal.New(intent.CodeBadInput, "just an agent is reinstated; to bring back a policy or a connector, propose it again")
	} else if !identity.Retired(c, s.Name) {
		return refusal.New(intent.CodeNotFound, "no agent of that name is retired")
	}
	ch.Of, ch.Agent = s.folded(), s.Name
	return nil
}

func weighReinstatement(_ context.Context, d draft) (*intent.Evidence, error) {
	set, err := policyset.New(d.inEffect, d.Limits)
	if err != nil {
		return nil, err
	}
	answer := widen.Answer{Widens: widen.No, Why: "an admin can then issue it a key, but no policy covers it, so its calls will be blocked"}
	if it := set.For(d.ch.Agent); it.Approval != 0 {
		answer = widen.Answer{Widens: widen.Unknown, Why: fmt.Sprintf(
			"an admin can then issue it a key, and it will fall under policy %s (for %s)", it.Name, it.Guard.Agent)}
	}
	ev := &intent.Evidence{Diff: []intent.Edit{{Part: "retired", Old: "true", New: "false"}}}
	d.conclude(ev, answer)
	return ev, nil
}

func reinstate(b *access.Batch, ch *change, _ []byte, _ intent.Limits) (func() error, error) {
	return func() error {
		return cmp.Or(identity.SetRetired(b.Tx, ch.Of.Name, ""), b.Set(kindEffect, ch.Of.slot(), ch.ID))
	}, nil
}
