package changes

import (
	"context"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A script may propose what is in effect, and then approve the id that it gets. So for repeatLife the sealed table
// keeps who proposed it again, and another admin can approve it once more. That changes nothing, and has no record.
const repeatLife = 7 * 24 * time.Hour

func repeatKey(t *ledger.Table, id string) ledger.Key { return t.Key("repeat", id) }

// repeats returns an intact change with ch's content that is in effect, or that can be approved and came with the same tests.
// It returns the zero Change if there is none.
func (ch change) repeats(v access.View) (intent.Change, error) {
	for _, other := range allChanges(v.Control) {
		if other.Kind != ch.Kind || other.Name != ch.Name || other.Hash != ch.Hash {
			continue
		}
		open := other.Status == intent.ChangePending && !other.Stale && other.disowned(v.Control) == nil
		if other.InEffect || open && other.TestsHash == ch.TestsHash {
			if shown, err := other.shown(v.Store, v.Seal.Log); !refusal.Is(err) {
				return shown, err
			}
		}
	}
	return intent.Change{}, nil
}

// noteRepeat keeps that the draft's makers have proposed a change again, if that is in effect.
func (d draft) noteRepeat(ctx context.Context, same intent.Change) error {
	if !same.InEffect {
		return nil
	}
	return d.Log.Write(ctx, identity.Propose, func(b *access.Batch) error {
		b.Table.Put(repeatKey(b.Table, same.ID), []byte(strings.Join(d.ch.Makers, "\n")), b.Now.Add(repeatLife), nil)
		return nil
	})
}

// asRepeated returns a change that is in effect and was proposed again as if that were pending, and any other as it is.
func (ch change) asRepeated(t *ledger.Table) change {
	if makers, _ := t.Get(repeatKey(t, ch.ID)); makers != nil && ch.InEffect {
		ch.Status, ch.Makers, ch.OnBehalfOf = intent.ChangePending, strings.Split(string(makers), "\n"), ""
	}
	return ch
}

// endRepeat returns the change, which is as it was.
func (ch change) endRepeat(b *access.Batch) intent.Change {
	b.Table.Put(repeatKey(b.Table, ch.ID), nil, time.Time{}, nil)
	ch, _ = changeOf(b.Control(), ch.ID)
	return ch.Change
}
