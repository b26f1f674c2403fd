package testkit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"

	"github.com/bridle/bridle/internal/proof/passkey"
)

// A Passkey is an authenticator and its browser, for tests that need no real one.
type Passkey struct {
	// Origin is the page that the browser is on.
	Origin string
	// Unverified makes it sign without a PIN or a fingerprint.
	Unverified bool
	key        ed25519.PrivateKey
}

// NewPasskey returns one with a key of its own.
func NewPasskey(origin string) *Passkey {
	_, key, _ := ed25519.GenerateKey(nil) // It never fails.
	return &Passkey{Origin: origin, key: key}
}

// PasskeyOf returns the one whose key comes from a seed of 32 bytes.
func PasskeyOf(origin string, seed []byte) *Passkey {
	return &Passkey{Origin: origin, key: ed25519.NewKeyFromSeed(seed)}
}

var base64url = base64.RawURLEncoding.EncodeToString

// id is the public key too.
func (p *Passkey) id() []byte { return p.key[ed25519.SeedSize:] }

func (p *Passkey) data(ceremony, message string, flags byte) (client, authenticator []byte) {
	const present, verified = 1, 4
	flags |= present
	if !p.Unverified {
		flags |= verified
	}
	page, _ := url.Parse(p.Origin)
	challenge, host := sha256.Sum256([]byte(message)), sha256.Sum256([]byte(page.Hostname()))
	client = fmt.Appendf(nil, `{"type":"webauthn.%s","challenge":%q,"origin":%q}`, ceremony, base64url(challenge[:]), p.Origin)
	return client, append(host[:], flags, 0, 0, 0, 0)
}

// Create answers credentials.create for a link's token.
func (p *Passkey) Create(token string) []byte {
	const attested = 0x40
	client, data := p.data("create", token, attested)
	data = slices.Concat(data, make([]byte, 16), []byte{0, 32}, p.id(), []byte("\xa4\x01\x01\x03\x27\x20\x06\x21\x58\x20"), p.id())
	object := slices.Concat([]byte("\xa3\x63fmt\x64none\x67attStmt\xa0\x68authData\x58"), []byte{byte(len(data))}, data)
	return fmt.Appendf(nil, `{"id":%q,"rawId":%[1]q,"type":"public-key","response":{"clientDataJSON":%q,"attestationObject":%q}}`,
		base64url(p.id()), base64url(client), base64url(object))
}

// Get answers credentials.get for a statement or a challenge.
func (p *Passkey) Get(message string) passkey.Assertion {
	client, data := p.data("get", message, 0)
	sum := sha256.Sum256(client)
	return passkey.Assertion{
		CredentialID: base64url(p.id()), AuthenticatorData: base64url(data), ClientDataJSON: base64url(client),
		Signature: base64url(ed25519.Sign(p.key, slices.Concat(data, sum[:]))),
	}
}
