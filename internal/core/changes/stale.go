package changes

import (
	"cmp"
	"context"
	"errors"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// obstacle says why nobody could approve a pending change, as far as the control state tells. all is every change.
func (ch change) obstacle(c ledger.Control, all []change) error {
	switch {
	case ch.Status != intent.ChangePending:
		return nil
	case ch.Stale && ch.Kind == intent.Person:
		return refusal.New(intent.CodeConflict,
			"%s has changed since this was proposed, by another change or a revoked key; propose it again", ch.Name)
	case ch.Stale:
		return refusal.New(intent.CodeConflict,
			"%s, or a policy that it works with, has changed since this was proposed; propose it again", ch.Name)
	}
	return cmp.Or(ch.disowned(c), ch.conflict(all))
}

// whyStale is obstacle, and also what the change's content would run into. It returns "" if there is nothing.
func (g Governor) whyStale(v access.View, ch change, content []byte) string {
	if ch.Status != intent.ChangePending {
		return ""
	}
	err := ch.obstacle(v.Control, allChanges(v.Control))
	if k, _ := g.kindOf(ch.Kind); err == nil && k.fits != nil {
		err = k.fits(v, content, g.Limits)
	}
	if refused, ok := errors.AsType[*intent.Error](err); ok {
		return refused.Message
	}
	return ""
}

// ChangeAndCause is Change, and says why it is Stale if it is.
func (g Governor) ChangeAndCause(ctx context.Context, id string) (_ intent.Change, whyStale string, _ error) {
	shown, err := access.Read(ctx, g.Log, identity.ReadChanges, func(v access.View) (intent.Change, error) {
		ch, ok := changeOf(v.Control, id)
		if !ok {
			return intent.Change{}, errNoChange
		}
		shown, err := ch.shown(v.Store, v.Seal.Log)
		whyStale = g.whyStale(v, ch, shown.Content)
		shown.Stale = whyStale != ""
		return shown, err
	})
	return shown, whyStale, err
}
