package intent

// An Identity is an agent or a person that holds API keys.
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
)
