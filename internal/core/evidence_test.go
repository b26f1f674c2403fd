package core_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAProposalCarriesEvidence(t *testing.T) {
	o := newOffice(t)
	refused := o.expect(o.e, credit("order-of-a-customer", "500", nil), intent.Block)
	o.expect(o.e, credit("B", "50", nil), intent.Hold)
	p := intent.Proposal{Kind: intent.ActionPolicy, Reason: "r", Content: json.RawMessage(creditPolicy("2", 900)), Tests: json.RawMessage(`[{"passed":true}]`)}
	_, err := o.maker.Propose(t.Context(), p)
	refusedAs(t, err, intent.CodeBadInput)
	p.Tests = fmt.Appendf(nil, `[{"name":"capped %[1]s","request":{"parameters":{"order":"A","amount":500,"key":%[1]q},"assumeApproved":["signed"]},"expect":"reject"}]`, testkit.Token())
	c, err := o.maker.Propose(t.Context(), p)
	testkit.Must(t, err)

	ev := c.Evidence
	got := fmt.Sprint(ev.Widens, len(ev.Diff), ev.Tests.Failed, ev.Tests.Unreached, ev.Replay.Judged, ev.Flips)
	want := fmt.Sprint("yes", 2, 1, []string{"cap"}, 3, []intent.Flip{{
		From:  intent.Ruling{Action: intent.Block, Code: "rule_rejected", Rules: []string{"cap"}},
		To:    intent.Ruling{Action: intent.Hold, Code: "no_rule_matched", Requires: []intent.Requirement{{Role: "finance", Quorum: 1}}},
		Count: 1, Examples: []intent.Sample{{Record: refused.Record, Tool: "pay"}},
	}})
	if got != want || ev.Example == "" {
		t.Errorf("got %s with example %q, want %s", got, ev.Example, want)
	}
	var log bytes.Buffer
	testkit.Must(t, o.e.Export(t.Context(), &log))
	if strings.Contains(log.String(), "order-of-a-customer") || strings.Contains(log.String(), testkit.Token()) {
		t.Error("the log holds an argument or a secret")
	}

	// A client needs no more than sorted keys to compute the hash.
	var plain struct {
		Evidence map[string]any `json:"evidence"`
	}
	text, _ := json.Marshal(c)
	testkit.Must(t, json.Unmarshal(text, &plain))
	var sorted bytes.Buffer
	encoder := json.NewEncoder(&sorted)
	encoder.SetEscapeHTML(false)
	if testkit.Must(t, encoder.Encode(plain.Evidence)); approval.Hash(bytes.TrimSpace(sorted.Bytes())) != c.EvidenceHash {
		t.Errorf("%s does not hash to %s", &sorted, c.EvidenceHash)
	}

	kinder := *ev
	kinder.Widens = widen.No
	for _, shown := range []*intent.Evidence{nil, &kinder} {
		misled := c
		misled.Evidence = shown
		refusedAs(t, o.checker.check(misled), intent.CodeBadInput)
	}
	testkit.Must(t, o.checker.check(c))
	file, err := o.e.Receipt(t.Context(), o.expect(o.e, credit("A", "500", nil), intent.Hold).Record)
	testkit.Must(t, err)
	key, err := o.e.PublicKey(t.Context())
	testkit.Must(t, err)
	_, err = audit.VerifyReceipt(bytes.NewReader(file), key)
	testkit.Must(t, err)
}

func TestTheReasonsOfATestAreMasked(t *testing.T) {
	c, err := newOffice(t).maker.Propose(t.Context(), intent.Proposal{
		Kind: intent.GuardPolicy, Reason: "r", Content: json.RawMessage(`{"agent":"bot"}`),
		Tests: json.RawMessage(`[{"call":{"agent":"someone@elsewhere.org","tool":"t"},"expect":"block"}]`),
	})
	testkit.Must(t, err)
	if got := fmt.Sprint(c.Evidence.Tests); strings.Contains(got, "someone@") || !strings.Contains(got, "does not cover [REDACTED:email]") {
		t.Error(got)
	}
}

func TestEvidenceGoesStale(t *testing.T) {
	o := newOffice(t)
	const guardPolicy = `{"name":"all","agent":"*","allow":[{"tool":%q}],"tools":{"pay":{"policy":"credit"}}}`
	for i, meanwhile := range []struct {
		kind    intent.ChangeKind
		content string
		stale   bool
	}{
		{intent.GuardPolicy, fmt.Sprintf(guardPolicy, "other"), true},
		{intent.ActionPolicy, creditPolicy("2", 900), true},
		{intent.Connector, `{"action":"wire","url":"https://bank.example","policy":"credit"}`, true},
		{intent.GuardPolicy, `{"agent":"bot"}`, true},
		{intent.ActionPolicy, strings.Replace(creditPolicy("1", 1), "credit", "unbound", 1), false},
	} {
		c := o.maker.propose(intent.GuardPolicy, fmt.Sprintf(guardPolicy, fmt.Sprint("tool", i)))
		o.enact(meanwhile.kind, meanwhile.content)
		now, err := o.e.Change(t.Context(), c.ID)
		if testkit.Must(t, err); now.Stale != meanwhile.stale || (o.checker.check(c) != nil) != meanwhile.stale {
			t.Errorf("after %s, stale is %t", meanwhile.content, now.Stale)
		}
	}
}

func TestADamagedPolicyCanBeReplaced(t *testing.T) {
	o := newOffice(t)
	o.sql(`UPDATE records SET body = replace(body, 'Too much', 'Too  much') WHERE type = 'proposal'`)
	c := o.maker.propose(intent.ActionPolicy, creditPolicy("2", 900))
	if c.Evidence.Widens != widen.Unknown {
		t.Errorf("%+v", c.Evidence)
	}
	testkit.Must(t, o.checker.check(c))
	o.expect(o.e, credit("A", "500", nil), intent.Hold)
}

func TestANewGuardPolicyIsComparedWithTheOneThatItTakesOverFrom(t *testing.T) {
	o := newOffice(t)
	o.expect(o.e, intent.Intent{Agent: "bot", Tool: "write"}, intent.Block)
	o.expect(o.e, intent.Intent{Agent: "other", Tool: "write"}, intent.Block)
	for tool, want := range map[string]string{"read": "no 1 0", "write": "yes 1 1"} {
		ev := o.maker.propose(intent.GuardPolicy, fmt.Sprintf(`{"agent":"bot","allow":[{"tool":%q}]}`, tool)).Evidence
		if got := fmt.Sprintln(ev.Widens, ev.Replay.Judged, ev.Replay.Flipped); got != want+"\n" {
			t.Errorf("allowing %s: got %s, want %s", tool, got, want)
		}
	}
}
