package people

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// Identities lists who holds keys, with what is known of each key.
func (p People) Identities(ctx context.Context) ([]intent.Identity, error) {
	return access.Read(ctx, p.Log, identity.ReadKeys, func(v access.View) ([]intent.Identity, error) {
		keys, err := describeKeys(v)
		all := identity.All(v.Control)
		for i := range all {
			who := &all[i]
			for _, id := range who.KeyIDs {
				who.Keys = append(who.Keys, keys[id])
			}
			for _, passkey := range who.Passkeys {
				key := keys[passkey.KeyID]
				key.ID, key.Passkey = passkey.KeyID, true
				who.Keys = append(who.Keys, key)
			}
		}
		return all, err
	})
}

// describeKeys adds, to what is sealed about each key, its issue from the log and its last use. It gives them by id.
func describeKeys(v access.View) (map[string]intent.Key, error) {
	keys := identity.APIKeys(v.Control)
	rows, err := v.Store.Records(store.Filter{Type: string(audit.KeyAdded), Newest: true}, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		r, damage := audit.Parse(row.Body)
		key := keys[r.KeyID]
		if damage != nil || !key.Issued.IsZero() { // Keys can still be listed and revoked while the log is damaged.
			continue
		}
		key.Issued = r.Time
		if r.By != "" && !slices.Contains(key.IssuedBy, r.By) {
			key.IssuedBy = append(key.IssuedBy, r.By)
		}
		keys[r.KeyID] = key
	}
	uses, err := v.Store.KeyUses()
	for _, use := range uses {
		key := keys[use.ID]
		key.LastUsed = time.UnixMicro(use.Time).UTC()
		keys[use.ID] = key
	}
	return keys, err
}
