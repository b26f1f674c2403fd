// Package sshsig makes and checks signatures in OpenSSH's format (its PROTOCOL.sshsig), which
// `ssh-keygen -Y sign` writes and `ssh-keygen -Y verify` reads.
package sshsig

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	magic   = "SSHSIG"
	pemType = "SSH SIGNATURE"
	// maxArmored has room for a 16,384-bit RSA key.
	maxArmored = 8 << 10
)

// The two structures that follow the magic: the signature, and what it is over.
type (
	envelope struct {
		Version                   uint32
		PublicKey                 []byte
		Namespace, Reserved, Hash string
		Signature                 []byte
	}
	signedData struct {
		Namespace, Reserved, Hash string
		Digest                    []byte
	}
)

func toSign(namespace, hash string, message []byte) []byte {
	short, long := sha256.Sum256(message), sha512.Sum512(message)
	digest := long[:]
	if hash == "sha256" {
		digest = short[:]
	}
	return append([]byte(magic), ssh.Marshal(signedData{Namespace: namespace, Hash: hash, Digest: digest})...)
}

// Sign returns the armored signature of message. It is good in that namespace alone.
func Sign(signer ssh.Signer, namespace string, message []byte) (string, error) {
	data := toSign(namespace, "sha512", message)
	var signature *ssh.Signature
	var err error
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok && signer.PublicKey().Type() == ssh.KeyAlgoRSA {
		signature, err = chooser.SignWithAlgorithm(rand.Reader, data, ssh.KeyAlgoRSASHA512)
	} else {
		signature, err = signer.Sign(rand.Reader, data)
	}
	if err != nil {
		return "", fmt.Errorf("signing: %w", err)
	}
	blob := ssh.Marshal(envelope{1, signer.PublicKey().Marshal(), namespace, "", "sha512", ssh.Marshal(signature)})
	return string(pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: append([]byte(magic), blob...)})), nil
}

// Verify checks a signature, and returns the key that made it, as PublicKey spells it.
// Whose key that is, if anyone's, is for the caller to find out.
func Verify(armored, namespace string, message []byte) (string, error) {
	var e envelope
	var signature ssh.Signature
	block, rest := pem.Decode([]byte(armored))
	// It goes into the log as it is, so it may hold nothing but itself.
	alone := strings.HasPrefix(armored, "-----BEGIN "+pemType) && strings.Count(armored, "-----") == 4 && len(bytes.TrimSpace(rest)) == 0
	if !alone || len(armored) > maxArmored || block == nil || block.Type != pemType || len(block.Headers) > 0 ||
		!bytes.HasPrefix(block.Bytes, []byte(magic)) || ssh.Unmarshal(block.Bytes[len(magic):], &e) != nil ||
		e.Version != 1 || e.Reserved != "" || ssh.Unmarshal(e.Signature, &signature) != nil {
		return "", errors.New("the signature is not in OpenSSH's format, which starts -----BEGIN SSH SIGNATURE-----")
	}
	if e.Namespace != namespace {
		return "", fmt.Errorf("the signature is for another purpose; sign in the namespace %s", namespace)
	}
	key, err := ssh.ParsePublicKey(e.PublicKey)
	if err != nil || e.Hash != "sha512" && e.Hash != "sha256" || signature.Format == ssh.KeyAlgoRSA || // which is SHA-1
		key.Verify(toSign(namespace, e.Hash, message), &signature) != nil {
		return "", errors.New("the signature does not match the statement")
	}
	return keyText(key), nil
}

func keyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

var keyTypes = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256,
	ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA,
}

var errWeak = errors.New("this key is too weak, or of a kind that is not taken; " + makeOne)

func isTaken(key ssh.PublicKey) bool {
	return slices.Contains(keyTypes, key.Type()) && !isShortRSA(key)
}

// PublicKey reads the text of a public key's file, and returns its key in one spelling, with no comment.
func PublicKey(text string) (string, error) {
	if strings.HasPrefix(text, puttyMagic) {
		return "", errors.New("this is a private key of PuTTY's; give its public half, which `puttygen -L FILE` prints")
	} else if strings.Contains(text, "PRIVATE KEY") {
		return "", errors.New("this is a private key; give the .pub file beside it, " +
			"or what `ssh-keygen -y -f FILE` prints, or for a key of OpenSSL's `openssl pkey -pubout -in FILE`")
	}
	key, several := parsePublic([]byte(text))
	_, certificate := key.(*ssh.Certificate)
	switch {
	case key == nil && strings.Contains(text, "PUBLIC KEY"):
		return "", errAlgorithm
	case key == nil:
		return "", errors.New("this is not an SSH public key, which is one line such as `ssh-ed25519 AAAA…`")
	case several:
		return "", errors.New("this holds several keys; give each by itself")
	case certificate:
		return "", errors.New("this is a certificate; give the .pub file of the key itself")
	case !isTaken(key):
		return "", errWeak
	}
	return keyText(key), nil
}

func isShortRSA(key ssh.PublicKey) bool {
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		r, ok := plain.CryptoPublicKey().(*rsa.PublicKey)
		return ok && r.N.BitLen() < 2048
	}
	return false
}
