package server

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAnApprovalSignedAheadInGoReleasesOneCall(t *testing.T) {
	config := core.Config{Data: t.TempDir()}
	for _, text := range []string{
		`{agent: bot, tools: {pay: {policy: p}}}`,
		`{policyId: p, policyVersion: "1", schemaVersion: 1.0.0, approvalSignals: {signed: {resourceId: target, value: parameters.amount, approver: finance}},
  rules: [{id: r, condition: {fact: signed, operator: is_true}, outcome: {action: approve, reason: Signed.}}]}`,
	} {
		it, err := policyset.Read("file", strings.NewReader(text), "", intent.Limits{}.OrDefault())
		testkit.Must(t, err)
		config.Files = append(config.Files, it)
	}
	d := enrolled(t, config)
	d.start(Config{Core: d.Core, Log: slog.New(slog.DiscardHandler), MaxQueue: 2}, nil)

	snapshot, err := d.client("clerk").Snapshot(t.Context())
	testkit.Must(t, err)
	mandate := intent.Mandate{Action: "pay", Agent: "bot", Resource: "order-1", Value: "100", Expires: time.Now().Add(time.Hour)}
	signed, err := client.SignAhead(mandate, snapshot.Log, d.signer)
	testkit.Must(t, err)
	signals, err := json.Marshal(map[string]intent.Signed{"approvalArtifact": signed})
	testkit.Must(t, err)

	for _, c := range []struct {
		args string
		want intent.Action
	}{{`{"amount":101}`, intent.Hold}, {`{"amount":100}`, intent.Allow}, {`{"amount":100}`, intent.Hold}} {
		got, err := d.client("bot").Guard(t.Context(), intent.Intent{Tool: "pay", Target: "order-1", Args: json.RawMessage(c.args), Signals: signals})
		if testkit.Must(t, err); got.Action != c.want {
			t.Errorf("%s: got %s %v, want %s", c.args, got.Action, got.Reasons, c.want)
		}
	}

	mandate.Expires = time.Now().AddDate(0, 0, 31)
	if _, err := client.SignAhead(mandate, snapshot.Log, d.signer); err == nil {
		t.Error("an approval was signed for more than 30 days")
	}
}
