package server

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

func TestShutdownRecordsAConnectorCallThatItCutsShort(t *testing.T) {
	reached := make(chan bool)
	connector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		close(reached)
		<-r.Context().Done()
	}))
	defer connector.Close()
	config := core.Config{Data: t.TempDir()}
	for _, text := range []string{
		`{agent: bot}`, fmt.Sprintf(`{action: ship, url: %q, policy: p, timeout: 1m}`, connector.URL),
		`{policyId: p, policyVersion: "1", schemaVersion: 1.0.0, approvalSignals: {signed: {resourceId: target}}, ` +
			`rules: [{id: r, condition: {fact: signed, operator: is_true}, outcome: {action: approve, reason: Signed.}}]}`,
	} {
		it, err := policyset.Read("file", strings.NewReader(text), "", intent.Limits{}.OrDefault())
		testkit.Must(t, err)
		config.Files = append(config.Files, it)
	}
	d := enrolled(t, config)
	d.start(Config{Core: d.Core, Log: slog.New(slog.DiscardHandler), MaxQueue: 2}, nil)
	const ship = `{"action":"ship","policy":{"name":"p","version":"1"},"target":"t"}`
	d.expect("bot", "POST /execute", ship, 403, "approvalId")
	d.answerNext(intent.Approve)
	go func() {
		<-reached
		d.grace = 0
		d.halt()
	}()
	d.expect("bot", "POST /execute", ship, 504, `"outcome":"unknown"`)
	var outcomes []intent.Outcome
	for r, err := range d.Core.Records(t.Context(), audit.Query{Type: audit.Outcome}) {
		testkit.Must(t, err)
		outcomes = append(outcomes, r.Outcome)
	}
	if len(outcomes) != 1 || outcomes[0] != intent.Unknown {
		t.Errorf("recorded %v", outcomes)
	}
}
