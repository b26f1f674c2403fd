// Package identity keeps agents, people, services and their keys in the control state, and says what each may do.
package identity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/state/ledger"
)

// Admin is the role that may unfreeze, propose and approve changes, and manage keys and the log.
const Admin = "admin"

// KindPerson entries of the control state hold a person's latest change or revocation, so that an
// older proposal cannot undo it.
const KindPerson = "person"

// Identities are kept by name. API keys are kept by hash, with their holder's name as the value.
const (
	kindIdentity = "identity"
	kindKey      = "apikey"
	// kindSponsors gives, for a key that came through a server or by a change, who asked for it.
	kindSponsors = "sponsors"
	// kindExpiry gives the end of each key that has one.
	kindExpiry = "expiry"
	// kindRetired holds the names, in lower case, of the agents that may have no key.
	kindRetired = "retired"
)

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

// Merge returns what the identity of this name would be with more's roles and keys added.
func Merge(c ledger.Control, more intent.Identity) (intent.Identity, error) {
	who := intent.Identity{Name: more.Name, Holder: more.Holder, Scopes: more.Scopes}
	if Retired(c, more.Name) {
		return who, fmt.Errorf("%s was retired; choose another name, or have two admins bring it back with `bridle policy reinstate`", more.Name)
	}
	for _, other := range All(c) {
		switch {
		case other.Name == more.Name && other.Holder == more.Holder && !slices.Equal(other.Scopes, more.Scopes):
			return who, fmt.Errorf("%s has the scope %s, which all its keys share; choose another name", other.Name, strings.Join(other.Scopes, ","))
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
	who.KeyExpires = more.KeyExpires
	return who, nil
}

// Retired reports whether two people have retired an agent of this name, in whatever case.
func Retired(c ledger.Control, name string) bool { return c[kindRetired][strings.ToLower(name)] != "" }

// SetRetired retires a name by the change with this id or, with none, brings it back.
func SetRetired(tx *ledger.Tx, name, change string) error {
	return tx.Set(kindRetired, strings.ToLower(name), change)
}

// Issue is Admit with a new API key.
func Issue(tx *ledger.Tx, who intent.Identity, sponsors []string) (apikey.Credential, error) {
	apiKey := apikey.New()
	c, err := Admit(tx, who, apikey.Hash(apiKey), sponsors)
	c.APIKey = apiKey
	return c, err
}

// Admit stores who, with one more API key if hash is not empty. That key ends at who.KeyExpires.
// Its sponsors asked for it, and so may know it.
func Admit(tx *ledger.Tx, who intent.Identity, hash string, sponsors []string) (c apikey.Credential, err error) {
	if hash != "" {
		c.KeyID, who.KeyIDs = keyID(hash), append(who.KeyIDs, keyID(hash))
		err = errors.Join(tx.Set(kindKey, hash, who.Name), tx.Set(kindSponsors, hash, strings.Join(sponsors, "\n")))
	}
	if hash != "" && !who.KeyExpires.IsZero() {
		err = errors.Join(err, tx.Set(kindExpiry, hash, who.KeyExpires.Format(time.RFC3339Nano)))
	}
	c.Identity = who
	return c, errors.Join(err, save(tx, who))
}

// Revoke removes one API key or passkey of who's, or with no id the whole identity.
func Revoke(tx *ledger.Tx, who intent.Identity, id string) error {
	for hash, name := range tx.Control()[kindKey] {
		if name == who.Name && (id == "" || id == keyID(hash)) {
			if err := errors.Join(tx.Set(kindKey, hash, ""), tx.Set(kindSponsors, hash, ""), tx.Set(kindExpiry, hash, "")); err != nil {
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
	who.KeyExpires = time.Time{}
	text, err := json.Marshal(who)
	if err != nil {
		return err
	}
	return tx.Set(kindIdentity, who.Name, string(text))
}

// Passkeys returns everyone's.
func Passkeys(c ledger.Control) (all []intent.Passkey) {
	for _, who := range All(c) {
		all = append(all, who.Passkeys...)
	}
	return all
}

// AddPasskey stores who with one more passkey.
func AddPasskey(tx *ledger.Tx, who intent.Identity, key intent.Passkey) (apikey.Credential, error) {
	key.KeyID = keyID(passkey.Name(key))
	who.Passkeys = append(who.Passkeys, key)
	return apikey.Credential{Identity: who, KeyID: key.KeyID}, save(tx, who)
}

// HasKey reports whether who has an API key or a passkey with this id.
func HasKey(who intent.Identity, id string) bool {
	return slices.Contains(who.KeyIDs, id) || slices.ContainsFunc(who.Passkeys, func(k intent.Passkey) bool { return k.KeyID == id })
}

func sponsors(c ledger.Control, hash string) []string {
	return strings.FieldsFunc(c[kindSponsors][hash], func(r rune) bool { return r == '\n' })
}

// expiry is the zero time for a key that has none.
func expiry(c ledger.Control, hash string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, c[kindExpiry][hash]) // It is our own.
	return at
}

func expired(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

// APIKeys returns every API key by its id, with its sponsors and its expiry.
func APIKeys(c ledger.Control) map[string]intent.Key {
	keys := map[string]intent.Key{}
	for hash := range c[kindKey] {
		keys[keyID(hash)] = intent.Key{ID: keyID(hash), IssuedBy: sponsors(c, hash), Expires: expiry(c, hash)}
	}
	return keys
}

// AdminRemains reports whether some admin would have an API key that works, after a Revoke of this name and id.
func AdminRemains(c ledger.Control, name, id string, now time.Time) bool {
	for hash, holder := range c[kindKey] {
		if holder == name && (id == "" || id == keyID(hash)) || expired(expiry(c, hash), now) {
			continue
		}
		if who, _ := Named(c, holder); IsAdmin(who) {
			return true
		}
	}
	return false
}
