package identity

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A Principal is whoever an operation is done for. The zero Principal may do nothing.
type Principal struct {
	// Identity is empty for the Operator and for Anonymous.
	intent.Identity
	kind kind
	// credential is the hash of an API key, or the name of a passkey.
	credential string
	// control is the digest of the control state that Identity was read from.
	control string
}

type kind uint8

const (
	anonymous kind = iota + 1
	operator
	keyHolder
	passkeyHolder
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
	// Read is to read the log, changes, identities and status.
	Read
	ReadMetrics
	Answer
	Freeze
	Unfreeze
	// Unpin is to have tools pinned afresh.
	Unpin
	Propose
	AnswerChange
	// ManageKeys is to issue keys to agents, and to revoke anyone's.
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
	Unpin: admins,
}

// Audience says who has the permission.
func (need Permission) Audience() Audience { return audiences[need] }

// ErrUnknownKey refuses a principal whose credential is nobody's.
var ErrUnknownKey = refusal.New(intent.CodeUnauthorized,
	"the API key is missing, unknown or revoked; send one from `bridle keys add` as Authorization: Bearer KEY")

// Authorize returns p as a control state has them, and refuses unless they have a permission there.
func (p Principal) Authorize(state *ledger.State, need Permission) (Principal, error) {
	known := p.kind == operator || p.kind == anonymous && need == Enter
	switch {
	case p.control != "" && p.control == state.Seal.Control:
		known = true
	case p.kind == keyHolder:
		p.Identity, known = Holding(state.Control, p.credential)
		p.control = state.Seal.Control
	case p.kind == passkeyHolder:
		p.Identity, known = Signing(state.Control, p.credential)
	}
	if !known {
		return Principal{}, ErrUnknownKey
	}
	if !p.May(need) {
		return p, refusal.New(intent.CodeForbidden, "this needs %s", need.Audience())
	}
	return p, nil
}

// May reports whether p had a permission when they were last authorized.
func (p Principal) May(need Permission) bool {
	if p.kind == operator {
		return need != Propose && need.Audience() != "" // A proposal's maker must be known, to keep them from approving it.
	}
	switch need.Audience() {
	case Everyone:
		return p.kind != 0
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
	return append(strings.FieldsFunc(c[kindSponsors][p.credential], func(r rune) bool { return r == '\n' }), p.Name)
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
