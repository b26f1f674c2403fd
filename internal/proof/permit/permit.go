// Package permit makes and checks the token that tells a connector that Bridle released a call.
//
// A token is four parts in base64url, joined by dots: the claims as JSON, their Ed25519
// signature, the key that made it, and the log key's signature of that key. So permits have
// a key of their own, and a connector still needs no other than the log's.
package permit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
)

// Header is the HTTP header that carries a token.
const Header = "Bridle-Permit"

// Life is how long a permit is good for.
const Life = time.Minute

// Claims say what is permitted: one body, at one endpoint.
type Claims struct {
	V        int    `json:"v"`
	Log      string `json:"log"`
	Record   int64  `json:"record"`
	Endpoint string `json:"endpoint"`
	// Body is the SHA-256 of the request's body, in hex.
	Body    string    `json:"body"`
	Expires time.Time `json:"expires"`
}

func bodyHash(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

func endorsed(key []byte) []byte { return append([]byte("bridle permit key\n"), key...) }

// Issue returns the token for a release.
func Issue(log note.Signer, key ed25519.PrivateKey, record int64, endpoint string, body []byte, now time.Time) (string, error) {
	claims, err := json.Marshal(Claims{1, log.Name(), record, endpoint, bodyHash(body), now.Add(Life).UTC()})
	if err != nil {
		return "", err
	}
	public := key.Public().(ed25519.PublicKey)
	endorsement, err := log.Sign(endorsed(public))
	var parts []string
	for _, part := range [][]byte{claims, ed25519.Sign(key, claims), public, endorsement} {
		parts = append(parts, base64.RawURLEncoding.EncodeToString(part))
	}
	return strings.Join(parts, "."), err
}

// Check returns the claims of a token that one of the logs issued for this body and endpoint.
func Check(token string, logs []note.Verifier, endpoint string, body []byte, now time.Time) (c Claims, _ error) {
	var parts [][]byte
	for _, text := range strings.SplitN(token, ".", 5) {
		part, err := base64.RawURLEncoding.Strict().DecodeString(text)
		if err != nil {
			return Claims{}, errors.New("the permit is malformed")
		}
		parts = append(parts, part)
	}
	if len(parts) != 4 || len(parts[2]) != ed25519.PublicKeySize {
		return Claims{}, errors.New("the permit is missing or malformed")
	}
	at := slices.IndexFunc(logs, func(log note.Verifier) bool { return log.Verify(endorsed(parts[2]), parts[3]) })
	switch {
	case at < 0 || !ed25519.Verify(parts[2], parts[0], parts[1]):
		return Claims{}, errors.New("the permit is not signed for this log's key")
	case json.Unmarshal(parts[0], &c) != nil || c.V != 1 || c.Log != logs[at].Name():
		return Claims{}, errors.New("the permit is in an unknown format")
	case c.Endpoint != endpoint:
		return Claims{}, errors.New("the permit is for another endpoint")
	case c.Body != bodyHash(body):
		return Claims{}, errors.New("the permit is for another call")
	case !now.Before(c.Expires):
		return Claims{}, errors.New("the permit has expired")
	}
	return c, nil
}
