package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

const policy = `{provenance: balanced, tools: {send: {destinations: to}}, allow: [{tool: [read, send]}], hold: [{tool: pay, approver: finance}], redact: [{tool: read}]}`

// A desk is a running server, with a key of each sort.
type desk struct {
	*testing.T
	*Server
	url    string
	keys   map[string]string
	signer client.Signer
	halt   func()
}

func newDesk(t *testing.T, hooks ...webhook.Config) *desk {
	p, err := guard.Load(guard.Source{Text: strings.NewReader(policy), Limits: intent.Limits{Bytes: 4096}})
	testkit.Must(t, err)
	d := enrolled(t, core.Config{Policy: p, Data: t.TempDir()})
	d.start(Config{Core: d.Core, Log: slog.New(slog.DiscardHandler), MaxQueue: 2}, hooks)
	return d
}

// enrolled returns a desk that has not been started.
func enrolled(t *testing.T, config core.Config) *desk {
	e, err := core.Open(t.Context(), config)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, e.Close()) })
	path, public := testkit.SSHKey(t)
	d := &desk{T: t, keys: map[string]string{}, signer: client.SSHKey(path, nil)}
	for _, who := range []intent.Identity{
		{Name: "bot", Holder: intent.Agent}, {Name: "other", Holder: intent.Agent}, {Name: "revoked", Holder: intent.Agent},
		{Name: "clerk", Holder: intent.Human, Roles: []string{"finance"}, SSHKeys: []string{public}},
		{Name: "admin", Holder: intent.Human, Roles: []string{"admin"}}, {Name: "leaver", Holder: intent.Human, Roles: []string{"admin"}},
		{Name: "metrics", Holder: intent.Service, Scopes: []string{"metrics"}}, {Name: "audit", Holder: intent.Service, Scopes: []string{"audit"}},
		{Name: "propose", Holder: intent.Service, Scopes: []string{"propose"}},
	} {
		issued, err := e.AddKey(t.Context(), who)
		testkit.Must(t, err)
		d.keys[who.Name] = issued.APIKey
	}
	testkit.Must(t, e.Revoke(t.Context(), "revoked", ""))
	testkit.Must(t, e.Revoke(t.Context(), "leaver", ""))
	d.Server = &Server{Config: Config{Core: e}}
	return d
}

func (d *desk) start(c Config, hooks []webhook.Config) {
	for _, config := range hooks {
		hook, err := webhook.New(config)
		testkit.Must(d, err)
		c.Hooks = append(c.Hooks, hook)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(d, err)
	s, err := New(d.Context(), c)
	testkit.Must(d, err)
	ctx, cancel := context.WithCancel(d.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := s.Serve(ctx, listener); err != nil {
			d.Error(err)
		}
	}()
	d.Server, d.url, d.halt = s, "http://"+listener.Addr().String(), func() { cancel(); <-stopped }
	d.Cleanup(d.halt)
}

func (d *desk) ask(who, pattern, body string) (int, string) {
	method, path, _ := strings.Cut(pattern, " ")
	request, err := http.NewRequestWithContext(d.Context(), method, d.url+path, strings.NewReader(body))
	testkit.Must(d, err)
	if request.Close = true; d.keys[who] != "" {
		request.Header.Set("Authorization", "Bearer "+d.keys[who])
	}
	response, err := http.DefaultClient.Do(request)
	testkit.Must(d, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Must(d, err)
	if response.StatusCode >= 400 && response.Header.Get("Content-Type") != "application/problem+json" {
		d.Errorf("%s: not a problem document: %s", pattern, text)
	}
	return response.StatusCode, string(text)
}

func (d *desk) expect(who, pattern, body string, status int, want string) {
	d.Helper()
	if got, text := d.ask(who, pattern, body); got != status || !strings.Contains(text, want) || strings.Contains(text, testkit.Token()) {
		d.Errorf("%s as %q: got %d %s, want %d %s", pattern, who, got, text, status, want)
	}
}

func (d *desk) client(who string) *client.Client {
	c, err := client.New(client.Config{Server: d.url, APIKey: d.keys[who]})
	testkit.Must(d, err)
	return c
}

// pending waits for a request to be queued.
func (d *desk) pending() intent.Approval {
	for ; ; time.Sleep(5 * time.Millisecond) {
		for a, err := range d.client("clerk").Approvals(d.Context(), intent.Pending) {
			testkit.Must(d, err)
			a, err = d.client("clerk").Approval(d.Context(), a.ID)
			testkit.Must(d, err)
			return a
		}
	}
}

func (d *desk) answerNext(verdict intent.Verdict) {
	_, err := d.client("clerk").Answer(d.Context(), d.pending(), verdict, "no", d.signer)
	testkit.Must(d, err)
}

func TestEveryRouteWithEveryKey(t *testing.T) {
	const all, agent, person, admin = "none revoked leaver bot clerk admin metrics audit propose", "bot", "clerk admin", "admin"
	allowed := map[string]string{
		"GET /healthz": all, "GET /readyz": all, "GET /openapi.json": all,
		"POST /guard": agent, "POST /check": agent, "POST /events": agent, "POST /outcomes": agent, "POST /execute": agent, "POST /tools": agent,
		"POST /runs": agent, "POST /validate": agent, "GET /runs/{id}": agent + " " + person,
		"POST /changes": admin, "GET /changes": person, "GET /changes/{id}": person, "POST /changes/{id}/approve": admin, "POST /changes/{id}/reject": admin,
		"GET /policies/in-effect": agent + " " + person, "POST /policies/{name}/{version}/pending-changes": admin, "GET /policies/pending-changes": person,
		"POST /policies/pending-changes/{id}/approve": admin, "POST /policies/pending-changes/{id}/reject": admin, "GET /audit/receipts/{seq}": person,
		"GET /audit/explanations/{seq}": person,
		"GET /approvals":                agent + " " + person, "GET /approvals/{id}": agent + " " + person,
		"POST /approvals/{id}/approve": person, "POST /approvals/{id}/reject": person,
		"POST /agents/{name}/freeze": person, "POST /agents/{name}/unfreeze": admin, "GET /status": person, "GET /metrics": person,
		"POST /agents/{name}/unpin": admin, "POST /usage": agent,
		"GET /identities": person, "POST /identities": admin, "POST /identities/{name}/revoke": admin,
		"GET /audit/records": person, "GET /audit/records/{seq}": person, "GET /audit/checkpoint": person, "GET /audit/key": person,
		"GET /audit/decisions": person, "GET /audit/export": person, "POST /audit/prune": admin, "POST /audit/restored": admin,
		"POST /audit/erase": admin, "GET /audit/retention": admin, "POST /audit/holds": admin,
	}
	changes := []string{"GET /changes", "GET /changes/{id}", "GET /policies/pending-changes"}
	for scope, patterns := range map[string][]string{
		"metrics": {"GET /metrics"},
		"propose": append([]string{"POST /changes", "POST /policies/{name}/{version}/pending-changes"}, changes...),
		"audit": append([]string{
			"GET /status", "GET /audit/records", "GET /audit/records/{seq}", "GET /audit/decisions", "GET /audit/receipts/{seq}",
			"GET /audit/explanations/{seq}", "GET /audit/checkpoint", "GET /audit/key", "GET /audit/export",
		}, changes...),
	} {
		for _, pattern := range patterns {
			allowed[pattern] += " " + scope
		}
	}
	d := newDesk(t)
	var described struct {
		Paths map[string]map[string]struct{} `json:"paths"`
	}
	_, text := d.ask("none", "GET /openapi.json", "")
	testkit.Must(t, json.Unmarshal([]byte(text), &described))
	for _, r := range d.routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		if _, ok := described.Paths[path][strings.ToLower(method)]; !ok {
			t.Errorf("%s is not described", r.pattern)
		}
		for who := range strings.FieldsSeq(all) {
			status, text := d.ask(who, strings.NewReplacer("{seq}", "1", "{", "", "}", "").Replace(r.pattern), "{}")
			ok := status == http.StatusForbidden
			if strings.Contains(allowed[r.pattern], who) {
				ok = status == http.StatusOK || status == http.StatusBadRequest || status == http.StatusNotFound
			} else if who == "none" || who == "revoked" || who == "leaver" {
				ok = status == http.StatusUnauthorized
			}
			if !ok {
				t.Errorf("%s as %s: %d %s", r.pattern, who, status, text)
			}
		}
	}
}

func TestBadInputNamesTheField(t *testing.T) {
	d := newDesk(t)
	d.expect("bot", "POST /guard", `{"tool":"read","Reversible":false}`, 400, `did you mean \"reversible\"?","record":`)
	d.expect("bot", "POST /guard", `{"tool":"read","args":{"a":1,"a":2}}`, 400, `key \"a\" is repeated`)
	d.expect("bot", "POST /guard", `{"tool":"read","payload":"`+strings.Repeat("x", 4096)+`"}`, 413, "limit of 4096 bytes")
	d.expect("bot", "POST /guard?wait=soon", `{"tool":"read"}`, 400, "wait must be")
	d.expect("bot", "POST /guard", "\ufeff"+`{"tool":"read","agent":"other"}`, 200, "agent_mismatch")
	d.expect("bot", "POST /outcomes", `{"record":"`+testkit.Token()+`"}`, 400, "field record")
	d.expect("bot", "POST /outcomes", `{"Record":1}`, 400, `unknown field \"Record\"`)
	d.expect("bot", "POST /outcomes", `{"record":1,"outcome":"fine"}`, 400, "outcome must be")
	d.expect("clerk", "GET /approvals?stauts=pending", "", 400, "stauts")
	d.expect("clerk", "GET /approvals?status=open", "", 400, "status must be")
	d.expect("clerk", "GET /approvals/%00", "", 404, "no such request")
	d.expect("clerk", "GET /audit/records?since=today", "", 400, "since must be")
	d.expect("clerk", "GET /audit/records?limit=1&after=2", "", 200, `"next":3`)
	d.expect("clerk", "GET /guard", "", 405, "takes POST")
	d.expect("clerk", "GET /nothing", "", 404, "no such route")
	d.expect("clerk", "GET /metrics", "", 200, `bridle_decisions_total{action="block",code="bad_input"} 3`)

	d.expect("bot", "POST /events", `{"text":"`+strings.Repeat("x", 20000)+`","event":"result","session":"s"}`, 413, "too_large")
	d.expect("bot", "POST /guard", `{"tool":"send","session":"s","args":{"to":"x@out.test"}}`, 200, "could not be read")
}

func TestAnAgentSeesItsOwnRequests(t *testing.T) {
	d := newDesk(t)
	d.expect("bot", "POST /guard", `{"tool":"pay","payload":"`+testkit.Token()+`"}`, 200, "approvalId")
	id := d.pending().ID
	d.expect("bot", "GET /approvals/"+id, "", 200, "[SECRET:")
	d.expect("other", "GET /approvals/"+id, "", 404, "not_found")
	d.expect("other", "GET /approvals", "", 200, `{"approvals":[]}`)
}

func TestTheLibraryWaitsThroughAServer(t *testing.T) {
	d := newDesk(t)
	open := func(wait time.Duration) *bridle.Harness {
		h, err := bridle.Open(t.Context(), bridle.Config{Server: d.url, APIKey: d.keys["bot"], Wait: wait})
		testkit.Must(t, err)
		t.Cleanup(func() { testkit.Must(t, h.Close()) })
		return h
	}
	patient, brief := open(time.Minute), open(time.Second)
	run := func(h *bridle.Harness, tool, text string) string {
		got, err := bridle.Wrap(h, bridle.Intent{Tool: tool, Cost: "1.5"}, func(_ context.Context, args map[string]string) (string, error) {
			return args["text"], nil
		})(t.Context(), map[string]string{"text": text})
		if err != nil {
			return err.Error()
		}
		return got
	}
	if got := run(patient, "read", "eu@out.test"); got != "[REDACTED:email]" {
		t.Errorf("got %s", got)
	}
	results := make(chan string)
	for _, step := range []struct {
		h    *bridle.Harness
		act  func()
		want string
	}{
		{patient, func() { d.answerNext(intent.Approve) }, "paid"},
		{patient, func() { d.answerNext(intent.Reject) }, "blocked: rejected by clerk: no"},
		{brief, func() { d.pending(); d.halt() }, "held for approval: matched hold rule for pay"},
	} {
		go func() { results <- run(step.h, "pay", step.want[:4]) }()
		if step.act(); <-results != step.want {
			t.Errorf("did not get %q", step.want)
		}
	}
	if got := run(patient, "read", "x"); !strings.HasPrefix(got, "blocked: server") {
		t.Errorf("with the server down: %s", got)
	}
}

func TestAFullQueueTurnsAgentsAwayAndNotPeople(t *testing.T) {
	d := newDesk(t)
	var places []*share.Request
	for _, name := range []string{"other", "another"} {
		place, err := d.shares.Enter(name, d.keys["other"], nil)
		testkit.Must(t, err)
		places = append(places, place)
	}
	d.expect("bot", "POST /guard", `{"tool":"read"}`, 503, `"busy"`)
	d.expect("clerk", "POST /agents/bot/freeze", "", 200, "ok")
	places[0].Leave()
	d.expect("bot", "POST /guard", `{"tool":"read"}`, 200, "frozen")
}

func TestWebhooksAreSignedRetriedAndDurable(t *testing.T) {
	secret := "whsec_" + strings.Repeat("abcd", 8)
	verifier, err := webhooks.NewWebhook(secret)
	testkit.Must(t, err)
	var up atomic.Bool
	refused, got := make(chan bool, 100), make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil || strings.Contains(string(body), "private") {
			t.Errorf("%s: %v", body, err)
		}
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
			refused <- true
			return
		}
		got <- r.URL.Path + string(body)
	}))
	t.Cleanup(receiver.Close)
	hooks := []webhook.Config{{URL: receiver.URL + "/plain", Secret: secret}, {URL: receiver.URL + "/slack", Secret: secret, Slack: true}}
	d := newDesk(t, hooks...)
	issued, err := d.Core.AddKey(t.Context(), intent.Identity{Name: "<!channel>", Holder: intent.Agent})
	testkit.Must(t, err)
	d.keys["odd"] = issued.APIKey
	d.expect("odd", "POST /guard", `{"tool":"pay","args":{"private":"private"}}`, 200, "hold")
	d.expect("odd", "POST /guard", `{"tool":"pay","args":{"private":"private"}}`, 200, "hold")
	<-refused
	d.answerNext(intent.Approve)
	d.halt()
	up.Store(true)
	d.start(Config{Core: d.Core, Log: d.Config.Log, MaxQueue: 2}, hooks)
	all := strings.Join([]string{<-got, <-got, <-got, <-got}, "\n")
	for _, want := range []string{`/plain{"type":"approval.requested"`, `/plain{"type":"approval.approved"`, "/slack{\"text\":\"`&lt;!channel&gt;` wants", "`clerk` approved"} {
		if !strings.Contains(all, want) {
			t.Errorf("no %s in\n%s", want, all)
		}
	}
}
