// Package logkey reads the one secret that a log needs, and derives its keys from that.
package logkey

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/mod/sumdb/note"

	"github.com/bridle/bridle/internal/base/textio"
)

// A Secret is one line of a key file. A file holds several while the key is being rotated.
type Secret []byte

const minLength = 32

// Random returns a new secret.
func Random() Secret {
	raw := make([]byte, 32)
	_, _ = rand.Read(raw) // It never fails.
	return Secret(hex.EncodeToString(raw))
}

// Read reads a key file, which holds at least one line of random text.
func Read(path string) ([]Secret, error) {
	text, err := textio.ReadFile(path, 4096)
	if err != nil {
		return nil, err
	}
	var secrets []Secret
	for line := range bytes.FieldsSeq(text) {
		secrets = append(secrets, line)
	}
	if secrets == nil || slices.ContainsFunc(secrets, func(s Secret) bool {
		return len(s) < minLength || bytes.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
	}) {
		return nil, fmt.Errorf("key file %s must hold a line of at least %d random characters, such as `openssl rand -hex 32` prints",
			path, minLength)
	}
	return secrets, nil
}

// ReadOrCreate returns a key file's last secret, making the file if there is none.
// Callers must not race.
func ReadOrCreate(path string) (Secret, error) {
	secrets, err := Read(path)
	if errors.Is(err, os.ErrNotExist) {
		secrets = []Secret{Random()}
		err = Write(path, secrets...)
	}
	if err != nil {
		return nil, err
	}
	return secrets[len(secrets)-1], nil
}

// Write replaces a key file, whole and durably: a log whose key is lost cannot be continued.
func Write(path string, secrets ...Secret) error {
	var text []byte
	for _, secret := range secrets {
		text = append(append(text, secret...), '\n')
	}
	if err := writeWhole(path, text); err != nil {
		return fmt.Errorf("writing key file %s: %w", path, err)
	}
	return nil
}

func writeWhole(path string, text []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil || runtime.GOOS == "windows" { // which cannot sync a folder
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Keys are the keys of one log. They sign and check notes under the log's id.
type Keys struct {
	note.Verifier
	// Public is the verifier's key as text.
	Public string
	// Permit signs permits for connectors.
	Permit ed25519.PrivateKey
	// Pad hides one secret of up to its length.
	Pad     []byte
	private ed25519.PrivateKey
	mac     []byte
}

// Derive returns the keys for the log with this id. Each purpose has a key of its own,
// and two logs that share a secret share no key.
func (s Secret) Derive(log string) (*Keys, error) {
	seed, seedErr := hkdf.Key(sha256.New, s, []byte(log), "bridle v1 checkpoint", ed25519.SeedSize)
	mac, macErr := hkdf.Key(sha256.New, s, []byte(log), "bridle v1 mac", sha256.Size)
	permit, permitErr := hkdf.Key(sha256.New, s, []byte(log), "bridle v1 permit", ed25519.SeedSize)
	pad, padErr := hkdf.Key(sha256.New, s, []byte(log), "bridle v2 pad", sha256.Size)
	if err := errors.Join(seedErr, macErr, permitErr, padErr); err != nil {
		return nil, err
	}
	k := &Keys{private: ed25519.NewKeyFromSeed(seed), mac: mac, Pad: pad, Permit: ed25519.NewKeyFromSeed(permit)}
	var err error
	if k.Public, err = note.NewEd25519VerifierKey(log, k.private.Public().(ed25519.PublicKey)); err != nil {
		return nil, err
	}
	if k.Verifier, err = note.NewVerifier(k.Public); err != nil {
		return nil, err
	}
	return k, nil
}

// Sign implements note.Signer.
func (k *Keys) Sign(message []byte) ([]byte, error) { return ed25519.Sign(k.private, message), nil }

// MAC returns a 128-bit keyed digest of text, in hex. Digests for different purposes are unrelated.
func (k *Keys) MAC(purpose, text string) string {
	h := hmac.New(sha256.New, k.mac)
	h.Write([]byte(purpose + "\x00" + text))
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// Hasher returns a 64-bit keyed digest for many short texts. It is for one goroutine.
func (k *Keys) Hasher(scope string) func(string) uint64 {
	h := hmac.New(sha256.New, []byte(k.MAC("scope", scope)))
	var buffer []byte
	return func(text string) uint64 {
		h.Reset()
		buffer = append(buffer[:0], text...)
		h.Write(buffer)
		buffer = h.Sum(buffer[:0])
		return binary.BigEndian.Uint64(buffer)
	}
}

// SecretMAC is what is kept of a secret that was found in a call.
func (k *Keys) SecretMAC(secret string) string { return k.MAC("secret", secret) }
