package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

const monitoredPolicy = `
allow: [{tool: [read, "crm.*"]}]
hold: [{tool: pay, approver: finance}]
budgets: {reads: {tool: read, limit: 100, per: hour}}
`

// A sink keeps all that is sent to it, by path, as a collector or as webhooks.
type sink struct {
	*httptest.Server
	mu  sync.Mutex
	got map[string]string
}

func newSink(t *testing.T) *sink {
	s := &sink{got: map[string]string{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.got[r.URL.Path] += string(body) + "\n"
		if r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusGone)
		}
	}))
	t.Cleanup(s.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", s.URL)
	return s
}

func (s *sink) at(path string) func() string {
	return func() string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.got[path]
	}
}

// eventually returns a text once it has every part.
func eventually(t *testing.T, text func() string, parts ...string) string {
	t.Helper()
	for end := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		got := text()
		missing := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(got, part) })
		if missing < 0 {
			return got
		} else if time.Now().After(end) {
			t.Fatalf("no %s in\n%s", parts[missing], got)
		}
	}
}

func fetch(t *testing.T, url, key, body string, header ...string) string {
	request, err := http.NewRequestWithContext(t.Context(), map[bool]string{true: "GET", false: "POST"}[body == ""], url, strings.NewReader(body))
	testkit.Must(t, err)
	header = append(header, "Authorization", "Bearer "+key, "Content-Type", "application/json", "Accept", "application/json, text/event-stream, text/plain")
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return string(text)
}

func listening(t *testing.T, args ...string) string {
	var greeting struct{ URL string }
	testkit.Must(t, json.Unmarshal([]byte(firstLine(t, "bridle", append(args, "--json", "--listen", "127.0.0.1:0")...)), &greeting))
	return greeting.URL
}

func TestEveryEntranceJoinsItsCallersTrace(t *testing.T) {
	collector, store := newSink(t), []string{"--data", t.TempDir()}
	server, _ := serve(t, monitoredPolicy, store...)
	key := addKey(t, store, "bot", "--agent")
	var want []string
	trace := func() string {
		n := len(want) + 1
		want = append(want, fmt.Sprintf(`"traceId":"%032x","parentSpanId":"%016x"`, n, n))
		return fmt.Sprintf("00-%032x-%016x-01", n, n)
	}
	const private = `{"tool":"pay","id":"private","user":"private","session":"private","context":{"a":"private"},"args":{"private":"private@private.test"}}`
	fetch(t, server+"/guard", key, private, "traceparent", trace())
	fetch(t, server+"/guard", key, `{"private":1}`, "traceparent", trace())
	fetch(t, server+"/tools", key, `{"source":"private","tools":[{"name":"read","description":"private"}]}`)
	fetch(t, server+"/guard", key, `{"tool":"read"}`, "traceparent", "00-"+strings.Repeat("f", 32)+"-"+strings.Repeat("f", 16)+"-00")
	testkit.Must(t, failure(connect(t, server, key).Guard(client.WithTraceparent(t.Context(), trace()), intent.Intent{Tool: "read"})))
	guard := exec.CommandContext(t.Context(), "bridle", "guard", "--server", server, save(t, []byte(`{"tool":"read"}`)))
	guard.Env = append(os.Environ(), "BRIDLE_API_KEY="+key, "TRACEPARENT="+trace())
	testkit.Must(t, guard.Run())

	const toolCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","_meta":{"traceparent":%q}}}`
	in, out := startProxy(t, server, key, "--", "mcp-echo")
	fmt.Fprintf(in, toolCall+"\n", trace())
	testkit.Must(t, failure(out.ReadString('\n')))

	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if request, _ := io.ReadAll(r.Body); r.URL.Path != "/v1/chat/completions" {
			fmt.Fprint(w, echo(request))
			return
		}
		fmt.Fprint(w, `{"id":"r","object":"chat.completion","choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant",
			"tool_calls":[{"id":"c","type":"function","function":{"name":"read","arguments":"{}"}}]}}]}`)
	}))
	defer upstream.Close()
	local := append([]string{"--policy", save(t, []byte(monitoredPolicy))}, store...)
	t.Setenv("BRIDLE_API_KEY", key)
	for _, site := range [][]string{local, {"--server", server}} {
		gateway := listening(t, append([]string{"mcp", "--upstream", upstream.URL}, site...)...)
		fetch(t, gateway, key, fmt.Sprintf(toolCall, ""), "traceparent", trace())
		fetch(t, gateway, key, fmt.Sprintf(toolCall, trace()), "traceparent", "00-"+strings.Repeat("f", 32)+"-"+strings.Repeat("f", 16)+"-01")
		proxy := listening(t, append([]string{"proxy", "--upstream", upstream.URL}, site...)...)
		fetch(t, proxy+"/v1/chat/completions", key, `{"model":"m","messages":[{"role":"user","content":"private"}],
			"tools":[{"type":"function","function":{"name":"read"}}]}`, "traceparent", trace())
	}
	run(t, append([]string{"freeze", "bot", "--reason", "private"}, store...)...)
	addKey(t, store, "siem", "--service", "--scope", "audit")
	run(t, append([]string{"audit", "hold", "case-1", "--user", "private-2"}, store...)...)
	run(t, append([]string{"audit", "erase", "--user", "private"}, store...)...)

	ownID := regexp.MustCompile(`"spanId":"[0-9a-f]{16}",`)
	spans := eventually(t, func() string { return ownID.ReplaceAllString(collector.at("/v1/traces")(), "") }, append(want, `"bridle.key_id"`)...)
	logs := eventually(t, collector.at("/v1/logs"), `"bridle.genesis"`, `"decision hold bot pay"`, `"pii:email"`, `"bridle.tools_pinned"`, `"bridle.freeze"`,
		`"bridle.scopes"`, `"case-1"`, `"bridle.erased"`)
	if strings.Count(spans, `"traceId"`) != len(want) || strings.Contains(spans+logs, "private") || strings.Contains(spans+logs, key) {
		t.Errorf("want %d spans, and nothing private, in\n%s%s", len(want), spans, logs)
	}
}

func failure[T any](_ T, err error) error { return err }

func TestMetricsNoticesAndAFailedCheck(t *testing.T) {
	receiver, data := newSink(t), t.TempDir()
	t.Setenv("BRIDLE_WEBHOOK_SECRET", "whsec_"+strings.Repeat("abcd", 8))
	store := []string{"--data", data}
	flags := append([]string{
		"--console-url", "https://bridle.test", "--webhook", receiver.URL + "/old", "--slack-webhook", receiver.URL + "/gone",
		"--slack-webhook", "role:finance=" + receiver.URL + "/finance", "--webhook", "role:admin=" + receiver.URL + "/admins",
	}, store...)
	first, _ := serve(t, monitoredPolicy, flags...)
	key, reader := addKey(t, store, "bot", "--agent"), addKey(t, store, "reader", "--human")
	bot := connect(t, first, key)
	for i := range 20 {
		expect(t, bot, intent.Intent{Tool: fmt.Sprint("crm.private", i)}, intent.Allow)
		expect(t, bot, intent.Intent{Tool: fmt.Sprint("private", i)}, intent.Block)
	}
	expect(t, bot, intent.Intent{Tool: "READ"}, intent.Allow)
	held := expect(t, bot, intent.Intent{Tool: "pay"}, intent.Hold)
	_, _ = bot.Guard(t.Context(), intent.Intent{Tool: testkit.Token()})
	scrape := func() string { return fetch(t, first+"/metrics", reader, "") }
	metrics := eventually(t, scrape,
		`bridle_agent_decisions_total{action="allow",agent="bot",tool="crm.*"} 20`, `bridle_agent_decisions_total{action="block",agent="bot",tool="(other)"} 21`,
		`bridle_agent_decisions_total{action="allow",agent="bot",tool="read"} 1`, `bridle_decisions_total{action="allow",code=""} 21`,
		`bridle_approvals_pending{agent="bot"} 1`, `bridle_budget_used{agent="bot",budget="reads"} 1`, `bridle_budget_limit{agent="bot",budget="reads"} 100`,
		"bridle_webhooks_paused 1", "bridle_otlp_records_waiting 0", "bridle_log_check_failed 0", "bridle_store_up 1", "bridle_webhook_attempts_total")
	if strings.Contains(metrics, "private") || strings.Contains(metrics, testkit.Token()) {
		t.Errorf("a label is the caller's:\n%s", metrics)
	}
	for _, file := range []string{"deploy/alerts.yml", "docs/monitoring.md"} {
		text, err := os.ReadFile("../../" + file)
		testkit.Must(t, err)
		for _, name := range regexp.MustCompile(`\bbridle_\w+`).FindAllString(string(text), -1) {
			if !strings.Contains(metrics, "# TYPE "+name+" ") && name != "bridle_over_share_total" { // which takes a flood to appear
				t.Errorf("%s names %s, which is no metric", file, name)
			}
		}
	}

	db, err := sql.Open("sqlite", filepath.Join(data, "bridle.db")+"?_pragma=busy_timeout(10000)")
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(failure(db.Exec(`UPDATE records SET body = replace(body, 'allow', 'block') WHERE seq = 3`)), db.Close()))
	serve(t, monitoredPolicy, flags...) // It checks as it starts.
	const warning = "a check of the log failed at record 3"
	eventually(t, scrape, "bridle_log_check_failed 1", "bridle_warnings 1")
	eventually(t, func() string { return fetch(t, first+"/readyz", "", "") }, `"ok":true`, warning)
	eventually(t, func() string { return run(t, append([]string{"status"}, store...)...) }, warning)

	link := "https://bridle.test/console/requests/" + held.ApprovalID
	for path, want := range map[string]string{"/old": `"url":"` + link, "/finance": "<" + link + "|", "/admins": `"log.check_failed"`} {
		if got := eventually(t, receiver.at(path), want); strings.Count(got, "\n") != 1 {
			t.Errorf("%s was sent\n%s", path, got)
		}
	}
}
