package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/testkit"
)

// Each purse is a daily budget, and so is each user's allowance, so that every fault can meet one that is just running out.
// There is no end of users.
const purses, budgetLimit = 256, 10

func policy() string {
	text := fmt.Appendf(nil, `
remember: {quotes: {from: quote, key: result.item, keep: {price: result.price}}}
allow:
  - tool: [read, send, note, tick, "spend.*", draw, quote, inspect]
  - {tool: ship, after: inspect}
  - {tool: buy, when: "seen.quotes[args.item].price == args.price"}
redact: [{tool: note}]
hold: [{tool: pay, approver: finance}]
budgets:
  pace: {tool: tick, limit: %d, per: second}
  allowance: {tool: draw, limit: %[1]d, per: day, by: user}
`, budgetLimit)
	for purse := range purses {
		text = fmt.Appendf(text, "  purse-%d: {tool: spend.%[1]d, limit: %d, per: day}\n", purse, budgetLimit)
	}
	return string(text)
}

// A site is a store with an agent and an approver, and the places where servers run on it.
type site struct {
	t                   *testing.T
	dir                 string
	store               []string
	agentKey, personKey string
	signer              client.Signer
	replicas            [2]atomic.Pointer[server]
}

func onSQLite(t *testing.T) *site { return newSite(t, "--data", "store") }

func onPostgres(t *testing.T, url string) *site {
	return newSite(t, "--database", url, "--key-file", "key")
}

func newSite(t *testing.T, store ...string) *site {
	sshKey, _ := testkit.SSHKey(t)
	s := &site{t: t, dir: testkit.Folder(t, map[string]string{"guard.yaml": policy()}), store: store, signer: client.SSHKey(sshKey, nil)}
	s.agentKey = s.addKey("bot", "--agent")
	s.personKey = s.addKey("clerk", "--human", "--role", "finance", "--ssh-key", sshKey+".pub")
	return s
}

func (s *site) command(args ...string) *exec.Cmd {
	return command(s.t.Context(), s.dir, *binary, slices.Concat(args, s.store)...)
}

func (s *site) run(args ...string) []byte {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("bridle %v: %v\n%s", args, err, out)
	}
	return out
}

func (s *site) addKey(args ...string) string {
	var issued apikey.Credential
	testkit.Must(s.t, json.Unmarshal(s.run(append([]string{"keys", "add", "--json"}, args...)...), &issued))
	return issued.APIKey
}

// A server is one life of a replica.
type server struct {
	url           string
	agent, person *client.Client
	cmd           *exec.Cmd
	// answered counts decisions that were received, and failed requests that were sent and got none.
	answered, failed atomic.Int64
}

var serveArgs = []string{"serve", "--json", "--listen", "127.0.0.1:0", "--dev", "--policy", "guard.yaml"}

// start runs a server as a replica, and returns once it listens.
func (s *site) start(replica int) *server {
	s.t.Helper()
	cmd, log := s.command(serveArgs...), new(bytes.Buffer)
	cmd.Stderr = log
	out, err := cmd.StdoutPipe()
	testkit.Must(s.t, err)
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Wait()
		if _, trace, found := strings.Cut(log.String(), "panic"); found {
			s.t.Errorf("a server panicked: %.2000s", trace)
		}
	})
	var greeting struct{ URL string }
	if json.NewDecoder(out).Decode(&greeting) != nil {
		s.t.Fatalf("the server did not start: %v\n%s", cmd.Wait(), log)
	}
	return s.connect(replica, greeting.URL, cmd)
}

func (s *site) connect(replica int, url string, cmd *exec.Cmd) *server {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	s.t.Cleanup(transport.CloseIdleConnections)
	as := func(key string) *client.Client {
		c, err := client.New(client.Config{Server: url, APIKey: key, Transport: transport})
		testkit.Must(s.t, err)
		return c
	}
	up := &server{url: url, agent: as(s.agentKey), person: as(s.personKey), cmd: cmd}
	s.replicas[replica].Store(up)
	return up
}

// kill ends a replica with SIGKILL. No new request goes to its port, which may become another's.
func (s *site) kill(replica int) *server {
	down := s.replicas[replica].Swap(nil)
	testkit.Must(s.t, down.cmd.Process.Kill())
	_ = down.cmd.Wait()
	return down
}

func (s *site) running() (up []*server) {
	for i := range s.replicas {
		if r := s.replicas[i].Load(); r != nil {
			up = append(up, r)
		}
	}
	return up
}

// pick returns any server that runs, or nil.
func (s *site) pick() *server {
	if up := s.running(); up != nil {
		return up[rand.N(len(up))]
	}
	return nil
}

// get reads a route as the approver.
func (s *site) get(path string) *http.Response {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.pick().url+path, nil)
	testkit.Must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.personKey)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(s.t, err)
	return response
}

func (s *site) ready() bool {
	response := s.get("/readyz")
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
