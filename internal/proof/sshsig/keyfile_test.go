package sshsig_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/testkit"
)

const phrase = "sesame"

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func signWith(path, passphrase string) (string, error) {
	signature, err := sshsig.Key{Path: path, Passphrase: func() ([]byte, error) { return []byte(passphrase), nil }}.Sign("ns", []byte(message))
	if err != nil {
		return "", err
	}
	return sshsig.Verify(signature, "ns", []byte(message))
}

// keyKinds are scripts that write the file k, each with the cause of its refusal, or "" if it signs.
func keyKinds() map[string]string {
	const (
		keygen  = "ssh-keygen -q -a 1 -f k "
		ed25519 = "openssl genpkey -algorithm ed25519 "
		curve   = "openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:"
		p256    = curve + "P-256 "
		locked  = " -passout pass:sesame -out k"
		unread  = "which Bridle does not read"
		other   = "is not an Ed25519"
		public  = "it is a public key"
	)
	kinds := map[string]string{
		keygen + "-N sesame -t ed25519 -Z aes256-cbc": "",
		keygen + "-N '' -t rsa -b 1024":               "too weak",

		ed25519 + "-out k":                                  "",
		ed25519 + "| openssl pkey -aes128" + locked:         "",
		ed25519 + "| openssl pkey -des3" + locked:           "",
		ed25519 + "| openssl pkcs8 -topk8" + locked:         "",
		ed25519 + "| openssl pkcs8 -topk8 -scrypt" + locked: "",
		p256 + "| openssl ec -des3" + locked:                "",
		curve + "P-521 -out k":                              "",
		"openssl ecparam -genkey -name prime256v1 -out k":   "",
		"openssl genrsa -aes256" + locked + " 2048":         "",

		ed25519 + "| openssl pkey -camellia256" + locked:                  "in a way that Bridle does not read",
		ed25519 + "| openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES" + locked:     "in a way that Bridle does not read",
		ed25519 + "| openssl pkcs8 -topk8 -v2prf hmacWithSHA512" + locked: "in a way that Bridle does not read",
		p256 + "| openssl ec -camellia128" + locked:                       unread,
		ed25519 + "-outform DER -out k":                                   "binary DER",
		ed25519 + "| openssl pkcs8 -topk8 -outform DER" + locked:          "binary DER",
		p256 + "| openssl pkcs12 -export -nocerts" + locked:               "PKCS #12",

		"openssl genpkey -algorithm ed448 -out k":                          other,
		"openssl genpkey -algorithm x25519 -out k":                         other,
		"openssl genpkey -algorithm ed448 | openssl pkey -aes256" + locked: other,
		curve + "secp256k1 -out k":                                         other,
		curve + "P-224 -out k":                                             other,

		ed25519 + "| openssl pkey -pubout -out k":                                    public,
		keygen + "-N '' -t ed25519; mv k.pub k":                                      public,
		keygen + "-N '' -t ed25519; ssh-keygen -e -f k.pub >k":                       public,
		keygen + "-N '' -t ed25519; ssh-keygen -q -s k -I me k.pub; mv k-cert.pub k": public,
		ed25519 + "| head -n 2 >k":                                                   "cut short",
		ed25519 + "| tr '\\n' ' ' >k":                                                "line breaks",
		": >k":                                                                       "no private key",
	}
	for cipher := range strings.FieldsSeq(`3des-cbc aes128-cbc aes192-cbc aes128-ctr aes192-ctr
		aes128-gcm@openssh.com aes256-gcm@openssh.com chacha20-poly1305@openssh.com`) {
		kinds[keygen+"-N sesame -t ed25519 -Z "+cipher] = cipher + `", ` + unread
	}
	for _, kind := range []string{"ecdsa -m PEM", "ecdsa -b 384 -m PKCS8", "rsa -b 2048 -m PEM", "rsa -b 2048 -m PKCS8"} {
		kinds[keygen+"-N '' -t "+kind], kinds[keygen+"-N sesame -t "+kind] = "", ""
	}
	return kinds
}

func TestEveryKindOfKeySignsOrSaysWhyNot(t *testing.T) {
	for _, program := range []string{"sh", "ssh-keygen", "openssl"} {
		testkit.Program(t, program)
	}
	t.Setenv("SSH_AUTH_SOCK", "")
	kinds := keyKinds()
	if _, err := exec.LookPath("puttygen"); err == nil {
		kinds["puttygen -t ed25519 --new-passphrase /dev/null -o k"] = "PuTTY"
	}
	// What each fix would ask for on a terminal.
	answers := map[string]string{
		"ssh-keygen": " -a 1 -P sesame -N sesame", "openssl": " -passin pass:sesame -passout pass:sesame", "puttygen": "",
	}
	fixes := regexp.MustCompile("`((ssh-keygen) -p [^`]*|(openssl|puttygen) [^`]*)`")
	for script, cause := range kinds {
		dir := t.TempDir()
		shell(t, dir, script)
		path := filepath.Join(dir, "it's a key")
		testkit.Must(t, os.Rename(filepath.Join(dir, "k"), path))
		_, err := signWith(path, phrase)
		if (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", script, err, cause)
			continue
		}
		if err == nil {
			if _, err := signWith(path, "wrong"); strings.Contains(script, phrase) && (err == nil || !strings.Contains(err.Error(), "is wrong")) {
				t.Errorf("%s, with a wrong passphrase: %v", script, err)
			}
		} else if fix := fixes.FindStringSubmatch(err.Error()); fix != nil {
			shell(t, dir, fix[1]+answers[fix[2]+fix[3]])
			if fix[2] == "" {
				path += ".new"
			}
			if _, err := signWith(path, phrase); err != nil {
				t.Errorf("%s, after %s: %v", script, fix[1], err)
			}
		}
	}
}

func TestEveryFormOfAPublicKeyIsOneKey(t *testing.T) {
	testkit.Program(t, "sh")
	testkit.Program(t, "ssh-keygen")
	dir := t.TempDir()
	shell(t, dir, `ssh-keygen -q -N '' -t rsa -b 2048 -f k; for m in RFC4716 PKCS8 PEM; do ssh-keygen -e -m $m -f k.pub >$m.pub; done`)
	want, err := signWith(filepath.Join(dir, "k"), "")
	testkit.Must(t, err)
	for _, name := range []string{"k", "RFC4716", "PKCS8", "PEM"} {
		text, err := os.ReadFile(filepath.Join(dir, name+".pub"))
		testkit.Must(t, err)
		for _, saved := range []string{string(text), strings.ReplaceAll(string(text), "\n", "\r\n")} {
			if got, err := sshsig.PublicKey(saved); got != want {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
			if _, err := sshsig.PublicKey(saved + saved); err == nil || !strings.Contains(err.Error(), "several") {
				t.Errorf("%s twice: %v", name, err)
			}
		}
	}
}

// ssh-keygen needs the device to make such a file, so this one is laid out by hand, as in PROTOCOL.key and PROTOCOL.u2f.
func TestASecurityKeyIsSentToTheAgent(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "")
	public := ssh.Marshal(struct {
		Type, Key, Application string
	}{ssh.KeyAlgoSKED25519, strings.Repeat("k", ed25519.PublicKeySize), "ssh:"})
	for _, cipher := range []string{"none", "aes256-ctr"} {
		body := ssh.Marshal(struct {
			Cipher, KDF, Options string
			Keys                 uint32
			Public, Private      []byte
		}{cipher, "none", "", 1, public, nil})
		text := pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: append([]byte("openssh-key-v1\x00"), body...)})
		_, err := signWith(filepath.Join(testkit.Folder(t, map[string]string{"k": string(text)}), "k"), phrase)
		if err == nil || !strings.Contains(err.Error(), "security key") || !strings.Contains(err.Error(), "ssh-add") {
			t.Errorf("%s: %v", cipher, err)
		}
	}
}

func TestAKeyIsUnlockedOnce(t *testing.T) {
	_, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(phrase))
	testkit.Must(t, err)
	t.Setenv("SSH_AUTH_SOCK", "")
	path, asked := filepath.Join(testkit.Folder(t, map[string]string{"k": string(pem.EncodeToMemory(block))}), "k"), 0
	key, err := sshsig.Key{Path: path, Passphrase: func() ([]byte, error) {
		asked++
		return []byte(phrase), nil
	}}.Unlock()
	testkit.Must(t, err)
	defer key.Close()
	for _, text := range []string{"one", "two"} {
		signature, err := key.Sign("ns", []byte(text))
		testkit.Must(t, err)
		if _, err := sshsig.Verify(signature, "ns", []byte(text)); err != nil || asked != 1 {
			t.Errorf("%v, after %d questions", err, asked)
		}
	}
}

func FuzzKeyFile(f *testing.F) {
	path, public := testkit.SSHKey(f)
	private, err := os.ReadFile(path)
	testkit.Must(f, err)
	f.Add(private)
	f.Add(bytes.ReplaceAll(private, []byte("OPENSSH"), []byte("ENCRYPTED")))
	f.Add([]byte(public))
	f.Add([]byte("---- BEGIN SSH2 PUBLIC KEY ----\nComment: a\\\nb\n" + strings.Fields(public)[1] + "\n---- END SSH2 PUBLIC KEY ----\n"))
	f.Setenv("SSH_AUTH_SOCK", "")
	f.Fuzz(func(t *testing.T, text []byte) {
		if key, err := sshsig.PublicKey(string(text)); err == nil {
			if again, _ := sshsig.PublicKey(key); again != key {
				t.Errorf("%q is read as %q", key, again)
			}
		}
		testkit.Must(t, os.WriteFile(path, text, 0o600))
		if _, err := signWith(path, phrase); err != nil && !strings.HasPrefix(err.Error(), "SSH key "+path) {
			t.Errorf("the file is not named, or its signature is bad: %v", err)
		}
	})
}
