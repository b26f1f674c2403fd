package requests

import (
	"cmp"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
)

// RevokeAgent ends an agent's open requests, with their approvals and the notices that are yet to ask for any.
func RevokeAgent(b *access.Batch, agent string) error {
	ended, err := b.Store.ExpireRequestsOf(agent, b.Now.UnixMicro())
	for _, id := range ended {
		err = cmp.Or(err, setGrants(b, id, nil))
	}
	if err != nil {
		return err
	}
	return webhook.DropAsking(b.Store, agent)
}

// RevokeSigner ends the force of all that a person has signed with one passkey or, with no id, with any key.
// None of it counts again if the key is added back, under whatever name.
func RevokeSigner(b *access.Batch, who intent.Identity, keyID string) (err error) {
	whole, signs := keyID == "", false
	if whole {
		err, signs = Revoke(b, who), len(who.SSHKeys) > 0
	}
	for _, k := range who.Passkeys {
		if name := passkey.Name(k); whole || k.KeyID == keyID {
			signs = true
			err = cmp.Or(err,
				b.Set(kindRevoked, name, b.Now.Format(time.RFC3339Nano)), dropGrants(b, func(g grant) bool { return g.Key == name }))
		}
	}
	if err != nil || !signs {
		return err
	}
	return hasten(b)
}

// kindHastened entries of the sealed table expire when their requests do, as of the latest revocation.
const kindHastened = "hastened"

// hasten has each open request expire a microsecond sooner. A statement has no date, but it repeats its
// request's expiry, which never moves later. So one that was drafted before now can be told from one drafted after.
func hasten(b *access.Batch) error {
	rows, err := b.Store.HastenRequests(b.Now.UnixMicro())
	for _, row := range rows {
		key, expires := b.Table.Key(kindHastened, row.ID), time.UnixMicro(row.Expires)
		if _, sealed := b.Table.Get(key); !sealed.IsZero() { // The row may have been put back.
			expires = earlier(expires, sealed.Add(-time.Microsecond))
		}
		b.Table.Put(key, nil, expires, nil)
	}
	return err
}

// RevokedAt returns when a signing key was last revoked, or the zero time.
func RevokedAt(c ledger.Control, key string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, c[kindRevoked][key])
	return at
}

// CheckFresh refuses a statement that key may have signed before it was revoked. See hasten.
func (r *Request) CheckFresh(v access.View, s approval.Statement, key string) error {
	revoked := RevokedAt(v.Control, key)
	if revoked.IsZero() {
		return nil
	}
	_, sealed := v.Table.Get(v.Table.Key(kindHastened, r.ID))
	madeSince := sealed.IsZero() && !r.Created.Before(revoked)
	if madeSince || s.Expires.Equal(r.Expires) && !s.Expires.After(sealed) {
		return nil
	}
	return refusal.New(intent.CodeForbidden,
		"the statement may be from before its key was revoked; fetch request %s and sign it again", r.ID)
}
