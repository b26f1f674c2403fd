package core_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/testkit"
)

const shop = `
remember:
  orders: {from: lookup, key: result.id, keep: {owner: result.customer, total: result.total}}
  flagged: {from: screen, key: result.id}
allow:
  - tool: [lookup, test, crm, mail, ship, close]
  - {tool: refund, when: "seen.orders[args.order].owner == intent.user && args.amount <= seen.orders[args.order].total"}
  - {tool: deploy, after: {tool: test, succeeded: true}}
  - {tool: create, when: "!(args.order in seen.orders)"}
hold:
  - {tool: close, when: "seen.orders.exists(id, seen.orders[id].total > 50)"}
block:
  - {tool: mail, after: crm}
  - {tool: ship, when: "args.order in seen.flagged"}`

func by(user string, in intent.Intent) intent.Intent {
	in.User = user
	return in
}

func order(user, id, owner string, total int) intent.Event {
	text := fmt.Sprintf(`{"id":%q,"customer":%q,"total":%d,"address":"1 Unkept Lane"}`, id, owner, total)
	return intent.Event{Kind: intent.Result, User: user, Tool: "lookup", Text: text}
}

func refund(user, id string, amount int) intent.Intent {
	return by(user, calling("refund", fmt.Sprintf(`{"order":%q,"amount":%d}`, id, amount)))
}

func TestASessionRemembersWhatThePolicyDeclares(t *testing.T) {
	s := newSite(t)
	e, other := s.open(shop), s.open(shop)
	s.expect(e, refund("ann", "o1", 1), intent.Block)
	s.show(e, order("ann", "o1", "ann", 40))
	s.show(e, order("ann", "o2", "bob", 40))
	s.expect(other, refund("ann", "o1", 40), intent.Allow)
	s.expect(other, refund("ann", "o1", 41), intent.Block)
	s.expect(other, refund("ann", "o2", 1), intent.Block)
	s.expect(other, refund("bob", "o2", 1), intent.Block)
	s.show(other, order("ann", "o1", "ann", 10))
	s.expect(e, refund("ann", "o1", 40), intent.Block)

	s.show(e, order("ann", "o3", testkit.Token(), 10))
	if s.holds("Unkept") || s.holds(testkit.Token()) {
		t.Error("the store holds a secret, or what the policy does not keep")
	}

	deploy := by("ann", calling("deploy", "{}"))
	failed := s.expect(e, by("ann", calling("test", "{}")), intent.Allow)
	s.expect(e, deploy, intent.Block)
	testkit.Must(t, other.Report(t.Context(), failed.Record, intent.Failed))
	s.expect(e, deploy, intent.Block)
	testkit.Must(t, other.Report(t.Context(), s.expect(e, by("ann", calling("test", "{}")), intent.Allow).Record, intent.Succeeded))
	s.expect(e, deploy, intent.Allow)
	s.expect(e, by("bob", deploy), intent.Block)
	if report := s.verify(e); !report.OK {
		t.Error(report.Reason)
	}
}

func TestHistoryFromBeforeARuleIsUnknown(t *testing.T) {
	s := newSite(t)
	s.expect(s.open(allowAll), by("ann", calling("crm", "{}")), intent.Allow)
	e, mail := s.open(shop), calling("mail", "{}")
	released := func(user string) bool {
		d, err := gate.Gate{Judge: e}.Guard(t.Context(), by(user, mail))
		testkit.Must(t, err)
		return d.Released()
	}
	if released("ann") || !released("bob") {
		t.Error("a session from before the rule must be in doubt, and a new one must not")
	}
	s.expect(s.open(allowAll), by("bob", calling("crm", "{}")), intent.Allow)
	if released("bob") || !released("cy") {
		t.Error("a call under another policy must put its session in doubt, and no new one")
	}
}

func TestAnEventUnderAnotherPolicyPutsItsSessionInDoubt(t *testing.T) {
	s := newSite(t)
	e, other := s.open(shop), s.open(tracing("balanced"))
	s.show(e, order("ann", "o1", "ann", 40))
	s.show(other, order("ann", "o1", "ann", 10))
	s.show(other, intent.Event{Kind: intent.Result, User: "bob", Tool: "screen", Text: `{"id":"o1"}`})
	s.show(other, intent.Event{Kind: intent.Gap, User: "cy"})
	s.show(other, intent.Event{Kind: intent.Prompt, User: "di", Text: "Hello"})
	s.expect(e, refund("ann", "o1", 40), intent.Block)
	s.expect(e, by("bob", calling("ship", `{"order":"o1"}`)), intent.Block)
	s.expect(e, by("cy", calling("mail", "{}")), intent.Block)
	s.expect(e, by("di", calling("mail", "{}")), intent.Allow)
}

func TestPruningAfterARuleBeganMakesNoSessionNew(t *testing.T) {
	s := newSite(t)
	s.expect(s.open(allowAll), by("ann", calling("crm", "{}")), intent.Allow)
	e, mail := s.open(shop), calling("mail", "{}")
	s.expect(e, by("bob", mail), intent.Allow)
	s.pass(time.Hour)
	if erased := must(e.Prune(t.Context(), s.config.Now())); erased != 2 {
		t.Errorf("%d calls were pruned", erased)
	}
	s.expect(e, by("ann", mail), intent.Block)
	s.expect(e, by("bob", mail), intent.Allow)
	s.expect(e, by("cy", mail), intent.Allow)
}

// Two stores are told one story, and the second loses parts of it in every way that it can.
func TestForgettingNeverReleases(t *testing.T) {
	whole, lossy, users, differences := newSite(t), newSite(t), 0, 0
	keeps, loses, gap := gate.Gate{Judge: whole.open(shop)}, gate.Gate{Judge: lossy.open(shop)}, gate.Gate{Judge: lossy.open(allowAll)}
	rapid.Check(t, func(t *rapid.T) {
		users++
		user, months, ctx := fmt.Sprint("user", users), 0, t.Context()
		for range 14 {
			id, loss := rapid.SampledFrom([]string{"o1", "o2"}).Draw(t, "order"), rapid.IntRange(0, 11).Draw(t, "loss")
			if loss == 11 && months < 2 { // After a third, the session would rightly be new.
				lossy.pass(31 * 24 * time.Hour)
				months++
			}
			tools := []string{"lookup", "lookup", "screen", "test", "crm", "refund", "deploy", "create", "close", "mail", "ship"}
			tool := rapid.SampledFrom(tools).Draw(t, "tool")
			if tool == "lookup" || tool == "screen" {
				owner := rapid.SampledFrom([]string{user, "another"}).Draw(t, "owner")
				event := order(user, id, owner, rapid.SampledFrom([]int{10, 90}).Draw(t, "total"))
				event.Tool = tool
				call := by(user, calling("lookup", "{}"))
				_, err := keeps.Guard(ctx, call)
				_, unseen := keeps.Saw(ctx, event)
				testkit.Must(t, cmp.Or(err, unseen))
				_, err = loses.Guard(ctx, call)
				testkit.Must(t, err)
				switch loss {
				case 10:
					_, err = loses.Unread(ctx, event, nil)
					testkit.Must(t, err)
				case 9:
					_, err = gap.Saw(ctx, event)
					testkit.Must(t, err)
					_, err = gap.Guard(ctx, call)
					testkit.Must(t, err)
				default:
					_, err = loses.Saw(ctx, event)
					testkit.Must(t, err)
				}
				continue
			}
			in, through := refund(user, id, 50), loses
			in.Tool = tool
			if loss == 9 && (tool == "test" || tool == "crm") {
				through = gap
			}
			a, err := keeps.Guard(ctx, in)
			testkit.Must(t, err)
			b, err := through.Guard(ctx, in)
			testkit.Must(t, err)
			if b.Released() && !a.Released() {
				t.Fatalf("%s of %s was released for what was forgotten; it should be %q", tool, id, a.Reasons)
			}
			if a.Released() && !b.Released() {
				differences++
			}
			if tool == "test" {
				testkit.Must(t, keeps.Report(ctx, a.Record, intent.Succeeded))
			}
			if tool == "test" && loss != 10 {
				testkit.Must(t, through.Report(ctx, b.Record, intent.Succeeded))
			}
		}
	})
	if differences == 0 {
		t.Error("no loss made any difference")
	}
}

func TestAnEditToWhatIsRememberedRefusesAndShows(t *testing.T) {
	const policy = `{defaultAction: allow, block: [{tool: mail, after: crm}], hold: [{tool: wipe}], budgets: {b: {tool: pay, limit: 1, per: day}}}`
	once := intent.Intent{Tool: "ping", IdempotencyKey: "once"}
	for name, edit := range map[string]string{
		"deleted":  `DELETE FROM sealed`,
		"restored": `DELETE FROM sealed; INSERT INTO sealed SELECT * FROM old_sealed`,
		"cut":      `UPDATE sealed SET body = substr(body, 1, 1)`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			e := s.open(policy)
			clerk := s.person(e, "clerk")
			s.expect(e, calling("mail", "{}"), intent.Allow)
			s.sql(`CREATE TABLE old_sealed AS SELECT * FROM sealed`)
			for _, in := range []intent.Intent{pay("1"), once, calling("crm", "{}")} {
				s.expect(e, in, intent.Allow)
			}
			testkit.Must(t, clerk.answer(s.expect(e, calling("wipe", "{}"), intent.Hold).ApprovalID, intent.Reject))
			s.sql(edit)
			if report := s.verify(e); report.OK || !strings.Contains(report.Reason, "not what its seal covers") {
				t.Errorf("got %+v", report)
			}
			for _, e := range []*core.Core{s.open(policy), e} {
				for _, in := range []intent.Intent{pay("1"), once, calling("mail", "{}"), calling("wipe", "{}")} {
					s.expect(e, in, intent.Block)
				}
			}
		})
	}
}

func TestReplicasRacingOneUsersBudgetNeverOverspend(t *testing.T) {
	s := newSite(t)
	const policy = `{defaultAction: allow, budgets: {b: {tool: pay, sum: amount, limit: 10, per: week, by: user}}}`
	replicas := []gate.Gate{{Judge: s.open(policy)}, {Judge: s.open(policy)}}
	var spent [3]atomic.Int64
	var group sync.WaitGroup
	for i := range 120 {
		group.Go(func() {
			d, err := replicas[i%2].Guard(t.Context(), by(fmt.Sprint("user", i%3), pay("2")))
			if err != nil {
				t.Error(err)
			} else if d.Released() {
				spent[i%3].Add(2)
			}
		})
	}
	group.Wait()
	for user := range spent {
		if got := spent[user].Load(); got != 10 {
			t.Errorf("user %d spent %d of 10", user, got)
		}
	}
}

func TestEachValueHasItsBalance(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, budgets: {
  accounts: {tool: pay, limit: 1, per: month, by: args.account}, tenants: {tool: sms, limit: 1, per: day, by: context.tenant},
  turns: {tool: ask, limit: 1, per: session}}}`)
	s.expect(e, calling("pay", `{"account":"Acme 7"}`), intent.Allow)
	s.expect(e, calling("pay", `{"account":" ACME7"}`), intent.Block, "budget_exceeded")
	s.expect(e, calling("pay", `{"account":7}`), intent.Allow)
	s.expect(e, calling("pay", `{"account":"007"}`), intent.Block, "budget_exceeded")
	for _, args := range []string{`{}`, `{"account":["a"]}`, `{"account":null}`, `{"account":" "}`} {
		s.expect(e, calling("pay", args), intent.Block, "no_balance")
	}
	for i, tenant := range []string{"a", "b", "a"} {
		s.expect(e, intent.Intent{Tool: "sms", Context: fmt.Appendf(nil, `{"tenant":%q}`, tenant)}, []intent.Action{intent.Allow, intent.Block}[i/2])
	}
	s.expect(e, intent.Intent{Tool: "ask", Session: "a"}, intent.Allow)
	s.expect(e, intent.Intent{Tool: "ask", Session: "a", User: "ann"}, intent.Allow)
	s.pass(29 * 24 * time.Hour)
	s.expect(e, intent.Intent{Tool: "ask", Session: "a"}, intent.Block)
	s.expect(e, calling("pay", `{"account":7}`), intent.Block)
	s.pass(24 * time.Hour)
	s.expect(e, calling("pay", `{"account":7}`), intent.Allow)
}

func TestRespellingANumberGetsNoFreshBalance(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, budgets: {accounts: {limit: 1, per: day, by: args.account}}}`)
	for _, spellings := range [][]string{
		{`7`, `7.00000000000000000001`, `6.99999999999999999999`, `"7.00000000000000000002"`, `"+007.0"`},
		{`-100`, `"-0100"`}, {`0.5`, `"00.50"`, `".5"`}, {`0`, `"0.0"`, `"-00"`, `"0e3"`}, {`100`},
		{`"10000000000000000000000001"`}, {`"10000000000000000000000002"`}, {`"-"`}, {`"e3"`}, {`"0a"`}, {`"a"`},
	} {
		for i, account := range spellings {
			s.expect(e, calling("pay", `{"account":`+account+`}`), []intent.Action{intent.Allow, intent.Block}[min(i, 1)])
		}
	}
}

func TestAnApprovalIsForItsUserContextAndPerhapsSession(t *testing.T) {
	s := newSite(t)
	e := s.open(`hold: [{tool: pay}, {tool: wipe, sameSession: true}]`)
	clerk := s.person(e, "clerk")
	in := intent.Intent{Tool: "pay", User: "ann", Context: []byte(`{"plan":"pro"}`), Session: "a"}
	clerk.approves(e, in)
	s.expect(e, by("bob", in), intent.Hold)
	s.expect(e, by("", in), intent.Hold)
	s.expect(e, intent.Intent{Tool: "pay", User: "ann", Context: []byte(`{"plan":"trial"}`)}, intent.Hold)
	in.Session = "b"
	s.expect(e, in, intent.Allow)

	wipe := intent.Intent{Tool: "wipe", Session: "a"}
	clerk.approves(e, wipe)
	s.expect(e, intent.Intent{Tool: "wipe", Session: "b"}, intent.Hold)
	s.expect(e, intent.Intent{Tool: "wipe"}, intent.Hold)
	s.expect(e, wipe, intent.Allow)
}

func TestOnlyAnApprovalToOverspendOverspends(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, hold: [{tool: pay, when: "args.amount == 3"}],
  budgets: {b: {tool: pay, sum: amount, limit: 5, per: day, over: hold, approver: finance}}}`)
	clerk, finance := s.person(e, "clerk"), s.person(e, "cfo", "finance")
	clerk.approves(e, pay("3"))
	s.expect(e, pay("4"), intent.Allow)
	id := s.expect(e, pay("3"), intent.Hold, "budget").ApprovalID
	testkit.Must(t, clerk.answer(id, intent.Approve))
	s.expect(e, pay("3"), intent.Hold)
	testkit.Must(t, finance.answer(id, intent.Approve))
	s.expect(e, pay("3"), intent.Allow)
	s.expect(e, pay("1"), intent.Hold, "budget")
}

func TestCheckingSpendsNothing(t *testing.T) {
	s := newSite(t)
	e := s.open(`{defaultAction: allow, hold: [{tool: pay}], block: [{tool: mail, after: pay}], budgets: {b: {tool: pay, limit: 1, per: day}}}`)
	clerk, in := s.person(e, "clerk"), pay("1")
	in.IdempotencyKey = "once"
	check := func(in intent.Intent, want intent.Action) intent.Decision {
		t.Helper()
		d, err := gate.Gate{Judge: e}.Check(t.Context(), in)
		if err != nil || d.Action != want || (d.Record == 0) != (want == intent.Allow) {
			t.Errorf("got %+v and %v, want %s", d, err, want)
		}
		return d
	}
	testkit.Must(t, clerk.answer(check(in, intent.Hold).ApprovalID, intent.Approve))
	before := s.verify(e).Records
	check(in, intent.Allow)
	check(in, intent.Allow)
	check(calling("mail", "{}"), intent.Allow)
	if s.verify(e).Records != before {
		t.Error("a check that would release was recorded")
	}
	s.expect(e, in, intent.Allow)
	check(in, intent.Block)
}

func TestRecordsAreFoundByUserAndSession(t *testing.T) {
	s := newSite(t)
	e := s.open(allowAll)
	for _, in := range [][2]string{{"ann", "a"}, {"ann", "b"}, {"bob", "a"}, {"", ""}, {"Ann", "%"}} {
		s.expect(e, intent.Intent{Tool: "t", User: in[0], Session: in[1]}, intent.Allow)
	}
	for q, want := range map[audit.Query]string{
		{User: "ann"}: "[1 2]", {Session: "a"}: "[1 3]", {User: "ann", Session: "b"}: "[2]", {Session: "%"}: "[5]", {User: "a*"}: "[]",
	} {
		var got []int64
		for entry, err := range e.Records(t.Context(), q) {
			testkit.Must(t, err)
			got = append(got, entry.Seq)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%+v found %v, want %s", q, got, want)
		}
	}
	s.sql(`UPDATE calls SET user_digest = NULL WHERE seq = 2`)
	if s.verify(e).OK {
		t.Error("a call can be hidden from a search unnoticed")
	}
}

func TestOldBalancesAndSessionsAreClearedAway(t *testing.T) {
	s := newSite(t)
	e := s.open(shop + "\nbudgets: {b: {tool: refund, limit: 3, per: day, by: user}}")
	size := func() (bytes int) {
		db := s.connect()
		err := db.QueryRowContext(t.Context(), `SELECT coalesce(sum(length(body)), 0) FROM sealed`).Scan(&bytes)
		testkit.Must(t, cmp.Or(err, db.Close()))
		return bytes
	}
	for i := range 40 {
		user := fmt.Sprint("user", i)
		s.show(e, order(user, "o1", user, 5))
		s.expect(e, refund(user, "o1", 5), intent.Allow)
	}
	full := size()
	s.pass(92 * 24 * time.Hour)
	for range 10 {
		s.expect(e, calling("lookup", "{}"), intent.Allow)
	}
	if left := size(); left > full/5 || !s.verify(e).OK {
		t.Errorf("%d bytes are left of %d, or the store does not verify", left, full)
	}
}
