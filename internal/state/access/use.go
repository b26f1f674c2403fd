package access

import (
	"context"
	"time"

	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// useEvery is how often one process writes down that one key is in use.
const useEvery = 10 * time.Minute

// NoteUse has the use of the principal's key written down, if that is due. It does not wait for the write, whose loss costs nothing else.
func (l Log) NoteUse(ctx context.Context) {
	id, now := l.who.KeyID(), l.Now()
	if last, ok := l.noted.Load(id); ok && now.Sub(last.(time.Time)).Abs() < useEvery {
		return
	}
	l.noted.Store(id, now)
	Submit(context.WithoutCancel(ctx), l, identity.Enter, func(b *Batch) (none struct{}, _ error) {
		if b.Store.Full() {
			return none, nil
		}
		return none, b.Store.SetKeyUse(store.KeyUse{ID: id, Time: b.Clock.UnixMicro()})
	})
}
