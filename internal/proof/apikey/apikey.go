// Package apikey makes API keys, and what is kept of them.
package apikey

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/bridle/bridle/intent"
)

// New returns a random API key.
func New() string { return "bridle_" + rand.Text() }

// Hash is what is kept of an API key. A key has 130 random bits, so a plain hash is enough.
func Hash(apiKey string) string {
	sum := sha256.Sum256([]byte(apiKey))
	return hex.EncodeToString(sum[:])
}

// A Credential is a new API key. Only its hash is kept, so it cannot be shown again.
type Credential struct {
	Identity intent.Identity `json:"identity"`
	KeyID    string          `json:"keyId"`
	APIKey   string          `json:"apiKey"`
}
