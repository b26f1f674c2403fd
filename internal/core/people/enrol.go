package people

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// kindInvitation entries of the control state hold each person's one unused link, by their name.
const kindInvitation = "invitation"

const invitationLife = 24 * time.Hour

var errNoInvitation = refusal.New(intent.CodeNotFound, "this link has been used, has expired or has been replaced; ask for a new one")

// An Invitation lets whoever has its token enrol one passkey as a person.
type Invitation struct {
	Origin  string    `json:"origin"`
	Hash    string    `json:"hash"`
	Expires time.Time `json:"expires"`
	Record  int64     `json:"record"`
}

// Invite returns a link that enrols a passkey at the console with this address, in place of any
// earlier link. It is for the holder of the log's key: an admin could make their own second person by it.
func (p People) Invite(ctx context.Context, name, address string) (link string, expires time.Time, _ error) {
	origin, err := passkey.Origin(address)
	if err != nil {
		return "", expires, refusal.BadInput(err)
	}
	token := rand.Text()
	err = p.Log.Write(ctx, identity.Operate, func(b *access.Batch) error {
		if who, _ := identity.Named(b.Control(), name); who.Holder != intent.Human {
			return refusal.New(intent.CodeNotFound, "there is no such person; add them with `bridle keys add NAME --human --role ROLE`")
		}
		expires = b.Now.Add(invitationLife)
		text, err := json.Marshal(Invitation{origin, apikey.Hash(token), expires, b.Next()})
		if err != nil {
			return err
		}
		_, err = b.Append(audit.Record{Type: audit.Invitation, Name: name}, nil)
		return cmp.Or(err, b.Set(kindInvitation, name, string(text)))
	})
	if err != nil {
		return "", expires, err
	}
	return origin + "/console/enrol#" + token, expires, nil
}

func invited(c ledger.Control, token string, now time.Time) (intent.Identity, Invitation, error) {
	hash := apikey.Hash(token)
	for name, text := range c[kindInvitation] {
		var i Invitation
		if who, ok := identity.Named(c, name); ok && json.Unmarshal([]byte(text), &i) == nil && i.Hash == hash && now.Before(i.Expires) {
			return who, i, nil
		}
	}
	return intent.Identity{}, Invitation{}, errNoInvitation
}

// Invited returns whom a link's token is for, and does not use it up.
func (p People) Invited(ctx context.Context, token string) (intent.Identity, Invitation, error) {
	state, err := p.Log.State(ctx, identity.Enter)
	if err != nil {
		return intent.Identity{}, Invitation{}, err
	}
	return invited(state.Control, token, p.Log.Now())
}

// Enrol uses up a token for the passkey that a browser has made over it, and signs its person in.
func (p People) Enrol(ctx context.Context, token string, credential []byte) (Visit, error) {
	_, i, err := p.Invited(ctx, token)
	if err != nil {
		return Visit{}, err
	}
	key, err := passkey.Created(i.Origin, []byte(token), credential)
	if err != nil {
		return Visit{}, refusal.BadInput(err)
	}
	err = p.Log.Write(ctx, identity.Enter, func(b *access.Batch) error {
		who, _, err := invited(b.Control(), token, b.Now)
		if err != nil {
			return err
		}
		for _, other := range identity.Passkeys(b.Control()) {
			if other.CredentialID == key.CredentialID || other.PublicKey == key.PublicKey {
				return refusal.New(intent.CodeConflict, "this passkey is enrolled already; each person signs with one of their own")
			}
		}
		issued, err := identity.AddPasskey(b.Tx, who, key)
		if err == nil {
			_, err = b.Append(audit.Record{Type: audit.KeyAdded, Identity: &issued.Identity, KeyID: issued.KeyID, About: i.Record}, nil)
		}
		return cmp.Or(err, b.Set(kindInvitation, who.Name, ""))
	})
	if err != nil {
		return Visit{}, err
	}
	return p.visit(key), nil
}
