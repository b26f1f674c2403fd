package main

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/testkit"
)

const replicaPolicy = `
allow: [{tool: [read, spend]}]
hold: [{tool: pay, approver: finance}]
budgets: {spend: {tool: spend, limit: 10, per: hour}}
`

func save(t *testing.T, text []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	testkit.Must(t, os.WriteFile(path, text, 0o600))
	return path
}

// serve starts a server process, and returns its URL.
func serve(t *testing.T, policy string, flags ...string) (string, *exec.Cmd) {
	cmd := exec.CommandContext(t.Context(), "bridle", append([]string{"serve", "--json", "--listen", "127.0.0.1:0", "--dev", "--policy", save(t, []byte(policy))}, flags...)...)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var greeting struct{ URL string }
	testkit.Must(t, json.NewDecoder(bufio.NewReader(out)).Decode(&greeting))
	return greeting.URL, cmd
}

func addKey(t *testing.T, store []string, args ...string) string {
	var issued apikey.Credential
	testkit.Must(t, json.Unmarshal([]byte(run(t, append(append([]string{"keys", "add", "--json"}, args...), store...)...)), &issued))
	return issued.APIKey
}

func connect(t *testing.T, server, key string) *client.Client {
	c, err := client.New(client.Config{Server: server, APIKey: key})
	testkit.Must(t, err)
	return c
}

func expect(t *testing.T, c *client.Client, in intent.Intent, action intent.Action) intent.Decision {
	t.Helper()
	d, err := c.Guard(t.Context(), in)
	if d.Action != action {
		t.Errorf("%s: got %s %v, %v; want %s", in.Tool, d.Action, d.Reasons, err, action)
	}
	return d
}

// race sends a call n times at once, spread over the clients, and counts the releases.
func race(t *testing.T, clients []*client.Client, n int, in intent.Intent) int64 {
	var released atomic.Int64
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			if d, err := clients[i%len(clients)].Guard(t.Context(), in); err != nil {
				t.Error(err)
			} else if d.Released() {
				released.Add(1)
			}
		})
	}
	group.Wait()
	return released.Load()
}

func TestReplicasOnSQLite(t *testing.T) { testReplicas(t, "--data", t.TempDir()) }

func TestReplicasOnPostgres(t *testing.T) {
	testReplicas(t, "--database", testkit.Postgres(t), "--key-file", filepath.Join(t.TempDir(), "key"))
}

func testReplicas(t *testing.T, store ...string) {
	first, _ := serve(t, replicaPolicy, store...)
	second, process := serve(t, replicaPolicy, store...)
	sshKey, _ := testkit.SSHKey(t)
	botKey, clerkKey := addKey(t, store, "bot", "--agent"), addKey(t, store, "clerk", "--human", "--role", "finance,admin", "--ssh-key", sshKey+".pub")
	bots, clerk := []*client.Client{connect(t, first, botKey), connect(t, second, botKey)}, connect(t, first, clerkKey)
	pay, read := intent.Intent{Tool: "pay"}, intent.Intent{Tool: "read"}
	approve := func() {
		shown, err := clerk.Approval(t.Context(), expect(t, bots[1], pay, intent.Hold).ApprovalID)
		testkit.Must(t, err)
		_, err = clerk.Answer(t.Context(), shown, intent.Approve, "", client.SSHKey(sshKey, nil))
		testkit.Must(t, err)
	}

	if n := race(t, bots, 50, intent.Intent{Tool: "spend"}); n != 10 {
		t.Errorf("a budget of 10 released %d", n)
	}
	if approve(); race(t, bots, 20, pay) != 1 {
		t.Error("one approval did not release exactly once")
	}
	testkit.Must(t, clerk.Freeze(t.Context(), "bot", ""))
	expect(t, bots[1], read, intent.Block)
	testkit.Must(t, clerk.Unfreeze(t.Context(), "bot", ""))
	expect(t, bots[1], read, intent.Allow)

	approve()
	testkit.Must(t, process.Process.Kill())
	tightened, _ := serve(t, strings.Replace(replicaPolicy, "finance", "finance, quorum: 2", 1), store...)
	expect(t, connect(t, tightened, botKey), pay, intent.Hold)

	var export bytes.Buffer
	testkit.Must(t, clerk.Export(t.Context(), &export))
	report, err := audit.Verify(&export, audit.Trust{Key: run(t, append([]string{"audit", "key"}, store...)...)})
	if records := int64(3 + 50 + 2 + 20 + 4 + 2 + 1); !report.OK || report.Records != records {
		t.Errorf("got %+v, %v; want %d records", report, err, records)
	}
	run(t, append([]string{"audit", "verify"}, store...)...)
}

func TestTLSAndShutdown(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testkit.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	testkit.Must(t, err)
	certificate, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	store := []string{"--data", t.TempDir()}
	server, process := serve(t, replicaPolicy, append(store, "--tls-cert", save(t, certificate),
		"--tls-key", save(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))...)
	key := addKey(t, store, "bot", "--agent")

	expect(t, connect(t, server, key), intent.Intent{Tool: "read"}, intent.Block)
	trusting, err := client.New(client.Config{Server: server, APIKey: key, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}})
	testkit.Must(t, err)
	if expect(t, trusting, intent.Intent{Tool: "read"}, intent.Allow); runtime.GOOS != "windows" {
		testkit.Must(t, process.Process.Signal(os.Interrupt))
		testkit.Must(t, process.Wait())
	}
}

// startServer is the scripts' `serve VARIABLE ARGS...`, which puts the server's URL in a variable.
func startServer(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("bridle", append([]string{"serve", "--listen", "127.0.0.1:0"}, args[1:]...)...)
	cmd.Dir = ts.MkAbs(".")
	out, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	greeting := make([]byte, 4096)
	n, err := out.Read(greeting)
	ts.Check(err)
	var address string
	_, err = fmt.Sscanf(string(greeting[:n]), "Bridle is serving %s", &address)
	ts.Check(err)
	ts.Setenv(args[0], address)
	fmt.Fprint(ts.Stdout(), string(greeting[:n]))
}
