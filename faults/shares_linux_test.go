package faults

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// A crowd is a server that several agents use, with a model and a connector that never answer.
type crowd struct {
	*site
	*server
	client *http.Client
	// hung counts the requests that are open at the model and the connector.
	hung atomic.Int64
}

func newCrowd(s *site, flags ...string) *crowd {
	c := &crowd{site: s, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2048}}}
	far := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		c.hung.Add(1)
		<-r.Context().Done()
		c.hung.Add(-1)
	}))
	s.t.Cleanup(far.Close)
	s.t.Cleanup(c.client.CloseIdleConnections)
	model := fmt.Sprintf("models: {provider: openai.chat, base_url: %q, default: m}\n", far.URL)
	for name, text := range (files{
		"guard.yaml":              "agent: '*'\nallow: [{tool: [read, note, ship]}]\nredact: [{tool: note}]\nhold: [{tool: pay, approver: finance}]\n",
		"harness.yaml":            strings.Split(specHead, "models:")[0] + model,
		"prompts/echo@1.md":       "Say done.",
		"schemas/Any.json":        "{}",
		"policies/connector.yaml": fmt.Sprintf("{action: ship, url: %q, policy: p, timeout: 1m}", far.URL),
		"policies/p.yaml": `{policyId: p, policyVersion: "1", schemaVersion: 1.0.0, approvalSignals: {signed: {resourceId: target}}, ` +
			`rules: [{id: r, condition: {fact: signed, operator: is_true}, outcome: {action: approve, reason: Signed.}}]}`,
	}) {
		testkit.Must(s.t, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
		testkit.Must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	cmd := s.command(slices.Concat(serveArgs, flags, []string{"--spec", "harness.yaml", "--policies", "policies"})...)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	testkit.Must(s.t, err)
	defer log.Close()
	cmd.Stderr = log
	out, err := cmd.StdoutPipe()
	testkit.Must(s.t, err)
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() })
	var greeting struct{ URL string }
	if json.NewDecoder(out).Decode(&greeting) != nil {
		s.t.Fatalf("the server did not start: %v\n%s", cmd.Wait(), c.log())
	}
	c.server = s.connect(0, greeting.URL, cmd)
	return c
}

const (
	aRead = `{"tool":"read"}`
	aRun  = `{"task":"echo","input":{"v":%s}}`
	aHold = `{"tool":"pay","args":{"v":%s}}`
	aShip = `{"action":"ship","policy":{"name":"p","version":"1"},"target":"t","parameters":{"v":%s}}`
)

func (c *crowd) log() string {
	text, err := os.ReadFile(filepath.Join(c.dir, "log"))
	testkit.Must(c.t, err)
	return string(text)
}

// ask returns an answer's status and body, or 0 and the error.
func (c *crowd) ask(ctx context.Context, key, route, body string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	testkit.Must(c.t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := c.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

func (c *crowd) expect(key, route, body string, status int, want string) string {
	c.t.Helper()
	got, text := c.ask(c.t.Context(), key, route, body)
	if got != status || !strings.Contains(text, want) {
		c.t.Fatalf("%s: got %d %.300s, want %d %s", route, got, text, status, want)
	}
	return text
}

var approvalID = regexp.MustCompile(`ap_\w+`)

// hold queues a call, and returns the route that fetches it.
func (c *crowd) hold(key, value string) string {
	held := c.expect(key, "POST /guard", fmt.Sprintf(aHold, value), 200, `"hold"`)
	return "GET /approvals/" + approvalID.FindString(held)
}

// metric adds up the series whose lines begin so.
func (c *crowd) metric(prefix string) (sum int) {
	for line := range strings.Lines(c.expect(c.personKey, "GET /metrics", "", 200, "")) {
		if strings.HasPrefix(line, prefix) {
			n, _ := strconv.Atoi(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]))
			sum += n
		}
	}
	return sum
}

func (c *crowd) over(agent string) int {
	return c.metric(`bridle_over_share_total{agent="` + agent + `"`)
}

// peak is the server's greatest resident memory so far, in bytes.
func (c *crowd) peak() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid))
	testkit.Must(c.t, err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	testkit.Must(c.t, err)
	return kilobytes << 10
}

// open sends a request less its last so many bytes, and reads nothing.
func (c *crowd) open(key, route, body string, short int) net.Conn {
	conn := c.dial()
	testkit.Must(c.t, conn.SetReadBuffer(4096))
	_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: bridle\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", route, key, len(body))
	_, _ = io.WriteString(conn, body[:len(body)-short]) // The server may have turned it away.
	return conn
}

func (c *crowd) answer(conn net.Conn) (int, string) {
	testkit.Must(c.t, conn.SetReadDeadline(time.Now().Add(patience)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.Must(c.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func prose(size int) string { return padded(size, `"`, "word ", `"`) }

func table(size int) string { return padded(size, "[", "0,", "0]") }

// Each way to stall is tried by three agents in turn, with two keys each, until all are over their shares.
func TestNoAgentShutsOutAnother(t *testing.T) {
	t.Parallel()
	places := times(64, 1024)
	for _, way := range []struct {
		name, route, body string
		short, count      int
		of                string
	}{
		{"small uploads", "POST /guard", aRead, 1, places, "requests"},
		{"large uploads", "POST /events", strings.Repeat(" ", maxBytes), 1, 16, "bytes"},
		{"runs", "POST /runs", fmt.Sprintf(aRun, "0"), 0, places, "requests"},
		{"waits", "POST /guard?wait=5m", fmt.Sprintf(aHold, "0"), 0, places, "waits"},
	} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			c := newCrowd(onSQLite(t), "--max-queue", strconv.Itoa(places))
			for i, name := range []string{"loud", "louder", "loudest"} {
				keys := []string{c.addKey(name, "--agent"), c.addKey(name, "--agent")}
				if way.name == "small uploads" {
					c.run("freeze", name)
				}
				// It opens no more once it is refused, and so knows what it has.
				for n := 0; n < 2*way.count && c.metric(fmt.Sprintf(`bridle_over_share_total{agent=%q,of=%q`, name, way.of)) == 0; {
					for range way.count / 8 {
						c.open(keys[n%2], way.route, way.body, way.short)
						n++
					}
				}
				await(t, name+" to be named in the log and a metric", func() bool {
					return c.over(name) > 0 && strings.Contains(c.log(), `"over":"`+name+`"`)
				})
				if has := c.metric("bridle_queue_length"); i == 0 && way.of == "requests" {
					if c.expect(keys[0], "GET /approvals", "", 503, "agent loud is over its share"); has < places*3/4 || has > places {
						t.Errorf("a lone agent has %d of %d places", has, places)
					}
				}
			}
			c.expect(c.agentKey, "POST /guard", aRead, 200, allowed)
			c.expect(c.agentKey, "POST /guard", fmt.Sprintf(aCall, prose(times(1<<18, maxBytes-100))), 200, allowed)
			c.expect(c.agentKey, "POST /guard?wait=10ms", fmt.Sprintf(aHold, "0"), 200, `"hold"`)
			c.expect(c.agentKey, "GET /approvals", "", 200, "ap_")
			c.expect(c.personKey, "POST /agents/loud*/freeze", "", 200, "")
			c.expect("", "GET /readyz", "", 200, "")
			c.expect("", "GET /console/", "", 401, "sign in")
			if c.over("bot") > 0 {
				t.Error("the quiet agent was counted as over its share")
			}
		})
	}
}

func TestRevokingEndsOpenRequests(t *testing.T) {
	t.Parallel()
	c := newCrowd(onSQLite(t))
	key := c.addKey("gone", "--agent")
	var open []net.Conn
	for _, key := range []string{key, c.agentKey} {
		open = append(open, c.open(key, "POST /guard", aRead, 1), c.open(key, "POST /runs", fmt.Sprintf(aRun, "0"), 0),
			c.open(key, "POST /guard?wait=5m", fmt.Sprintf(aHold, "0"), 0))
	}
	await(t, "the runs and the holds", func() bool { return c.hung.Load() == 2 && c.metric(`bridle_decisions_total{action="hold"`) == 2 })
	c.run("keys", "revoke", "gone") // The server hears of it from the store alone.
	for i, conn := range open[:3] {
		if status, text := c.answer(conn); status != http.StatusUnauthorized {
			t.Errorf("request %d got %d %s", i, status, text)
		}
	}
	await(t, "the run to leave the model", func() bool { return c.hung.Load() == 1 })
	_, err := io.WriteString(open[3], "}")
	testkit.Must(t, err)
	if status, text := c.answer(open[3]); status != http.StatusOK {
		t.Errorf("another agent's upload got %d %s", status, text)
	}
}

func TestConnectionsWithNoKeyAreBounded(t *testing.T) {
	t.Parallel()
	const kept, more = 2048, 100
	c := newCrowd(onSQLite(t))
	agents := c.open(c.agentKey, "POST /guard", aRead, 0)
	c.answer(agents)
	var closed atomic.Int64
	for range kept + more {
		conn := c.open("none", "GET /healthz", "", 0) // It is then idle, which it may be for two minutes.
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			closed.Add(1)
		}()
	}
	await(t, "the oldest to be closed", func() bool { return closed.Load() >= more })
	_, err := io.WriteString(agents, "GET /healthz HTTP/1.1\r\nHost: bridle\r\n\r\n")
	testkit.Must(t, err)
	if status, _ := c.answer(agents); status != http.StatusOK {
		t.Errorf("the agent's own connection got %d", status)
	}
	c.expect(c.agentKey, "POST /guard", aRead, 200, allowed)
}

// A noise is one agent's load: so many clients that make the same request.
type noise struct {
	name    string
	clients int
	// request may prepare the store.
	request func(c *crowd, key string) (route, body string)
	// The clients of a stalled noise read nothing. The short form has the brief ones alone.
	stalled, brief bool
}

func noises() []noise {
	const most = maxBytes - 200
	post := func(route, message string, value func(int) string, size int) func(*crowd, string) (string, string) {
		return func(*crowd, string) (string, string) { return "POST " + route, fmt.Sprintf(message, value(size)) }
	}
	fetch := func(c *crowd, key string) (string, string) { return c.hold(key, table(2_000_000)), "" }
	lists := func(size int) string { return padded(size, "[", "[[[[[[[[0]]]]]]]],", "0]") }
	emails := func(size int) string { return padded(size, `"`, "ann@shop.example ", `"`) }
	return []noise{
		{name: "fetches of a held table", clients: 64, request: fetch, brief: true},
		{name: "tables", clients: times(6, 16), request: post("/guard", aCall, table, times(most/2, most)), brief: true},
		{name: "unread fetches", clients: 512, request: fetch, stalled: true},
		{name: "held tables", clients: 16, request: post("/guard?explain=true", aHold, table, most)},
		{name: "waiting tables", clients: 16, request: post("/guard?wait=1s", aHold, table, most)},
		{name: "nested lists", clients: 16, request: post("/guard", aCall, lists, most)},
		{name: "middling tables", clients: 700, request: post("/guard", aCall, table, 30_000)},
		{name: "prose", clients: 16, request: post("/guard", aCall, prose, most)},
		{name: "unread masks", clients: 64, request: post("/guard", `{"tool":"note","args":{"v":%s}}`, emails, most), stalled: true},
		{name: "runs", clients: 16, request: post("/runs", aRun, table, most), stalled: true},
		{name: "held executions", clients: 16, request: post("/execute", aShip, table, most)},
		{name: "validations", clients: 16, request: post("/validate", `{"task":"echo","output":"","input":{"v":%s}}`, table, most)},
		{name: "tools", clients: 16, request: post("/tools", `{"source":"s","tools":[{"name":"t","inputSchema":%s}]}`, table, most)},
		{name: "calls of a long changed tool", clients: 700, request: func(c *crowd, key string) (string, string) {
			for _, schema := range []string{"0", table(250_000)} {
				c.expect(key, "POST /tools", fmt.Sprintf(`{"source":"s","tools":[{"name":"read","inputSchema":%s}]}`, schema), 200, "")
			}
			return "POST /guard?explain=true", `{"tool":"read","host":{"source":"s"}}`
		}},
		{name: "events", clients: 16, request: post("/events", `{"event":"result","tool":"read","text":"","args":{"v":%s}}`, table, most)},
		{name: "small calls", clients: 1000, request: post("/guard", aCall, table, 10)},
		{name: "lists of requests", clients: 256, request: func(c *crowd, key string) (string, string) {
			for i := range 500 {
				c.hold(key, strconv.Itoa(i))
			}
			return "GET /approvals?limit=1000", ""
		}},
		{name: "policies", clients: 256, request: func(*crowd, string) (string, string) { return "GET /policies/in-effect", "" }},
		{name: "outcomes of a long call", clients: 64, request: func(c *crowd, key string) (string, string) {
			d := c.expect(key, "POST /guard", fmt.Sprintf(aCall, prose(most)), 200, allowed)
			return "POST /outcomes", fmt.Sprintf(`{%s,"outcome":"failed"}`, regexp.MustCompile(`"record":\d+`).FindString(d))
		}},
	}
}

// quietly makes a small call every 10 ms for a time, and says how long they took.
func (c *crowd) quietly(length time.Duration) string {
	var took []time.Duration
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		start := time.Now()
		c.expect(c.agentKey, "POST /guard", aRead, 200, allowed)
		took = append(took, time.Since(start).Round(100*time.Microsecond))
	}
	slices.Sort(took)
	return fmt.Sprintf("median %s, p99 %s of %d", took[len(took)/2], took[len(took)*99/100], len(took))
}

// Memory is greatest when an agent is alone, and so unpaced. The long form goes on beside a quiet agent, and reports its times.
func TestMemoryUnderOneAgent(t *testing.T) {
	t.Parallel()
	for _, n := range noises() {
		if n.brief || *soak {
			t.Run(n.name, n.try)
		}
	}
}

func (n noise) try(t *testing.T) {
	c := newCrowd(onSQLite(t))
	key := c.addKey("loud", "--agent")
	route, body := n.request(c, key)
	ctx, stop := context.WithCancel(t.Context())
	var (
		clients  sync.WaitGroup
		mu       sync.Mutex
		statuses = map[int]int{}
	)
	for range n.clients {
		if n.stalled {
			c.open(key, route, body, 0)
			continue
		}
		clients.Go(func() {
			for again := true; again && ctx.Err() == nil; again = *soak {
				status, _ := c.ask(ctx, key, route, body)
				mu.Lock()
				statuses[status]++
				mu.Unlock()
			}
		})
	}
	if *soak {
		time.Sleep(5 * time.Second)
		c.quietly(2 * time.Second) // What began unpaced has to end.
		beside := c.quietly(10 * time.Second)
		stop()
		clients.Wait()
		t.Logf("a quiet agent: %s; on an idle server: %s", beside, newCrowd(onSQLite(t)).quietly(4*time.Second))
	}
	clients.Wait()
	stop()
	t.Logf("%d MB; answers by status: %v", c.peak()/1e6, statuses)
	if c.peak() > memoryCap {
		t.Errorf("the server took %d MB", c.peak()/1e6)
	}
	if served := statuses[200] + statuses[400] + statuses[403] + statuses[409]; !n.stalled && served == 0 {
		t.Error("none was served")
	}
	c.expect(c.agentKey, "POST /guard", aRead, 200, allowed)
}

// The server's own tests have this with a shorter grace.
func TestShutdownDuringAConnectorCall(t *testing.T) {
	if !*soak {
		t.Skip("this takes 25 seconds, and is part of -soak")
	}
	t.Parallel()
	c := newCrowd(onSQLite(t))
	held := c.expect(c.agentKey, "POST /execute", fmt.Sprintf(aShip, "0"), 403, "ap_")
	request, err := c.person.Approval(t.Context(), approvalID.FindString(held))
	testkit.Must(t, err)
	_, err = c.person.Answer(t.Context(), request, intent.Approve, "", c.signer)
	testkit.Must(t, err)
	conn := c.open(c.agentKey, "POST /execute", fmt.Sprintf(aShip, "0"), 0)
	await(t, "the call to reach the connector", func() bool { return c.hung.Load() == 1 })
	testkit.Must(t, c.cmd.Process.Signal(syscall.SIGTERM))
	if err := c.cmd.Wait(); err != nil {
		t.Errorf("the server ended with %v", err)
	}
	if listed := c.run("audit", "list", "--type", "outcome", "--json"); !strings.Contains(string(listed), `"outcome":"unknown"`) {
		t.Fatalf("no outcome was recorded: %s", listed)
	}
	if status, text := c.answer(conn); status != http.StatusGatewayTimeout {
		t.Errorf("the agent got %d %s", status, text)
	}
}
