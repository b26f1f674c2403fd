package mcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// TestMain can be a server's process. It then joins its streams to a socket, where a test plays the server.
func TestMain(m *testing.M) {
	address := os.Getenv("PLAYED_AT")
	if address == "" {
		testkit.Main(m)
		return
	}
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		os.Exit(1)
	}
	fmt.Fprintln(conn, "key:"+os.Getenv("BRIDLE_API_KEY"))
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(3)
}

const policy = `
provenance: balanced
tools: {send: {destinations: [to]}}
allow: [{tool: [read, note, send]}]
redact: [{tool: note}]
hold: [{tool: pay, approver: finance}]
block: [{tool: read, when: {path: {exists: true, eq: /etc/shadow}}, reason: Not that file.}]
`

// A site is a real store, and the settings of a proxy on it.
type site struct {
	testing.TB
	engine *core.Core
	config Config
}

func newSite(t testing.TB, policy string) *site {
	p, err := guard.Load(guard.Source{Text: strings.NewReader(policy)})
	testkit.Must(t, err)
	e, err := core.Open(t.Context(), core.Config{Policy: p, Data: t.TempDir()})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, e.Close()) })
	return &site{t, e, Config{
		Source: "test", Limits: intent.Limits{Bytes: 1 << 16}.OrDefault(), Log: slog.New(slog.DiscardHandler),
		Describe: func(string, jsonv.Value) *intent.Host { return &intent.Host{} },
	}}
}

func (s *site) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("still waiting for", what)
		}
	}
}

func (s *site) pending() (id string) {
	s.Helper()
	s.eventually("a hold", func() bool {
		for a, err := range s.engine.Approvals(s.Context(), intent.Pending, 0) {
			testkit.Must(s, err)
			id = a.ID
		}
		return id != ""
	})
	return id
}

// answer has a new person answer the hold that is pending, and returns what they were shown.
func (s *site) answer(verdict intent.Verdict) intent.Approval {
	s.Helper()
	id := s.pending()
	path, public := testkit.SSHKey(s)
	issued, err := s.engine.AddKey(s.Context(), intent.Identity{Name: "for-" + id, Holder: intent.Human, Roles: []string{"finance"}, SSHKeys: []string{public}})
	testkit.Must(s, err)
	person, err := s.engine.WithKey(s.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(s, err)
	shown, err := person.Approval(s.Context(), id)
	testkit.Must(s, err)
	statement, err := approval.Draft(shown, verdict, "as discussed", jsonv.Value{})
	testkit.Must(s, err)
	signature, err := sshsig.Key{Path: path}.Sign(approval.Namespace, statement)
	testkit.Must(s, err)
	_, err = person.Answer(s.Context(), id, verdict, intent.Signed{Statement: string(statement), Signature: signature})
	testkit.Must(s, err)
	return shown
}

// outcomes waits for the log to hold just these.
func (s *site) outcomes(want ...intent.Outcome) {
	s.Helper()
	var got []intent.Outcome
	s.eventually("outcomes", func() bool {
		got = nil
		for r, err := range s.engine.Records(s.Context(), audit.Query{}) {
			if testkit.Must(s, err); r.Outcome != "" {
				got = append(got, r.Outcome)
			}
		}
		return len(got) >= len(want)
	})
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.Errorf("outcomes %v, want %v", got, want)
	}
}

func contains(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); strings.Contains(got, absent) == ok {
			t.Fatalf("want %s in: %s", part, got)
		}
	}
}

// A peer is a client or a server that a test plays.
type peer struct {
	testing.TB
	in  *bufio.Reader
	out io.WriteCloser
}

func newPeer(t testing.TB, in io.Reader, out io.WriteCloser) peer {
	return peer{t, bufio.NewReader(in), out}
}

func (p peer) says(line string) {
	p.Helper()
	_, err := io.WriteString(p.out, line+"\n")
	testkit.Must(p, err)
}

// hears requires the next line to have each part, and none of those that begin with "!".
func (p peer) hears(parts ...string) string {
	p.Helper()
	line, err := p.in.ReadString('\n')
	testkit.Must(p, err)
	contains(p, line, parts...)
	return strings.TrimSuffix(line, "\n")
}

// played returns a server's command, and a way to play it once it has been started.
func played(t testing.TB) (*exec.Cmd, func() peer) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), os.Args[0])
	cmd.Env = append(os.Environ(), "PLAYED_AT="+listener.Addr().String(), "BRIDLE_API_KEY=ours", "GORACE=atexit_sleep_ms=0")
	return cmd, func() peer {
		defer listener.Close()
		conn, err := listener.Accept()
		testkit.Must(t, err)
		testkit.Must(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
		t.Cleanup(func() { _ = conn.Close() })
		server := newPeer(t, conn, conn)
		server.hears("key:", "!ours")
		return server
	}
}

// A talk is a client and a server with the proxy between them.
type talk struct {
	client, server peer
	ended          chan error
}

func (s *site) relay() talk {
	in, toProxy, err := os.Pipe()
	testkit.Must(s, err)
	fromProxy, out, err := os.Pipe()
	testkit.Must(s, err)
	_ = fromProxy.SetDeadline(time.Now().Add(2 * time.Minute)) // Windows has none.
	cmd, play := played(s)
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		defer out.Close()
		ended <- Relay(s.Context(), s.config, s.engine, cmd, in, out)
	}()
	s.Cleanup(func() {
		for range ended {
			toProxy.Close()
		}
	})
	return talk{newPeer(s, fromProxy, toProxy), play(), ended}
}

// relays requires a message to be the next that the other end hears, byte for byte.
func relays(from, to peer, line string) {
	from.Helper()
	if from.says(line); to.hears() != line {
		from.Fatalf("changed, or not the next: %s", line)
	}
}

// quiet shows that the server has been sent nothing else.
func (t talk) quiet() {
	t.client.Helper()
	relays(t.client, t.server, `{"jsonrpc":"2.0","method":"notifications/marker"}`)
}

func calling(id int, tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, args)
}

func answering(id int, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, id, result)
}

func saying(text string) string { return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text) }
