package personal

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/sshsig"
)

// The folder has a key that was made for it, or names one of the person's own.
const (
	madeKey  = "ssh-key"
	namedKey = "ssh-key.path"
)

// SSHKey returns the file that the person signs with, or "" if there is none.
func SSHKey(p project.Personal) string {
	if path, err := textio.ReadFile(filepath.Join(string(p), namedKey), 8<<10); err == nil {
		return strings.TrimSpace(string(path))
	}
	if _, err := os.Stat(filepath.Join(string(p), madeKey)); err == nil {
		return filepath.Join(string(p), madeKey)
	}
	return ""
}

// PublicKey returns that of a .pub file, or of the private key beside one.
func PublicKey(path string) (string, error) {
	path = strings.TrimSuffix(path, ".pub") + ".pub"
	text, err := textio.ReadFile(path, 64<<10)
	if err != nil {
		return "", err
	}
	key, err := sshsig.PublicKey(string(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// UseKey has the person sign with a key of their own from now on.
func UseKey(p project.Personal, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(p), namedKey), []byte(path+"\n"), 0o600)
}

// MakeKey makes one with no passphrase. Whoever can read it can read the log's key beside it, and so add a key anyway.
func MakeKey(p project.Personal) error {
	path := filepath.Join(string(p), madeKey)
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "bridle")
	key, notKey := ssh.NewPublicKey(public)
	if err := cmp.Or(err, notKey); err != nil {
		return err
	}
	if err := os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(key), 0o600); err != nil {
		return err
	}
	return os.WriteFile(path, pem.EncodeToMemory(block), 0o600)
}
