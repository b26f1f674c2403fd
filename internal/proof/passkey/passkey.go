// Package passkey lets a WebAuthn credential sign what an SSH key does. The challenge is the
// SHA-256 of the message, and a signature carries its key, so that it can be checked with no server.
package passkey

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// maxSignature bounds what goes into the log. It has room for a 4,096-bit RSA key with the longest id.
const maxSignature = 8 << 10

var (
	encode = base64.RawURLEncoding.EncodeToString
	decode = base64.RawURLEncoding.DecodeString

	algorithms = []protocol.CredentialParameter{
		{Algorithm: webauthncose.AlgES256}, {Algorithm: webauthncose.AlgEdDSA}, {Algorithm: webauthncose.AlgRS256},
	}
)

// Origin returns the origin of the console's address, as a browser spells it.
func Origin(address string) (string, error) {
	u, err := url.Parse(strings.ToLower(address))
	switch {
	case err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" ||
		!slices.Contains([]string{"", "/console"}, strings.TrimSuffix(u.Path, "/")):
		return "", errors.New("give the server's address with no path, as in https://bridle.example.com")
	case net.ParseIP(u.Hostname()) != nil || !regexp.MustCompile(`^[a-z0-9_.-]+$`).MatchString(u.Hostname()):
		return "", errors.New("browsers offer passkeys under a host's name alone; give one in ASCII, or localhost")
	case u.Scheme == "https":
		return "https://" + strings.TrimSuffix(strings.TrimSuffix(u.Host, ":443"), ":"), nil
	case u.Scheme == "http" && strings.HasSuffix("."+u.Hostname(), ".localhost"):
		return "http://" + strings.TrimSuffix(strings.TrimSuffix(u.Host, ":80"), ":"), nil
	}
	return "", errors.New("browsers offer passkeys over https alone, or on http://localhost")
}

// Name stands for a passkey wherever an SSH key's text would.
func Name(k intent.Passkey) string {
	sum := sha256.Sum256([]byte(k.Origin + " " + k.CredentialID + " " + k.PublicKey))
	return hex.EncodeToString(sum[:])
}

func challenge(message []byte) string {
	sum := sha256.Sum256(message)
	return encode(sum[:])
}

func host(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// Created checks the JSON of a browser's answer to credentials.create, and returns the new passkey.
func Created(origin string, message, credential []byte) (intent.Passkey, error) {
	parsed, err := protocol.ParseCredentialCreationResponseBytes(credential)
	if err == nil {
		_, err = parsed.Verify(challenge(message), host(origin), []string{origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
			false, true, true, nil, algorithms, protocol.AttestationPolicy{}, protocol.SignaturePolicy{})
	}
	if err != nil {
		return intent.Passkey{}, errors.New("the passkey was not made for this link at " + origin + ", with a PIN, a fingerprint or a face")
	}
	data := parsed.Response.AttestationObject.AuthData.AttData
	if _, err := webauthncose.ParsePublicKey(data.CredentialPublicKey); err != nil || len(data.CredentialPublicKey) > maxSignature/8 {
		return intent.Passkey{}, errors.New("the passkey's public key cannot be used; try another device")
	}
	return intent.Passkey{Origin: origin, CredentialID: encode(data.CredentialID), PublicKey: encode(data.CredentialPublicKey)}, nil
}

// An Assertion is a browser's answer to credentials.get, in base64url.
type Assertion struct {
	CredentialID      string `json:"credentialId"`
	AuthenticatorData string `json:"authenticatorData"`
	ClientDataJSON    string `json:"clientDataJSON"`
	Signature         string `json:"signature"`
}

type envelope struct {
	Origin    string `json:"origin"`
	PublicKey string `json:"publicKey"`
	Assertion
}

// By returns the one of keys that the assertion names, and the signature that they make together.
// It checks nothing more.
func (a Assertion) By(keys []intent.Passkey) (_ intent.Passkey, signature string, _ error) {
	at := slices.IndexFunc(keys, func(k intent.Passkey) bool { return k.CredentialID == a.CredentialID })
	if at < 0 {
		return intent.Passkey{}, "", errors.New("this passkey is not enrolled here; choose another, or ask for a new link")
	}
	text, err := json.Marshal(envelope{keys[at].Origin, keys[at].PublicKey, a})
	return keys[at], string(text), err
}

// Made tells a passkey's signature from an SSH key's.
func Made(signature string) bool { return strings.HasPrefix(signature, "{") }

// Verify checks a signature, which the person must have unlocked the passkey for, and returns the
// Name of the key that made it. Whose key that is, if anyone's, is for the caller to find out.
func Verify(signature string, message []byte) (string, error) {
	var e envelope
	if len(signature) > maxSignature || jsonv.UnmarshalExactly([]byte(signature), &e) != nil || e.verify(message) != nil {
		return "", errors.New("the passkey's signature does not match the statement")
	}
	return Name(intent.Passkey{Origin: e.Origin, CredentialID: e.CredentialID, PublicKey: e.PublicKey}), nil
}

func (e envelope) verify(message []byte) error {
	r := protocol.CredentialAssertionResponse{}
	r.ID, r.Type = e.CredentialID, string(protocol.PublicKeyCredentialType)
	key, err := decode(e.PublicKey)
	for into, text := range map[*protocol.URLEncodedBase64]string{
		&r.RawID: e.CredentialID, &r.AssertionResponse.AuthenticatorData: e.AuthenticatorData,
		&r.AssertionResponse.ClientDataJSON: e.ClientDataJSON, &r.AssertionResponse.Signature: e.Signature,
	} {
		if err == nil {
			*into, err = decode(text)
		}
	}
	if err != nil {
		return err
	}
	parsed, err := r.Parse()
	if err != nil {
		return err
	}
	return parsed.Verify(challenge(message), host(e.Origin), "", []string{e.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
		false, true, true, key, protocol.SignaturePolicy{})
}
