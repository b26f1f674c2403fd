package sshsig_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/testkit"
)

const message = `{"verdict":"approve"}`

func keygen(t *testing.T, input string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "ssh-keygen", append([]string{"-q"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("ssh-keygen %v: %v", args, err)
	}
	return string(out)
}

func publicOf(t *testing.T, path string) (string, error) {
	text, err := os.ReadFile(path + ".pub")
	testkit.Must(t, err)
	return sshsig.PublicKey(string(text))
}

func TestOpenSSHAgreesBothWays(t *testing.T) {
	testkit.Program(t, "ssh-keygen")
	t.Setenv("SSH_AUTH_SOCK", "")
	for _, kind := range [][]string{{"ed25519"}, {"ecdsa"}, {"rsa", "-b", "2048"}} {
		path := filepath.Join(t.TempDir(), "id")
		keygen(t, "", append([]string{"-f", path, "-N", "", "-t"}, kind...)...)
		public, err := publicOf(t, path)
		testkit.Must(t, err)
		theirs := keygen(t, message, "-Y", "sign", "-f", path, "-n", "ns")
		if key, err := sshsig.Verify(theirs, "ns", []byte(message)); key != public {
			t.Errorf("%s: %v", kind, err)
		}

		keygen(t, "", "-p", "-a", "1", "-f", path, "-P", "", "-N", "open sesame")
		for _, wrong := range []func() ([]byte, error){nil, func() ([]byte, error) { return []byte("no"), nil }} {
			if _, err := (sshsig.Key{Path: path, Passphrase: wrong}).Sign("ns", nil); err == nil || !strings.Contains(err.Error(), "passphrase") {
				t.Errorf("%s: %v", kind, err)
			}
		}
		ours, err := sshsig.Key{Path: path, Passphrase: func() ([]byte, error) { return []byte("open sesame"), nil }}.Sign("ns", []byte(message))
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(path+".sig", []byte(ours), 0o600))
		testkit.Must(t, os.WriteFile(path+".allowed", []byte("someone "+public), 0o600))
		keygen(t, message, "-Y", "verify", "-f", path+".allowed", "-I", "someone", "-n", "ns", "-s", path+".sig")
	}
	weak := filepath.Join(t.TempDir(), "id")
	keygen(t, "", "-f", weak, "-N", "", "-t", "rsa", "-b", "1024")
	if _, err := publicOf(t, weak); err == nil {
		t.Error("a 1024-bit key was taken")
	}
}

func TestAnAgentSignsForAPublicKey(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("ssh-agent is reached through a Unix socket")
	}
	path, public := testkit.SSHKey(t)
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	private, err := ssh.ParseRawPrivateKey(text)
	testkit.Must(t, err)
	ring := agent.NewKeyring()
	t.Chdir(t.TempDir()) // A socket's path must be short.
	listener, err := net.Listen("unix", "agent")
	testkit.Must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(ring, conn)
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", "agent")
	if _, err := (sshsig.Key{Path: path + ".pub"}).Sign("ns", nil); err == nil || !strings.Contains(err.Error(), "ssh-add") {
		t.Errorf("with an empty agent: %v", err)
	}
	testkit.Must(t, ring.Add(agent.AddedKey{PrivateKey: private}))
	signature, err := sshsig.Key{Path: path + ".pub"}.Sign("ns", []byte(message))
	testkit.Must(t, err)
	if key, err := sshsig.Verify(signature, "ns", []byte(message)); key+"\n" != public {
		t.Error(err)
	}
}

func FuzzVerify(f *testing.F) {
	path, _ := testkit.SSHKey(f)
	good, err := sshsig.Key{Path: path}.Sign("ns", []byte(message))
	testkit.Must(f, err)
	f.Add(good, "other", message)
	f.Add(good, "ns", message+" ")
	f.Add(good[:100], "ns", message)
	f.Fuzz(func(t *testing.T, signature, namespace, text string) {
		if _, err := sshsig.Verify(signature, namespace, []byte(text)); err == nil && (namespace != "ns" || text != message) {
			t.Error("a signature held for something that was never signed")
		}
	})
}
