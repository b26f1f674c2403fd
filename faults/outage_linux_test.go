package faults

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/testkit"
	rules "github.com/bridle/bridle/policy"
)

func TestAnOutageOfPostgresLeaksNothing(t *testing.T) {
	t.Parallel()
	db := newCluster(t)
	s := onPostgres(t, db.url())
	outage{s, bridle.Config{Database: db.url(), KeyFile: filepath.Join(s.dir, "key")}, db.dir, func() { db.stop(immediate) }}.try(t)
}

func TestAnOutageOfSQLiteLeaksNothing(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	dir := filepath.Join(s.dir, "store")
	outage{s, bridle.Config{Data: dir}, dir, func() {
		files, _ := filepath.Glob(filepath.Join(dir, "bridle.db*"))
		for _, file := range files {
			testkit.Must(t, os.Remove(file))
		}
		testkit.Must(t, os.Mkdir(filepath.Join(dir, "bridle.db"), 0o700))
	}}.try(t)
}

// An outage breaks a store under every entrance. Operators must then be told its place, and models and agents must not.
type outage struct {
	*site
	library bridle.Config
	place   string
	begin   func()
}

func (o outage) try(t *testing.T) {
	discreet := func(where, said string) {
		t.Helper()
		if !strings.Contains(said, "store cannot be used") || strings.Contains(said, o.place) || strings.Contains(said, "user=") {
			t.Errorf("%s said: %.600s", where, said)
		}
	}
	frank := func(where, said string) {
		t.Helper()
		if !strings.Contains(said, o.place) {
			t.Errorf("%s does not give the cause: %.600s", where, said)
		}
	}
	c := newCrowd(o.site)
	fetch := c.hold(c.agentKey, "0")

	var err error
	o.library.Policy, err = rules.Load(filepath.Join(o.dir, "guard.yaml"))
	testkit.Must(t, err)
	h, err := bridle.Open(t.Context(), o.library)
	testkit.Must(t, err)
	defer func() { _ = h.Close() }()

	testkit.Must(t, os.WriteFile(filepath.Join(o.dir, "reply"), []byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"read"}]}}`), 0o600))
	proxy := command(t.Context(), o.dir, *binary, slices.Concat([]string{"mcp", "--wait", "0s", "--policy", "guard.yaml"}, o.store, []string{"--", self(t), "tool"})...)
	var proxyLog bytes.Buffer
	proxy.Stderr = &proxyLog
	toProxy, err := proxy.StdinPipe()
	testkit.Must(t, err)
	pipe, err := proxy.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, proxy.Start())
	fromProxy := bufio.NewReader(pipe)
	viaProxy := func(line string) string {
		_, _ = io.WriteString(toProxy, line+"\n")
		answer, _ := fromProxy.ReadString('\n')
		return answer
	}
	viaProxy(`{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{"name":"pay"}}`) // Its store is open.

	// The store fails while a wrapped tool runs.
	read := bridle.Wrap(h, bridle.Intent{Tool: "read"}, func(context.Context, struct{}) (string, error) {
		o.begin()
		return "", nil
	})
	_, err = read(t.Context(), struct{}{})
	discreet("an unrecorded outcome", fmt.Sprint(err))
	_, err = read(t.Context(), struct{}{})
	refused, ok := errors.AsType[*bridle.RefusedError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	discreet("a refused tool", fmt.Sprintf("%v %+v", err, refused.Decision))
	frank("a refused tool's Err", refused.Err.Error())
	d, _ := h.Check(t.Context(), bridle.Intent{})
	discreet("bad input", fmt.Sprintf("%+v", d))

	discreet("the MCP proxy, of a call", viaProxy(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"read"}}`))
	discreet("the MCP proxy, of a list", viaProxy(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	testkit.Must(t, toProxy.Close())
	_ = proxy.Wait()
	frank("the MCP proxy's log", proxyLog.String())

	viaHook := func(session, event string) string {
		cmd := o.command("hook", "claude-code", "--policy", "guard.yaml")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"tool_name":"read","tool_input":{}}`, event, session))
		said, _ := cmd.CombinedOutput()
		return string(said)
	}
	for _, event := range []string{"PreToolUse", "PostToolUse", "UserPromptSubmit"} {
		discreet("the hook at "+event, viaHook("s", event))
	}
	frank("the hook, to its doctor", viaHook(hook.DoctorSession, "PreToolUse"))

	routes := [][2]string{
		{"POST /guard", aRead}, {"POST /check", "{"}, {"POST /outcomes", `{"record":1,"outcome":"failed"}`},
		{"POST /tools", `{"source":"s","tools":[{"name":"read"}]}`}, {"POST /execute", fmt.Sprintf(aShip, "0")},
	}
	if o.library.Database != "" { // SQLite goes on reading a file that has been deleted.
		routes = append(routes, [][2]string{
			{"POST /runs", fmt.Sprintf(aRun, "0")}, {"POST /validate", `{"task":"echo","output":""}`}, {"GET /readyz"},
			{fetch}, {"GET /approvals"}, {"GET /runs/run_1"}, {"GET /policies/in-effect"},
		}...)
		c.expect(c.personKey, "GET /metrics", "", 200, "bridle_store_up 0")
		discreet("/metrics, to an agent", c.expect(c.agentKey, "GET /metrics", "", 503, ""))
	}
	for _, r := range routes {
		discreet(r[0], c.expect(c.agentKey, r[0], r[1], 503, `"unavailable"`))
	}
	c.expect(c.personKey, "GET /metrics", "", 200, `bridle_requests_total{route="POST /guard",status="503"} 1`)
	frank("the server, to a person", c.expect(c.personKey, "POST /agents/bot/freeze", "", 503, ""))
	frank("the server's log", c.log())
}
