package sshsig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/bridle/bridle/internal/base/textio"
)

// A Key is a person's SSH key, on their own machine.
type Key struct {
	// Path is a private key, or the .pub file of one that ssh-agent holds.
	Path string
	// Passphrase is asked if the key has one and ssh-agent does not hold the key. It may be nil.
	Passphrase func() ([]byte, error)
}

// Sign is the package's Sign, with k.
func (k Key) Sign(namespace string, message []byte) (string, error) {
	signature, err := k.sign(namespace, message)
	if err != nil {
		return "", fmt.Errorf("SSH key %s: %w", k.Path, err)
	}
	return signature, nil
}

func (k Key) sign(namespace string, message []byte) (string, error) {
	text, err := textio.ReadFile(k.Path, 64<<10)
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err == nil {
		return Sign(signer, namespace, message)
	}
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	public, _, _, _, notPublic := ssh.ParseAuthorizedKey(text)
	if isLocked {
		public = locked.PublicKey
	} else if notPublic != nil {
		return "", errors.New("it is not a key that can sign; for a hardware key, add it to ssh-agent and give its .pub file")
	}
	if held, done := fromAgent(public); held != nil {
		defer done()
		return Sign(held, namespace, message)
	}
	if !isLocked {
		return "", errors.New("it is a public key that ssh-agent does not hold; give the private key, or add it with ssh-add")
	}
	if k.Passphrase == nil {
		return "", errors.New("it has a passphrase, and there is no way to ask for it; add it with ssh-add")
	}
	passphrase, err := k.Passphrase()
	if err == nil {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(text, passphrase)
	}
	if err != nil {
		return "", fmt.Errorf("unlocking it with its passphrase: %w", err)
	}
	return Sign(signer, namespace, message)
}

// fromAgent returns ssh-agent's signer for a key, or nil if there is no agent or it lacks the key.
func fromAgent(public ssh.PublicKey) (_ ssh.Signer, done func()) {
	if public == nil {
		return nil, nil
	}
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, nil
	}
	done = func() { _ = conn.Close() }
	signers, _ := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		if bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer, done
		}
	}
	done()
	return nil, nil
}
