package identity

import (
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A Principal is whoever an operation is done for. The zero Principal may do nothing.
type Principal struct {
	// Identity is empty for the Operator and for Anonymous. A Reader has a name alone.
	intent.Identity
	kind kind
	// credential is the hash of an API key, or the name of a passkey.
	credential string
	// control is the digest of the control state that Identity was read from.
	control string
	// expires is the API key's, or zero.
	expires time.Time
}

type kind uint8

const (
	anonymous kind = iota + 1
	operator
	keyHolder
	passkeyHolder
	reader
)

// Anonymous is someone who has yet to say who they are.
func Anonymous() Principal { return Principal{kind: anonymous} }

// Operator is whoever has opened the store itself. To write, they hold its key file.
func Operator() Principal { return Principal{kind: operator} }

// ByKey is whoever holds an API key, which Authorize looks up.
func ByKey(apiKey string) Principal {
	if apiKey == "" { // Even if someone has been given its hash by a slip.
		return Principal{}
	}
	return Principal{kind: keyHolder, credential: apikey.Hash(apiKey)}
}

// ByPasskey is the person who has signed in with the passkey of this name.
func ByPasskey(name string) Principal { return Principal{kind: passkeyHolder, credential: name} }

// Reader is someone whom a single sign-on has let in. The name is the provider's word, and makes them no person of the store's.
func Reader(name string) Principal {
	return Principal{kind: reader, Identity: intent.Identity{Name: name}}
}

// A Permission is what an operation needs.
type Permission uint8

// The permissions.
const (
	// Enter is to sign in, to enrol by a link, and to see that the store answers.
	Enter Permission = iota + 1
	// Act is to have calls decided and tasks run, and to report events, outcomes and tools.
	Act
	// ReadOwn is to read requests, runs and the policies in effect. An agent sees just its own.
	ReadOwn
	// Read is to read the log with its calls, and the status.
	Read
	ReadChanges
	// ReadKeys is to list identities.
	ReadKeys
	ReadMetrics
	Answer
	Freeze
	Unfreeze
	// Unpin is to have tools pinned afresh.
	Unpin
	Propose
	AnswerChange
	// ManageKeys is to issue keys to agents and services, and to revoke anyone's.
	ManageKeys
	// ManageLog is to prune, and to declare a restore.
	ManageLog
	// Operate is what would let one admin act as two people, or as the log: adding and inviting people, and rotating its key.
	Operate
)

// An Audience is who has a permission, besides the Operator. It reads well after "needs".
type Audience string

// The audiences.
const (
	Everyone  Audience = "nothing"
	holders   Audience = "any key"
	agents    Audience = "an agent's key"
	people    Audience = "a person's key"
	admins    Audience = "an admin's key"
	operators Audience = "the store and its key file"
)

var audiences = map[Permission]Audience{
	Enter: Everyone, Act: agents, ReadOwn: holders, Read: people, ReadMetrics: people, Answer: people, Freeze: people,
	Unfreeze: admins, Propose: admins, AnswerChange: admins, ManageKeys: admins, ManageLog: admins, Operate: operators,
	Unpin: admins, ReadChanges: people, ReadKeys: people,
}

// scopes gives all that a service may do, by its scopes. A new permission is no service's until it is listed here.
var scopes = map[string][]Permission{"metrics": {ReadMetrics}, "audit": {Read, ReadChanges}, "propose": {Propose, ReadChanges}}

// readers is the same for a Reader.
var readers = []Permission{ReadOwn, Read, ReadChanges, ReadKeys}

// IsScope reports whether a service can have a scope of this name.
func IsScope(name string) bool { return scopes[name] != nil }

// Scopes lists those that have the permission.
func (need Permission) Scopes() (names []string) {
	for name, granted := range scopes {
		if slices.Contains(granted, need) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Audience says who has the permission, services and readers aside.
func (need Permission) Audience() Audience { return audiences[need] }

// ErrUnknownKey refuses a principal whose credential is nobody's.
var ErrUnknownKey = refusal.New(intent.CodeUnauthorized,
	"the API key is missing, unknown or revoked; send one from `bridle keys add` as Authorization: Bearer KEY")

// Authorize returns p as a control state has them, and refuses unless they have a permission there at a time.
func (p Principal) Authorize(state *ledger.State, now time.Time, need Permission) (Principal, error) {
	known := p.kind == operator || p.kind == reader || p.kind == anonymous && need == Enter
	switch {
	case p.control != "" && p.control == state.Seal.Control:
		known = true
	case p.kind == keyHolder:
		p.Identity, known = Holding(state.Control, p.credential)
		p.control, p.expires = state.Seal.Control, expiry(state.Control, p.credential)
	case p.kind == passkeyHolder:
		p.Identity, known = Signing(state.Control, p.credential)
	}
	switch {
	case !known:
		return Principal{}, ErrUnknownKey
	case expired(p.expires, now):
		return Principal{}, refusal.New(intent.CodeUnauthorized,
			"the API key expired at %s; get another from `bridle keys add`", p.expires.Format(time.RFC3339))
	case p.May(need):
		return p, nil
	case p.kind == reader:
		return p, refusal.New(intent.CodeForbidden, "single sign-on lets you read; to do this, sign in with a passkey")
	case p.Holder == intent.Service:
		return p, refusal.New(intent.CodeForbidden, "this is outside the key's scope, which is %s", strings.Join(p.Scopes, ","))
	}
	return p, refusal.New(intent.CodeForbidden, "this needs %s", need.Audience())
}

// May reports whether p had a permission when they were last authorized.
func (p Principal) May(need Permission) bool {
	switch {
	case need.Audience() == Everyone:
		return p.kind != 0
	case p.kind == operator:
		return need != Propose && need.Audience() != "" // A proposal's maker must be known, to keep them from approving it.
	case p.kind == reader:
		return slices.Contains(readers, need)
	case p.Holder == intent.Service:
		return slices.ContainsFunc(p.Scopes, func(scope string) bool { return slices.Contains(scopes[scope], need) })
	}
	switch need.Audience() {
	case holders:
		return p.Holder != ""
	case agents:
		return p.Holder == intent.Agent
	case people:
		return p.Holder == intent.Human
	case admins:
		return IsAdmin(p.Identity)
	}
	return false
}

// IsAdmin reports whether who is a person with the role admin.
func IsAdmin(who intent.Identity) bool {
	return who.Holder == intent.Human && slices.Contains(who.Roles, Admin)
}

// IsOperator reports whether p is the Operator.
func (p Principal) IsOperator() bool { return p.kind == operator }

// IsReader reports whether p is a Reader.
func (p Principal) IsReader() bool { return p.kind == reader }

// KeyID names p's API key or passkey, and is "" if they have shown neither.
func (p Principal) KeyID() string {
	if p.credential == "" {
		return ""
	}
	return keyID(p.credential)
}

// Scope is the one agent whose affairs p may see, or "" for all.
func (p Principal) Scope() string {
	if p.Holder == intent.Agent {
		return p.Name
	}
	return ""
}

// Sees reports whether p may see an agent's affairs.
func (p Principal) Sees(agent string) bool { return p.Scope() == "" || p.Scope() == agent }

// Makers lists who may be behind what p does: they, and whoever asked for their API key.
func (p Principal) Makers(c ledger.Control) []string {
	return append(sponsors(c, p.credential), p.Name)
}

// errStrangeKey refuses a signature by a key that is not its sender's.
var errStrangeKey = refusal.New(intent.CodeForbidden,
	"the SSH key that signed is not registered as yours; it is added with `bridle keys add NAME --human --ssh-key FILE.pub`")

// Signer returns the person whose public key this is. Just the Operator may hand in another's signature.
func (p Principal) Signer(c ledger.Control, key string) (intent.Identity, error) {
	who, known := Signing(c, key)
	if !known || p.kind != operator && who.Name != p.Name {
		return intent.Identity{}, errStrangeKey
	}
	return who, nil
}
