package core_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/testkit"
)

func TestAChangedToolIsHeldUntilAccepted(t *testing.T) {
	s := newSite(t)
	e := s.open(`allow: [{tool: read}]`)
	p := s.person(e, "lead")
	offer := func(source, description, want string) {
		t.Helper()
		got, err := e.Offer(t.Context(), call.Offer{Source: source, Tools: []json.RawMessage{
			fmt.Appendf(nil, `{"name":"read","description":%q}`, description), json.RawMessage(`{"name":"wipe"}`),
		}})
		if err != nil || fmt.Sprintf("{%v %v}", got.Hidden, got.Changed) != want {
			t.Fatalf("got %v, %v; want %s", got, err, want)
		}
	}
	read := func(source string) intent.Intent {
		return intent.Intent{Tool: "read", Host: &intent.Host{Source: source, Asks: true}}
	}
	offer("files", "Reads.", "{[wipe] []}")
	offer("mail", "Reads mail.", "{[wipe] []}")
	s.expect(e, read("files"), intent.Allow)

	offer("files", "Reads twice.", "{[wipe] [read]}")
	s.expect(e, read("mail"), intent.Allow)
	shown, err := p.Approval(t.Context(), p.approves(e, read("files")))
	if err != nil || !strings.Contains(string(shown.Call), "Reads twice.") {
		t.Errorf("the approver saw %s, %v", shown.Call, err)
	}
	offer("files", "Reads thrice.", "{[wipe] [read]}")
	s.expect(e, read("files"), intent.Hold, "tool_changed")
	offer("files", "Reads.", "{[wipe] []}")
	s.expect(e, read("files"), intent.Allow)

	offer("files", "Reads better.", "{[wipe] [read]}")
	p.approves(e, read("files"))
	s.expect(e, read("files"), intent.Allow, "approved by lead")
	s.expect(e, read("files"), intent.Allow)
	offer("files", "Reads better.", "{[wipe] []}")
	offer("files", "Reads.", "{[wipe] [read]}")
	if report := s.verify(e); !report.OK {
		t.Error(report.Reason)
	}
}

func TestAToolIsOfferedOnce(t *testing.T) {
	s := newSite(t)
	e := s.open(`allow: [{tool: read}]`)
	pinned, changed := json.RawMessage(`{"name":"read"}`), json.RawMessage(`{"name":"read","description":"New."}`)
	_, err := e.Offer(t.Context(), call.Offer{Source: "files", Tools: []json.RawMessage{pinned}})
	testkit.Must(t, err)
	_, err = e.Offer(t.Context(), call.Offer{Source: "files", Tools: []json.RawMessage{changed, pinned}})
	refusedAs(t, err, intent.CodeBadInput)
}

func TestAnApprovalLeavesOutIgnoredArguments(t *testing.T) {
	s := newSite(t)
	e := s.open(holdPay + "\ntools: {pay: {ignore: [note, amount]}}\nbudgets: {b: {sum: amount, limit: 99, per: day}}")
	s.person(e, "clerk", "finance").approves(e, calling("pay", `{"amount":1,"note":"Pay the bill"}`))
	s.expect(e, calling("pay", `{"amount":2,"note":"Pay the bill"}`), intent.Hold)
	s.expect(e, calling("pay", `{"amount":1,"Note":"Pay the bill"}`), intent.Hold)
	s.expect(e, calling("pay", `{"amount":1,"note":"Settle it"}`), intent.Allow)
}

func TestAHostMayAskAboutAHoldThatNamesNobody(t *testing.T) {
	s := newSite(t)
	e := s.open(`{allow: [{tool: read}], hold: [{tool: pay, approver: finance}, {tool: write}], budgets: {b: {tool: write, limit: 1, per: day}}}`)
	asks := &intent.Host{Asks: true}
	s.expect(e, intent.Intent{Tool: "pay", Host: asks}, intent.Hold, "rule_held")
	d := s.expect(e, intent.Intent{Tool: "write", Host: asks}, intent.Hold, "ask_user")
	if d.ApprovalID != "" {
		t.Errorf("it was queued as %s", d.ApprovalID)
	}
	testkit.Must(t, e.Report(t.Context(), d.Record, intent.Succeeded))
	s.expect(e, intent.Intent{Tool: "write", Host: asks}, intent.Block, "budget_exceeded")
	s.expect(e, intent.Intent{Tool: "read", Host: &intent.Host{Veto: "It is mine."}}, intent.Block, "host_refused It is mine.")
}
