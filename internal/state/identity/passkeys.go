package identity

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/state/ledger"
)

// Passkeys returns everyone's.
func Passkeys(c ledger.Control) (all []intent.Passkey) {
	for _, who := range All(c) {
		all = append(all, who.Passkeys...)
	}
	return all
}

// AddPasskey stores who with one more passkey.
func AddPasskey(tx *ledger.Tx, who intent.Identity, key intent.Passkey) (wire.Credential, error) {
	key.KeyID = keyID(passkey.Name(key))
	who.Passkeys = append(who.Passkeys, key)
	return wire.Credential{Identity: who, KeyID: key.KeyID}, save(tx, who)
}

// HasKey reports whether who has an API key or a passkey with this id.
func HasKey(who intent.Identity, id string) bool {
	return slices.Contains(who.KeyIDs, id) || slices.ContainsFunc(who.Passkeys, func(k intent.Passkey) bool { return k.KeyID == id })
}
