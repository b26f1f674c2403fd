package server

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/permit"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

func TestConnectorsOnSQLite(t *testing.T) { testConnectors(t, core.Config{Data: t.TempDir()}) }

func TestConnectorsOnPostgres(t *testing.T) {
	testConnectors(t, core.Config{Database: testkit.Postgres(t), KeyFile: filepath.Join(t.TempDir(), "key")})
}

func testConnectors(t *testing.T, config core.Config) {
	type delivery struct{ token, body string }
	var calls atomic.Int64
	deliveries := make(chan delivery, 1)
	connector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch calls.Add(1); r.URL.Path {
		case "/slow":
			<-r.Context().Done()
		case "/moved":
			http.Redirect(w, r, "/ok", http.StatusTemporaryRedirect)
		case "/cut":
			panic(http.ErrAbortHandler)
		case "/broken":
			http.Error(w, "out of order", http.StatusInternalServerError)
		default:
			deliveries <- delivery{r.Header.Get(permit.Header), string(body)}
		}
	}))
	defer connector.Close()
	files := []string{`{agent: bot}`, `{policyId: p, policyVersion: "1", schemaVersion: 1.0.0, approvalSignals: {signed: {resourceId: target}},
		rules: [{id: r, condition: {fact: signed, operator: is_true}, outcome: {action: approve, reason: Signed.}}]}`}
	for name, timeout := range map[string]string{"ok": "1m", "slow": "500ms", "moved": "1m", "cut": "1m", "broken": "1m"} {
		files = append(files, fmt.Sprintf(`{action: %s, url: "%s/%s", policy: p, timeout: %s}`, name, connector.URL, name, timeout))
	}
	for _, text := range files {
		it, err := policyset.Read("file", strings.NewReader(strings.ReplaceAll(text, "\t", " ")), "", intent.Limits{}.OrDefault())
		testkit.Must(t, err)
		config.Files = append(config.Files, it)
	}
	d := enrolled(t, config)
	d.start(Config{Core: d.Core, Log: slog.New(slog.DiscardHandler), MaxQueue: 2}, nil)
	request := func(action string) string {
		return fmt.Sprintf(`{"action":%q,"policy":{"name":"p","version":"1"},"target":"t","parameters":{"n":9007199254740993},"idempotencyKey":%q}`, action, action)
	}

	for action, end := range map[string]struct {
		status  int
		outcome string
	}{"ok": {200, "succeeded"}, "slow": {504, "unknown"}, "cut": {504, "unknown"}, "broken": {504, "unknown"}, "moved": {502, "failed"}} {
		calls.Store(0)
		d.expect("bot", "POST /execute", request(action), 403, `"approvalId":"ap_`)
		d.answerNext(intent.Approve)
		d.expect("bot", "POST /execute", request(action), end.status, `"outcome":"`+end.outcome)
		d.expect("bot", "POST /execute", request(action), 409, "its outcome is "+end.outcome)
		for r, err := range d.Core.Records(t.Context(), audit.Query{Type: audit.Outcome, Tool: action}) {
			if testkit.Must(t, err); string(r.Outcome) == end.outcome {
				calls.Add(10)
			}
		}
		if calls.Load() != 11 {
			t.Errorf("%s: %d calls and %d outcomes, want one of each", action, calls.Load()%10, calls.Load()/10)
		}
	}
	d.expect("bot", "POST /execute", request("absent"), 403, "no_connector")
	d.expect("bot", "POST /execute", `{"action":"ok"}`, 400, "policy needs a name")
	d.expect("bot", "GET /policies/in-effect?action=OK", "", 200, `"name":"p","version":"1","description":"","actions":["ok"],"signals":{"schema":{}}`)

	key, err := d.Core.PublicKey(t.Context())
	testkit.Must(t, err)
	otherKey, err := enrolled(t, core.Config{Data: t.TempDir()}).Core.PublicKey(t.Context())
	testkit.Must(t, err)
	got := <-deliveries
	admits := func(gate *client.Gate, body string) bool {
		r := httptest.NewRequest(http.MethodPost, "/", bytes.NewBufferString(body))
		r.Header.Set(permit.Header, got.token)
		release, err := gate.Admit(r)
		return err == nil && string(release.Parameters) == `{"n":9007199254740993}`
	}
	gate := func(path, key string) *client.Gate {
		g, err := client.NewGate(connector.URL+path, key)
		testkit.Must(t, err)
		return g
	}
	own := gate("/ok", key)
	if admits(gate("/slow", key), got.body) || admits(gate("/ok", otherKey), got.body) || admits(own, strings.Replace(got.body, `"t"`, `"u"`, 1)) {
		t.Error("a permit was good for another endpoint, log or call")
	}
	if !admits(own, got.body) || admits(own, got.body) {
		t.Error("a permit was not good exactly once")
	}
	log, err := note.NewVerifier(key)
	testkit.Must(t, err)
	if _, err := permit.Check(got.token, []note.Verifier{log}, connector.URL+"/ok", []byte(got.body), time.Now().Add(permit.Life)); err == nil {
		t.Error("a permit outlived its minute")
	}
}
