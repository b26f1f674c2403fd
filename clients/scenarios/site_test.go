// Package scenarios runs one table of scenarios through each client, against the real binary.
// By itself it tests the Go client. .ci/clients packs the other two, and passes -python.
package scenarios

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

var python = flag.String("python", "", "also test the clients that .ci/clients has packed, with this Python")

// binary is the built bridle, and installed the folder of the other clients, if they are tested.
var binary, installed string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "bridle-scenarios")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "bridle")
	prepare(".", "go", "build", "-o", binary, "../../cmd/bridle")
	if flag.Parse(); *python != "" {
		installed = dir
		install()
	}
	m.Run()
}

func prepare(dir, program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", cmd.Args, err, out))
	}
}

// A site is a server with tasks, a connector, an agent and three people.
type site struct {
	url string
	// child, if not nil, has the settings of a harness with no server, on the same store and files. Otherwise the site is governed.
	child            map[string]string
	apiKeys, sshKeys map[string]string

	mu        sync.Mutex
	delivered []json.RawMessage // to the connector
}

func newSite(t *testing.T) *site { return openSite(t, false) }

func openSite(t *testing.T, withChild bool) *site {
	testkit.WatchSources("../..")
	s, data := &site{apiKeys: map[string]string{"stranger": "no-such-key"}, sshKeys: map[string]string{}}, t.TempDir()
	enrol := func(role, name string, flags ...string) {
		s.apiKeys[role] = strings.TrimSpace(output(t, exec.Command(binary, append([]string{"--data", data, "keys", "add", name}, flags...)...)))
	}
	enrol("agent", "shop-support", "--agent")
	for name, role := range map[string]string{"maker": "admin", "checker": "admin", "lead": "finance"} {
		s.sshKeys[name], _ = testkit.SSHKey(t)
		enrol(name, name, "--human", "--role", role, "--role", "shift-lead", "--ssh-key", s.sshKeys[name]+".pub")
	}
	connector := httptest.NewServer(http.HandlerFunc(s.connect))
	t.Cleanup(connector.Close)
	action := read(t, "../../examples/refunds/policies/store-credit/1.0.0/policy.json").Literal()
	connection := fmt.Appendf(nil, `{"action":"credit.issue","policy":"store-credit","url":%q}`, connector.URL)
	files := map[string]string{"data": data, "spec": absolute(t, "../../examples/expenses/harness.yaml"), "env": "offline"}
	serve := exec.CommandContext(t.Context(), binary, "serve", "--json", "--listen", "127.0.0.1:0")
	if withChild {
		files["policy"] = absolute(t, "testdata/guard.yaml")
		files["policies"] = testkit.Folder(t, map[string]string{"store-credit/1.0.0/policy.json": string(action), "credit.json": string(connection)})
		s.child, serve.Args = files, append(serve.Args, "--dev")
	}
	for name, value := range files {
		serve.Args = append(serve.Args, "--"+name, value)
	}
	greeting, err := serve.StdoutPipe()
	testkit.Must(t, err)
	start(t, serve)
	var said struct{ URL string }
	testkit.Must(t, json.NewDecoder(greeting).Decode(&said))
	s.url = said.URL
	if !withChild {
		s.enact(t, intent.ActionPolicy, action)
		s.enact(t, intent.GuardPolicy, read(t, "testdata/guard.yaml").Literal())
		s.enact(t, intent.Connector, connection)
	}
	return s
}

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	testkit.Must(t, err)
	return path
}

// connect answers with the call that it was sent, and with the status that its parameters ask for.
func (s *site) connect(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delivered = append(s.delivered, body)
	var call struct{ Parameters struct{ Status int } }
	if json.Unmarshal(body, &call) == nil && call.Parameters.Status != 0 {
		w.WriteHeader(call.Parameters.Status)
	}
	_, _ = w.Write(body)
}

func (s *site) as(t *testing.T, who string) *client.Client {
	c, err := client.New(client.Config{Server: s.url, APIKey: s.apiKeys[who]})
	testkit.Must(t, err)
	return c
}

func (s *site) enact(t *testing.T, kind intent.ChangeKind, content []byte) {
	change, err := s.as(t, "maker").Propose(t.Context(), intent.Proposal{Kind: kind, Reason: "Go live.", Content: content})
	testkit.Must(t, err)
	_, err = s.as(t, "checker").AnswerChange(t.Context(), change, intent.Approve, "", client.SSHKey(s.sshKeys["checker"], nil))
	testkit.Must(t, err)
}

func read(t *testing.T, path string) jsonv.Value {
	file, err := os.Open(path)
	testkit.Must(t, err)
	defer file.Close()
	root, err := doc.Read(path, file, intent.Limits{}.OrDefault())
	testkit.Must(t, err)
	return root.Value()
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return string(out)
}

// start runs a command that the test's context ends.
func start(t *testing.T, cmd *exec.Cmd) {
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
}
