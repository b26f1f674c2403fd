// Package interop tests the bridle binary with other people's programs. It is a module of its
// own, so that they stay out of users' builds.
package interop

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// bin holds the programs that TestMain builds.
var bin string

// binVariable names it to a test that is started again in a jail.
const binVariable = "BRIDLE_TEST_BIN"

func TestMain(m *testing.M) {
	bin = os.Getenv(binVariable)
	if bin != "" {
		m.Run()
		return
	}
	var err error
	if bin, err = os.MkdirTemp("", "bridle-interop"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(bin) }()
	if err := os.Chmod(bin, 0o755); err != nil { // A jail's user runs them too.
		panic(err)
	}
	const everything = "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"
	for program, dir := range map[string]string{"./cmd/bridle": "..", "./records": ".", everything: "."} {
		if out, err := exec.Command("go", "build", "-C", dir, "-o", bin, program).CombinedOutput(); err != nil {
			panic(fmt.Sprintf("building %s: %v\n%s", program, err, out))
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); strings.Contains(got, absent) == ok {
			t.Fatalf("want %s in: %s", part, got)
		}
	}
}

// npm returns the path of a file in an installed package, or skips the test.
func npm(t *testing.T, file string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("node_modules", "@modelcontextprotocol", file))
	must(t, err)
	_, err = os.Stat(path)
	needs(t, "Node 22 and `npm ci` in interop", err)
	return path
}

// A site is a project's folder, with a store and a policy outside it.
type site struct {
	*testing.T
	dir, data, policy string
}

func newSite(t *testing.T, policy string) site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := site{t, dir, t.TempDir(), filepath.Join(t.TempDir(), "guard.yaml")}
	must(t, os.WriteFile(s.policy, []byte(policy), 0o600))
	return s
}

func (s site) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), name, args...)
	cmd.Dir = s.dir
	return cmd
}

func (s site) bridle(args ...string) *exec.Cmd {
	return s.command(filepath.Join(bin, "bridle"), append([]string{"--data", s.data}, args...)...)
}

func (s site) run(cmd *exec.Cmd) string {
	s.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return string(out)
}

func (s site) start(cmd *exec.Cmd) {
	must(s.T, cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // The test's context kills it.
}

// everything starts the conformance suite's server, and returns its URL.
func (s site) everything(stateless bool) string { return s.upstream("everything-server", stateless) }

func (s site) upstream(program string, stateless bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.T, err)
	address := listener.Addr().String()
	must(s.T, listener.Close())
	s.start(s.command(filepath.Join(bin, program), "-http="+address, fmt.Sprint("-stateless=", stateless)))
	for range 3000 {
		if conn, err := net.Dial("tcp", address); err == nil {
			must(s.T, conn.Close())
			return "http://" + address + "/mcp"
		}
		time.Sleep(20 * time.Millisecond)
	}
	s.Fatal("the server did not start")
	return ""
}

// gateway starts the proxy before a server, and returns its URL and an agent's key.
func (s site) gateway(upstream string) (url, key string) {
	key = s.agentKey()
	return s.listening(s.bridle("mcp", "--json", "--policy", s.policy, "--wait", "0s", "--upstream", upstream, "--listen", "127.0.0.1:0")), key
}

func (s site) agentKey() string {
	var said struct{ APIKey string }
	must(s.T, json.Unmarshal([]byte(s.run(s.bridle("keys", "add", "bot", "--agent", "--json"))), &said))
	return said.APIKey
}

// listening starts a command that serves, and returns the URL that it prints.
func (s site) listening(cmd *exec.Cmd) string {
	var said struct{ URL string }
	out, err := cmd.StdoutPipe()
	must(s.T, err)
	s.start(cmd)
	must(s.T, json.NewDecoder(bufio.NewReader(out)).Decode(&said))
	return said.URL
}
