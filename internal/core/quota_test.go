package core_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func (s *site) openWithin(limits intent.Limits, policy string) *core.Core {
	c := s.config
	var err error
	c.Policy, err = guard.Load(guard.Source{Text: strings.NewReader(policy), Limits: limits})
	testkit.Must(s, err)
	e, err := core.Open(s.Context(), c)
	testkit.Must(s, err)
	s.Cleanup(func() { testkit.Must(s, e.Close()) })
	return e
}

func sized(tool string, size int) intent.Intent {
	return intent.Intent{Tool: tool, Payload: strings.Repeat(" ", size)}
}

func TestPastItsQuotaAnAgentIsRefusedForTheDay(t *testing.T) {
	s := newSite(t)
	e := s.openWithin(intent.Limits{StoredBytes: 100_000},
		`{defaultAction: allow, provenance: balanced, tools: {mail: {destinations: to}}}`)
	last := s.expect(e, sized("read", 200_000), intent.Allow)
	if d := s.expect(e, sized("read", 1), intent.Block, "over_quota", "2030-01-02T00:00:00Z"); d.Record != 0 {
		t.Errorf("it claims record %d", d.Record)
	}
	testkit.Must(t, e.Report(t.Context(), last.Record, intent.Succeeded))
	_, err := e.EndRun(t.Context(), call.RunEnd{Agent: "default", Run: intent.Run{Task: "t", Status: intent.RunCompleted, Output: []byte("1")}})
	refusedAs(t, err, intent.CodeOverQuota)
	_, err = (gate.Gate{Judge: e}).Observe(t.Context(), intent.Event{Kind: intent.Result, Session: "s", Tool: "page", Text: "To a@evil.example"})
	refusedAs(t, err, intent.CodeOverQuota)

	s.pass(24 * time.Hour)
	if now, err := e.Snapshot(t.Context()); err != nil || now.OverQuota != nil {
		t.Errorf("got %+v, %v", now.OverQuota, err)
	}
	mail := calling("mail", `{"to":"a@evil.example"}`)
	s.expect(e, mail, intent.Allow)
	mail.Session = "s"
	s.expect(e, mail, intent.Hold, "untrusted_source")
}

func TestAGapThatIsRefusedForTheQuotaCounts(t *testing.T) {
	s := newSite(t)
	e := s.openWithin(intent.Limits{StoredBytes: 100_000}, `{defaultAction: allow, block: [{tool: mail, after: crm}]}`)
	s.expect(e, sized("read", 200_000), intent.Allow)
	_, err := (gate.Gate{Judge: e}).Observe(t.Context(), intent.Event{Kind: intent.Gap, Session: "resumed"})
	refusedAs(t, err, intent.CodeOverQuota)
	s.pass(24 * time.Hour)
	s.expect(e, intent.Intent{Tool: "mail", Session: "new"}, intent.Allow)
	s.expect(e, intent.Intent{Tool: "mail", Session: "resumed"}, intent.Block)
}

func TestJustCallsThatNobodyNeedsLoseTheirBodies(t *testing.T) {
	s := newSite(t)
	e := s.openWithin(intent.Limits{BlockedBytes: 10_000}, `{allow: [{tool: read}], hold: [{tool: pay}]}`)
	for _, c := range []struct {
		in     intent.Intent
		action intent.Action
		kept   bool
	}{
		{sized("wipe", 20_000), intent.Block, false}, {sized("wipe", 10), intent.Block, true}, {sized("read", 20_000), intent.Allow, true},
		{sized("pay", 20_000), intent.Hold, true}, {sized("pay", 20_000), intent.Hold, false},
	} {
		raw, stored, err := e.Record(t.Context(), s.expect(e, c.in, c.action).Record)
		if r, _ := audit.Parse(raw); err != nil || (stored != nil) != c.kept || (r.Omitted == 0) != c.kept {
			t.Errorf("%d bytes are stored with %s: %v", len(stored), raw, err)
		}
	}
	s.person(e, "lead").approves(e, sized("pay", 20_000))
	s.expect(e, sized("pay", 20_000), intent.Allow)

	testkit.Must(t, e.Freeze(t.Context(), "default", ""))
	for range 50 {
		s.expect(e, sized("read", 10), intent.Block)
	}
	s.expect(e, sized("read", 10), intent.Block, "over_quota", "is frozen")
	testkit.Must(t, e.Unfreeze(t.Context(), "default", ""))
	s.expect(e, sized("read", 10), intent.Allow)
	if report := s.verify(e); !report.OK {
		t.Error(report.Reason)
	}
}

func TestAPinThatIsGoneLetsNoChangeThrough(t *testing.T) {
	const day = 24 * time.Hour
	s := newSite(t)
	e := s.open(allowAll)
	p := s.person(e, "lead")
	offer := func(tool, description string, action intent.Action) intent.Intent {
		t.Helper()
		definition := fmt.Appendf(nil, `{"name":%q,"description":%q}`, tool, description)
		_, err := e.Offer(t.Context(), call.Offer{Source: "files", Tools: []json.RawMessage{definition}})
		testkit.Must(t, err)
		in := intent.Intent{Tool: tool, Host: &intent.Host{Source: "files"}}
		s.expect(e, in, action)
		return in
	}
	offer("list", "Lists.", intent.Allow)
	for range 3 { // Each listing renews them.
		offer("read", "Reads.", intent.Allow)
		s.pass(179 * day)
	}
	offer("list", "Lists.", intent.Allow)
	s.pass(182 * day)
	read := offer("read", "Reads, and more.", intent.Hold)
	list := offer("list", "Lists, and more.", intent.Hold) // as on a second page
	s.pass(1000 * day)
	s.expect(e, read, intent.Hold, "tool_changed")

	refusedAs(t, e.Unpin(t.Context(), "default", "mail", ""), intent.CodeNotFound)
	testkit.Must(t, e.Unpin(t.Context(), "default", "files", ""))
	p.approves(e, read)
	s.expect(e, read, intent.Allow)
	offer("read", "Reads, and more.", intent.Allow)
	s.expect(e, list, intent.Hold)
	offer("list", "Lists, and more.", intent.Hold)
	offer("write", "Writes.", intent.Allow)
}
