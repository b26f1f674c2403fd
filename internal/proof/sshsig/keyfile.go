package sshsig

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
)

// A keyFile is what can be told of a key's file without its passphrase.
type keyFile struct {
	// path is as a shell takes it, for the commands that errors give.
	path string
	// public is nil unless the file shows it.
	public ssh.PublicKey
	// One of these is set: the key, what decrypts it, or why just ssh-agent can sign with it.
	signer  ssh.Signer
	decrypt func(passphrase []byte) (ssh.Signer, error)
	fault   error
}

const (
	puttyMagic = "PuTTY-User-Key-File-"
	makeOne    = "make one with `ssh-keygen -t ed25519`"
)

var (
	errPassphrase = errors.New("the passphrase is wrong")
	errAlgorithm  = errors.New("it is damaged, or is not an Ed25519, NIST ECDSA or RSA key; " + makeOne)
)

func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789_./:-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// pemBlock returns the earliest block whose type has this ending, or nil. OpenSSL may put parameters or certificates before a key.
func pemBlock(text []byte, ending string) *pem.Block {
	for {
		block, rest := pem.Decode(text)
		if block == nil || strings.HasSuffix(block.Type, ending) {
			return block
		}
		text = rest
	}
}

func readKeyFile(path string, text []byte) keyFile {
	f := keyFile{path: shellWord(path)}
	block := pemBlock(text, "PRIVATE KEY")
	switch {
	case block == nil:
		f.readOther(text)
	case block.Type == "OPENSSH PRIVATE KEY":
		f.readOpenSSH(block)
	case block.Type == "ENCRYPTED PRIVATE KEY":
		f.decrypt = func(passphrase []byte) (ssh.Signer, error) { return f.decryptPKCS8(block, passphrase) }
	case block.Type == "DSA PRIVATE KEY":
		f.fault = errAlgorithm
	default:
		f.readPEM(block)
	}
	return f
}

// readOther is for a file that holds no private key in PEM.
func (f *keyFile) readOther(text []byte) {
	f.public, _ = parsePublic(text)
	if certificate, ok := f.public.(*ssh.Certificate); ok {
		f.public = certificate.Key
	}
	_, notDER := asn1.Unmarshal(text, new([]asn1.RawValue))
	switch {
	case f.public != nil:
		f.fault = errors.New("it is a public key that ssh-agent does not hold; give the private key, or add that with ssh-add")
	case bytes.HasPrefix(text, []byte(puttyMagic)):
		f.fault = fmt.Errorf("it is in PuTTY's format; run `puttygen %s -O private-openssh -o %[1]s.new`, and give that file", f.path)
	case notDER == nil:
		f.fault = f.rewrite("it is binary DER or PKCS #12, and not PEM")
	case bytes.Contains(text, []byte("PRIVATE KEY-----")):
		f.fault = errors.New("it is cut short, or its line breaks were lost; copy the whole file again")
	default:
		f.fault = errors.New("it holds no private key; give a file such as ~/.ssh/id_ed25519")
	}
}

// rewrite is for a key that OpenSSL reads and Go does not.
func (f *keyFile) rewrite(cause string) error {
	return fmt.Errorf("%s; run `openssl pkey -aes256 -in %s -out %[2]s.new`, and give that file", cause, f.path)
}

// The ciphers that package ssh reads, and the most rounds of bcrypt.
var openSSHCiphers = []string{"none", "aes256-ctr", "aes256-cbc"}

const maxRounds = 2048

// readOpenSSH reads the part that is never encrypted, as in OpenSSH's PROTOCOL.key.
func (f *keyFile) readOpenSSH(block *pem.Block) {
	var header struct {
		Cipher, KDF string
		Options     []byte
		Keys        uint32
		Public      []byte
		Rest        []byte `ssh:"rest"`
	}
	var options struct {
		Salt   string
		Rounds uint32
	}
	if ssh.Unmarshal(bytes.TrimPrefix(block.Bytes, []byte("openssh-key-v1\x00")), &header) == nil {
		f.public, _ = ssh.ParsePublicKey(header.Public)
		_ = ssh.Unmarshal(header.Options, &options) // A key with no passphrase has none.
	}
	reencrypt := fmt.Sprintf("add it to ssh-agent with `ssh-add %s`, or encrypt it afresh with `ssh-keygen -p -Z aes256-ctr -f %[1]s`", f.path)
	switch {
	case f.public == nil:
		f.fault = errAlgorithm
	case strings.HasPrefix(f.public.Type(), "sk-"):
		f.fault = fmt.Errorf("it stands for a security key, which signs through ssh-agent; run `ssh-add %s`", f.path)
	case !slices.Contains(openSSHCiphers, header.Cipher):
		f.fault = fmt.Errorf("it is encrypted with %.40q, which Bridle does not read; %s", header.Cipher, reencrypt)
	case options.Rounds > maxRounds:
		f.fault = fmt.Errorf("its passphrase takes more than the limit of %d rounds; %s", maxRounds, reencrypt)
	default:
		f.readPEM(block)
	}
}

// readPEM is for what package ssh reads.
func (f *keyFile) readPEM(block *pem.Block) {
	text := pem.EncodeToMemory(block)
	signer, err := ssh.ParsePrivateKey(text)
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	cipher, _, _ := strings.Cut(block.Headers["DEK-Info"], ",")
	switch {
	case err == nil:
		f.signer = signer
	case !locked:
		f.fault = errAlgorithm
	case !slices.Contains([]string{"", "DES-CBC", "DES-EDE3-CBC", "AES-128-CBC", "AES-192-CBC", "AES-256-CBC"}, cipher):
		f.fault = f.rewrite(fmt.Sprintf("it is encrypted with %.40q, which Bridle does not read", cipher))
	default:
		f.decrypt = func(passphrase []byte) (ssh.Signer, error) {
			signer, err := ssh.ParsePrivateKeyWithPassphrase(text, passphrase)
			if errors.Is(err, x509.IncorrectPasswordError) {
				return nil, errPassphrase
			} else if err != nil { // In the older format, a wrong passphrase may just give noise.
				return nil, fmt.Errorf("%w, or %w", errPassphrase, errAlgorithm)
			}
			return signer, nil
		}
	}
}

func (f *keyFile) decryptPKCS8(block *pem.Block, passphrase []byte) (_ ssh.Signer, err error) {
	defer func() {
		if recover() != nil { // The package does not check the lengths of the IV and the ciphertext.
			err = errAlgorithm
		}
	}()
	key, _, err := pkcs8.ParsePrivateKey(block.Bytes, passphrase)
	switch {
	case err == nil:
	case len(passphrase) == 0:
		return nil, f.rewrite("the passphrase that was given is empty, and this format needs one")
	case strings.Contains(err.Error(), "incorrect password"): // It says so of whatever it cannot parse.
		return nil, fmt.Errorf("%w, or %w", errPassphrase, errAlgorithm)
	default:
		return nil, f.rewrite("it is encrypted in a way that Bridle does not read")
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, errAlgorithm
	}
	return signer, nil
}

// rfc4716 finds the key in what PuTTY and `ssh-keygen -e` write. A header has a colon, and goes on after a backslash.
const rfc4716 = `^\s*---- BEGIN SSH2 PUBLIC KEY ----\r?\n(?:.*:(?:.*\\\r?\n)*.*\n)*([A-Za-z0-9+/=\r\n]+)---- END SSH2 PUBLIC KEY ----`

// parsePublic returns the earliest public key in a text, in OpenSSH's form, PEM or that of RFC 4716, or nil.
func parsePublic(text []byte) (_ ssh.PublicKey, several bool) {
	if key, _, _, rest, err := ssh.ParseAuthorizedKey(text); err == nil {
		return key, len(bytes.TrimSpace(rest)) > 0
	}
	var key ssh.PublicKey
	if found := regexp.MustCompile(rfc4716).FindSubmatch(text); found != nil {
		blob, _ := base64.StdEncoding.DecodeString(string(found[1]))
		key, _ = ssh.ParsePublicKey(blob)
	} else if block := pemBlock(text, "PUBLIC KEY"); block != nil {
		plain, err := x509.ParsePKIXPublicKey(block.Bytes)
		if err != nil {
			plain, err = x509.ParsePKCS1PublicKey(block.Bytes)
		}
		if err == nil {
			key, _ = ssh.NewPublicKey(plain)
		}
	}
	return key, bytes.Count(text, []byte("PUBLIC KEY")) > 2
}
