package intent

import "time"

// An Identity is an agent, a person or a service that holds API keys.
type Identity struct {
	Name   string `json:"name"`
	Holder Holder `json:"credentialHolderType"`
	// Roles and SSHKeys are a person's. A key is a line of an authorized_keys file.
	Roles   []string `json:"roles,omitempty"`
	SSHKeys []string `json:"sshKeys,omitempty"`
	// Passkeys are those that a person has enrolled in the console.
	Passkeys []Passkey `json:"passkeys,omitempty"`
	// KeyIDs name its API keys, and are no secret.
	KeyIDs []string `json:"keyIds,omitempty"`
	// Scopes are a service's, and say all that its keys may do: "metrics", "audit" or "propose".
	Scopes []string `json:"scopes,omitempty"`
	// KeyExpires is for a request for a key, and for that key's record. Zero means never.
	KeyExpires time.Time `json:"keyExpires,omitzero"`
	// Keys describes its API keys and then its passkeys. Just a list of identities has it.
	Keys []Key `json:"keys,omitempty"`
}

// A Key is what is known of an API key or a passkey.
type Key struct {
	ID      string    `json:"keyId"`
	Passkey bool      `json:"passkey,omitzero"`
	Issued  time.Time `json:"issued,omitzero"`
	// IssuedBy lists who asked for it or approved it. It is empty for a key that was made on the store.
	IssuedBy []string  `json:"issuedBy,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
	// LastUsed may be up to ten minutes early. It is zero if no use has been noted.
	LastUsed time.Time `json:"lastUsed,omitzero"`
}

// A Passkey is the public part of a WebAuthn credential.
type Passkey struct {
	// KeyID names it, as an API key's does.
	KeyID string `json:"keyId"`
	// Origin is the console's, at which alone it signs.
	Origin string `json:"origin"`
	// CredentialID and PublicKey, a COSE key, are in base64url.
	CredentialID string `json:"credentialId"`
	PublicKey    string `json:"publicKey"`
}

// A Holder is a sort of identity.
type Holder string

// The holders.
const (
	Agent Holder = "AGENT"
	Human Holder = "USER"
	// Service is a machine that is no agent, such as Prometheus or CI.
	Service Holder = "SERVICE"
)
