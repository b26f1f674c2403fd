// Package identity keeps agents, people and their keys in the control state.
package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/ledger"
)

// Admin is the role that may unfreeze, propose and approve changes, and manage keys and the log.
const Admin = "admin"

// Identities are kept by name. API keys are kept by hash, with their holder's name as the value.
const (
	kindIdentity = "identity"
	kindKey      = "apikey"
	// kindSponsors gives, for a key that came by a governed change, who proposed that.
	kindSponsors = "sponsors"
)

// Hash is what is kept of an API key. A key has 130 random bits, so a plain hash is enough.
func Hash(apiKey string) string {
	sum := sha256.Sum256([]byte(apiKey))
	return hex.EncodeToString(sum[:])
}

func keyID(hash string) string { return hash[:12] }

// Named returns the identity with this name.
func Named(c ledger.Control, name string) (who intent.Identity, ok bool) {
	text, ok := c[kindIdentity][name]
	return who, ok && json.Unmarshal([]byte(text), &who) == nil
}

// Holding returns the identity whose API key has this hash.
func Holding(c ledger.Control, hash string) (intent.Identity, bool) {
	return Named(c, c[kindKey][hash])
}

// Holds reports whether the named identity still has the API key with this hash, or the passkey with this name.
func Holds(c ledger.Control, name, hash string) bool {
	if c[kindKey][hash] == name {
		return true
	}
	who, _ := Named(c, name)
	return approval.Owns(who, hash)
}

// All returns every identity, by name.
func All(c ledger.Control) []intent.Identity {
	all := []intent.Identity{}
	for _, name := range slices.Sorted(maps.Keys(c[kindIdentity])) {
		if who, ok := Named(c, name); ok {
			all = append(all, who)
		}
	}
	return all
}

// Signing returns the person whose public key this is.
func Signing(c ledger.Control, key string) (intent.Identity, bool) {
	for _, who := range All(c) {
		if approval.Owns(who, key) {
			return who, true
		}
	}
	return intent.Identity{}, false
}

// Check returns a request for an identity in the form in which it is kept, or its fault.
func Check(who intent.Identity) (intent.Identity, error) {
	switch {
	case call.CheckAgent(who.Name) != nil || strings.Contains(who.Name, "*"):
		return who, fmt.Errorf("name must be 1 to %d bytes of visible text, with no * and no secret", call.MaxName)
	case who.Holder != intent.Agent && who.Holder != intent.Human:
		return who, errors.New("credentialHolderType must be AGENT or USER")
	case who.Holder == intent.Agent && len(who.Roles)+len(who.SSHKeys) > 0:
		return who, errors.New("an agent has no roles and no SSH keys, since it can approve nothing")
	case slices.ContainsFunc(who.Roles, func(role string) bool { return call.CheckAgent(role) != nil }):
		return who, fmt.Errorf("a role must be 1 to %d bytes of visible text", call.MaxName)
	}
	who.KeyIDs, who.Passkeys, who.SSHKeys = nil, nil, slices.Clone(who.SSHKeys)
	for i, text := range who.SSHKeys {
		var err error
		if who.SSHKeys[i], err = sshsig.PublicKey(text); err != nil {
			return who, fmt.Errorf("SSH key: %w", err)
		}
	}
	return who, nil
}

// Merge returns what the identity of this name would be with more's roles and keys added.
func Merge(c ledger.Control, more intent.Identity) (intent.Identity, error) {
	who := intent.Identity{Name: more.Name, Holder: more.Holder}
	for _, other := range All(c) {
		switch {
		case other.Name == more.Name && other.Holder == more.Holder:
			who = other
		case strings.EqualFold(other.Name, more.Name):
			return who, fmt.Errorf("the name is taken by %s (%s); choose another, or revoke that", other.Name, other.Holder)
		case slices.ContainsFunc(more.SSHKeys, func(key string) bool { return slices.Contains(other.SSHKeys, key) }):
			return who, fmt.Errorf("the SSH key belongs to %s; each person signs with a key of their own", other.Name)
		}
	}
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	who.Roles, who.SSHKeys = union(who.Roles, more.Roles), union(who.SSHKeys, more.SSHKeys)
	return who, nil
}

// NewKey returns a random API key.
func NewKey() string { return "bridle_" + rand.Text() }

// Issue stores who with one more API key.
func Issue(tx *ledger.Tx, who intent.Identity) (wire.Credential, error) {
	apiKey := NewKey()
	c, err := Admit(tx, who, Hash(apiKey), nil)
	c.APIKey = apiKey
	return c, err
}

// Admit stores who, with one more API key if hash is not empty. Its sponsors asked for that
// key, and so may know it.
func Admit(tx *ledger.Tx, who intent.Identity, hash string, sponsors []string) (c wire.Credential, err error) {
	if hash != "" {
		c.KeyID, who.KeyIDs = keyID(hash), append(who.KeyIDs, keyID(hash))
		err = errors.Join(tx.Set(kindKey, hash, who.Name), tx.Set(kindSponsors, hash, strings.Join(sponsors, "\n")))
	}
	c.Identity = who
	return c, errors.Join(err, save(tx, who))
}

// Sponsors returns who else may know the API key with this hash.
func Sponsors(c ledger.Control, hash string) []string {
	return strings.FieldsFunc(c[kindSponsors][hash], func(r rune) bool { return r == '\n' })
}

// Revoke removes one API key or passkey of who's, or with no id the whole identity.
func Revoke(tx *ledger.Tx, who intent.Identity, id string) error {
	for hash, name := range tx.Control()[kindKey] {
		if name == who.Name && (id == "" || id == keyID(hash)) {
			if err := errors.Join(tx.Set(kindKey, hash, ""), tx.Set(kindSponsors, hash, "")); err != nil {
				return err
			}
		}
	}
	if id == "" {
		return tx.Set(kindIdentity, who.Name, "")
	}
	who.KeyIDs = slices.DeleteFunc(who.KeyIDs, func(other string) bool { return other == id })
	who.Passkeys = slices.DeleteFunc(who.Passkeys, func(k intent.Passkey) bool { return k.KeyID == id })
	return save(tx, who)
}

func save(tx *ledger.Tx, who intent.Identity) error {
	text, err := json.Marshal(who)
	if err != nil {
		return err
	}
	return tx.Set(kindIdentity, who.Name, string(text))
}
