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
	unlocked, err := k.Unlock()
	if err != nil {
		return "", err
	}
	defer unlocked.Close()
	return unlocked.Sign(namespace, message)
}

// An Unlocked key signs without asking for its passphrase again.
type Unlocked struct {
	path   string
	signer ssh.Signer
	// Close ends any connection to ssh-agent.
	Close func()
}

// Sign is the package's Sign, with u.
func (u Unlocked) Sign(namespace string, message []byte) (string, error) {
	signature, err := Sign(u.signer, namespace, message)
	if err != nil {
		return "", fmt.Errorf("SSH key %s: %w", u.path, err)
	}
	return signature, nil
}

// Unlock reads the key, or finds it in ssh-agent.
func (k Key) Unlock() (Unlocked, error) {
	u, err := k.unlock()
	if err != nil {
		return Unlocked{}, fmt.Errorf("SSH key %s: %w", k.Path, err)
	}
	return u, nil
}

const maxKeyFile = 64 << 10

func (k Key) unlock() (Unlocked, error) {
	text, err := textio.ReadFile(k.Path, maxKeyFile)
	if err != nil {
		return Unlocked{}, cmp.Or(errors.Unwrap(err), err)
	}
	f := readKeyFile(k.Path, text)
	if f.public != nil && !isTaken(f.public) {
		return Unlocked{}, errWeak
	}
	if f.public == nil && f.decrypt != nil { // In PEM the public half is encrypted too, and ssh-keygen writes it beside.
		beside, _ := textio.ReadFile(k.Path+".pub", maxKeyFile)
		f.public, _ = parsePublic(beside)
	}
	if f.signer == nil {
		if held, done := fromAgent(f.public); held != nil {
			return Unlocked{k.Path, held, done}, nil
		}
	}
	signer, err := k.signer(f)
	if err == nil && !isTaken(signer.PublicKey()) {
		err = errWeak
	}
	return Unlocked{k.Path, signer, func() {}}, err
}

func (k Key) signer(f keyFile) (ssh.Signer, error) {
	if f.decrypt == nil {
		return f.signer, f.fault
	}
	if k.Passphrase == nil {
		return nil, errors.New("it has a passphrase, and there is no way to ask for it; add it with ssh-add")
	}
	passphrase, err := k.Passphrase()
	if err != nil {
		return nil, fmt.Errorf("unlocking it with its passphrase: %w", err)
	}
	return f.decrypt(passphrase)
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
