package console

import (
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// A shop is a governed desk, whose policy and clock a test can change.
type shop struct {
	*desk
	config  core.Config
	maker   *core.Core
	version int
	ahead   atomic.Int64
}

const holdsPay = `"allow":[{"tool":"*"}],"hold":[{"id":"large","tool":"pay","when":{"amount":{"gt":100}},"approver":"finance"}]`

func newShop(t testing.TB, rules string) *shop {
	s := &shop{config: core.Config{Data: t.TempDir(), KeyFile: t.TempDir() + "/key", Governed: true}}
	s.config.Now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	s.desk = newDesk(t, s.config)
	issued, err := s.engine.AddKey(t.Context(), intent.Identity{Name: "maker", Holder: intent.Human, Roles: []string{"admin"}})
	testkit.Must(t, err)
	s.maker, err = s.engine.WithKey(t.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(t, err)
	s.rule(rules)
	return s
}

func (s *shop) change(kind intent.ChangeKind, content string) {
	c, err := s.maker.Propose(s.Context(), intent.Proposal{Kind: kind, Reason: "It is needed.", Content: []byte(content)})
	testkit.Must(s, err)
	s.sign(s.admin, "changes/"+c.ID, choice{Verdict: intent.Approve})
}

func (s *shop) rule(rules string) {
	s.version++
	s.change(intent.GuardPolicy, fmt.Sprintf(`{"name":"shop","version":"%d","agent":"*",%s}`, s.version, rules))
}

func (s *shop) ask(in intent.Intent, want intent.Action) intent.Decision {
	s.Helper()
	d, err := (gate.Gate{Judge: s.engine}).Guard(s.Context(), in)
	if d.Action != want || err != nil {
		s.Fatalf("got %s %v, %v; want %s", d.Action, d.Reasons, err, want)
	}
	return d
}

func payment(amount int) intent.Intent {
	return intent.Intent{Agent: "default", Tool: "pay", User: "ann-lee", Session: "s1", Args: fmt.Appendf(nil, `{"amount":%d}`, amount)}
}

func TestACardTellsTheTruthAboutItsCall(t *testing.T) {
	const (
		allows  = `"allow":[{"tool":"*"}]`
		budget  = holdsPay + `,"budgets":{"spend":{"tool":"pay","sum":"amount","limit":450,"per":"day"%s}}`
		promise = "It is released once"
	)
	pay := payment(400)
	approve := func(s *shop, request string) { s.sign(s.clerk, request, choice{Verdict: intent.Approve}) }
	for name, c := range map[string]struct {
		rules        string
		then         func(s *shop, request string)
		kind, says   string
		offers       string
		listedAsOpen bool
	}{
		"nothing changed": {holdsPay, func(*shop, string) {}, "", "Still needs 1 from finance</strong>: <bdi>finance", "reject approve", true},
		"approved":        {holdsPay, approve, "", promise, "reject", true},
		"now allowed":     {holdsPay, func(s *shop, _ string) { s.rule(allows) }, requests.Runs, "no longer needs approval", "", true},
		"now observed":    {holdsPay, func(s *shop, _ string) { s.rule(holdsPay + `,"mode":"observe"`) }, requests.Runs, "No answer needed", "", true},
		"ran": {holdsPay, func(s *shop, _ string) {
			s.rule(allows)
			s.ask(pay, intent.Allow)
		}, requests.Ran, "Released without approval", "", false},
		"rejected, and then ran": {holdsPay, func(s *shop, request string) {
			s.sign(s.clerk, request, choice{Verdict: intent.Reject, Reason: "No."})
			s.rule(allows)
			s.shows(s.clerk, request, "runs when the agent repeats it")
			s.ask(pay, intent.Allow)
		}, requests.Ran, "Released without approval", "", false},
		"approved, ran, and held again": {holdsPay, func(s *shop, request string) {
			approve(s, request)
			s.rule(allows)
			s.ask(pay, intent.Allow)
			s.rule(holdsPay)
			s.shows(s.clerk, "requests/"+s.ask(pay, intent.Hold).ApprovalID, "The same call was released")
		}, requests.Ran, "Released without approval", "", false},
		"now blocked": {holdsPay, func(s *shop, _ string) { s.rule(`"block":[{"tool":"pay"}]`) }, requests.Blocked, "now blocked", "reject", true},
		"other people": {holdsPay, func(s *shop, request string) {
			approve(s, request)
			s.rule(strings.Replace(holdsPay, "finance", "legal", 1))
		}, requests.OtherTerms, "now needs legal", "reject", true},
		"frozen": {holdsPay, func(s *shop, request string) {
			approve(s, request)
			testkit.Must(s, s.engine.Freeze(s.Context(), "def*", ""))
		}, requests.Frozen, "is frozen", "reject", true},
		"over budget": {fmt.Sprintf(budget, ""), func(s *shop, request string) {
			approve(s, request)
			s.ask(payment(90), intent.Allow)
		}, requests.OverBudget, "there will be room at <time", "reject", true},
		"a budget asks": {fmt.Sprintf(budget, `,"over":"hold"`), func(s *shop, _ string) { s.ask(payment(90), intent.Allow) },
			requests.AsksAgain, "asks afresh", "reject", true},
		"approver revoked": {holdsPay, func(s *shop, request string) {
			approve(s, request)
			testkit.Must(s, s.engine.Revoke(s.Context(), "finance", ""))
			s.clerk = s.enrol("finance")
		}, "", "no longer counts", "reject approve", true},
		"agent revoked": {holdsPay, func(s *shop, _ string) { testkit.Must(s, s.engine.Revoke(s.Context(), "default", "")) },
			requests.Voided, "agent default was revoked", "", false},
		"agent retired": {holdsPay, func(s *shop, _ string) { s.change(intent.Retirement, `{"kind":"agent","name":"default"}`) },
			requests.Voided, "agent default was retired", "", false},
		"expired": {strings.Replace(holdsPay, `"id"`, `"expires":"1m","id"`, 1), func(s *shop, request string) {
			s.ahead.Store(int64(61 * time.Second))
			s.shows(s.clerk, "?show=expired", request, `Expired <span class="warns">1<`)
		}, "", "ran out of time", "", false},
		"failed over": {holdsPay, func(s *shop, request string) {
			approve(s, request)
			moved := s.config
			moved.Data = s.TempDir() + "/copy"
			testkit.Must(s, os.CopyFS(moved.Data, os.DirFS(s.config.Data)))
			e, err := core.Open(s.Context(), moved)
			testkit.Must(s, err)
			s.Cleanup(func() { testkit.Must(s, e.Close()) })
			s.engine, s.Handler = e, New(s.Context(), Config{Core: e, Log: slog.Default()})
		}, requests.Withheld, "until an operator has checked it", "reject", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, c.rules)
			id := s.ask(pay, intent.Hold).ApprovalID
			c.then(s, "requests/"+id)
			if a, err := s.engine.Approval(t.Context(), id); err != nil || a.Outlook.Kind != c.kind {
				t.Errorf("the outlook is %+v, %v", a.Outlook, err)
			}
			html := s.get(s.clerk, "requests/"+id)
			var offers []string
			for _, form := range regexp.MustCompile(`data-verdict="(\w+)"`).FindAllStringSubmatch(html, -1) {
				offers = append(offers, form[1])
			}
			if !strings.Contains(html, c.says) || strings.Join(offers, " ") != c.offers || c.says != promise && strings.Contains(html, promise) ||
				strings.Contains(html, "`bridle") {
				t.Errorf("the card offers %v, and says:\n%s", offers, html)
			}
			if strings.Contains(s.get(s.clerk, "list?show=everyone"), id) != c.listedAsOpen {
				t.Errorf("listed must be %v", c.listedAsOpen)
			}
		})
	}
}

func TestARejectionCountsOnceThePolicyHoldsAgain(t *testing.T) {
	s := newShop(t, holdsPay)
	approved := "requests/" + s.ask(payment(400), intent.Hold).ApprovalID
	pending := "requests/" + s.ask(payment(500), intent.Hold).ApprovalID
	s.sign(s.clerk, approved, choice{Verdict: intent.Approve})
	s.rule(`"allow":[{"tool":"*"}]`)
	s.shows(s.clerk, approved, `data-verdict="reject"`)
	for _, request := range []string{approved, pending} {
		s.sign(s.clerk, request, choice{Verdict: intent.Reject, Reason: "No."})
		s.shows(s.clerk, request, "No answer needed", "only if the policy holds it again")
	}
	s.rule(holdsPay)
	s.ask(payment(400), intent.Block)
	s.ask(payment(500), intent.Block)
}

func TestNothingIsForeseenThatIsNotKnown(t *testing.T) {
	s := newShop(t, holdsPay)
	in := payment(400)
	in.Args = fmt.Appendf(nil, `{"amount":400,"key":%q}`, testkit.Token())
	request := "requests/" + s.ask(in, intent.Hold).ApprovalID
	s.shows(s.clerk, request, "Needs finance")
	s.rule(`"allow":[{"tool":"*"}]`)
	s.shows(s.clerk, request, "it holds a secret", `data-verdict="reject"`)
}

func TestAnotherSessionsReleaseLeavesARequestOpen(t *testing.T) {
	s := newShop(t, `"allow":[{"tool":"*"}],"hold":[{"tool":"pay","after":{"tool":"read"},"approver":"finance"}]`)
	in := payment(400)
	s.ask(intent.Intent{Agent: in.Agent, User: in.User, Session: in.Session, Tool: "read", Args: []byte(`{"order":"A-7"}`)}, intent.Allow)
	request := "requests/" + s.ask(in, intent.Hold).ApprovalID
	in.Session = "s2"
	s.ask(in, intent.Allow)
	s.shows(s.clerk, request, "The same call was released", `data-verdict="approve"`, "A-7", "/console/timeline?record=", "of=user")
}

func TestWhatChangedSinceItWasSeenIsNotApproved(t *testing.T) {
	s := newShop(t, holdsPay)
	request := "requests/" + s.ask(payment(400), intent.Hold).ApprovalID
	seen := regexp.MustCompile(`data-seen="(\w+)"`).FindStringSubmatch(s.get(s.clerk, request))[1]
	testkit.Must(t, s.engine.Freeze(t.Context(), "default", ""))
	if w := s.desk.ask(s.clerk, "POST /console/"+request+"/statement", `{"verdict":"approve","seen":"`+seen+`"}`); w.Code != http.StatusConflict {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
	testkit.Must(t, s.engine.Unfreeze(t.Context(), "default", ""))
	s.sign(s.clerk, request, choice{Verdict: intent.Approve, Seen: seen})

	_, err := s.engine.Erase(t.Context(), call.Erasure{Subject: call.Subject{User: "ann-lee"}})
	testkit.Must(t, err)
	s.shows(s.clerk, request+"/card", "may have been erased")
	s.shows(s.clerk, "list?show=everyone&q=ann-lee", "No request matches")
}

func TestTheInboxFiltersAndPages(t *testing.T) {
	s := newShop(t, `"hold":[{"tool":"pay","approver":"finance"},{"tool":"wire","approver":"finance","quorum":2,"expires":"10m"}]`)
	for i := range inboxPage + 1 {
		s.ask(payment(1000+i), intent.Hold)
	}
	urgent := s.ask(intent.Intent{Agent: "other", Tool: "wire", Args: []byte(`{"to":"Acme 50%"}`)}, intent.Hold).ApprovalID
	s.shows(s.clerk, "", `<li class="urgent">`, `data-request="`+urgent+`" data-seen`, "?skip=50")
	check := func(cookie string, rows map[string]int) {
		t.Helper()
		for query, want := range rows {
			if got := strings.Count(s.get(cookie, "list?"+query), "data-request="); got != want {
				t.Errorf("%q has %d rows, want %d", query, got, want)
			}
		}
	}
	check(s.clerk, map[string]int{
		"": inboxPage, "skip=50": 2, "skip=500": inboxPage, "agent=other": 1, "tool=wire": 1, "agent=other&tool=pay": 0,
		"q=ACME": 1, "q=1,007": 1, "q=%25": 1, "q=" + urgent: 1, "q=%00%ff": 0, "show=signed": 0,
	})
	check(s.admin, map[string]int{"": 0, "show=everyone": inboxPage})
	s.sign(s.clerk, "requests/"+urgent, choice{Verdict: intent.Approve})
	check(s.clerk, map[string]int{"tool=wire": 0, "show=signed": 1, "show=everyone&tool=wire": 1})
	s.shows(s.clerk, "queue", ">51<")
	s.shows(s.clerk, "requests/"+urgent, "Still needs 1 from finance", "Too few people")
}

func TestGroupingChangesNoValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?[0-9]{1,30}(\.[0-9]{1,20})?(e[0-9])?`).Draw(t, "number")
		text := grouped(number)
		whole, _, _ := strings.Cut(text, ".")
		_, isNumber := new(big.Rat).SetString(ungrouped(text))
		if ungrouped(text) != number || !isNumber || text != number && !regexp.MustCompile(`^-?\d{1,3}(,\d{3})+$`).MatchString(whole) {
			t.Fatalf("%s became %s", number, text)
		}
	})
	for path, want := range map[string]bool{
		"amount": true, "totalCents": true, "price.value": true, "lines.unit_price": true, "amounts": true,
		"id": false, "amount_id": false, "account": false, "total.year": false, "value": false, "priceID": false, "zip": false,
	} {
		if namesAmount(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
	for line, want := range map[string]string{
		"amount 12500.50 is above 10000; order 123456 is above 5000.":  "amount 12,500.50 is above 10,000; order 123456 is above 5000.",
		"`args.total 5000` (args.total is 9000; memo is \"fee 1000\")": "`args.total 5000` (args.total is 9,000; memo is \"fee 1000\")",
	} {
		if got := groupedIn(line); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestABudgetReadsAsTheRestOfACardDoes(t *testing.T) {
	const over = "budget spend of 2000000 per day would be exceeded; there will be room at 2030-01-02T03:04:05Z."
	if s := sentenceOf(over); s.Text != "budget spend of 2,000,000 per day would be exceeded; there will be room at " ||
		s.At.Unix() != 1893553445 || s.Rest != "." {
		t.Errorf("got %+v", s)
	}
	if quoted := `memo is "` + over + `"`; sentenceOf(quoted) != (sentence{Text: quoted}) {
		t.Errorf("an agent's text became %+v", sentenceOf(quoted))
	}
}

func TestAReasonGivesNoAdvice(t *testing.T) {
	d := deskUnder(t, core.Config{Data: t.TempDir()}, `{hold: [{when: {amount: {gt: 1}}}]}`)
	if html := d.get(d.clerk, "requests/"+d.hold("{}").ApprovalID); strings.Contains(html, "exists: true") || !strings.Contains(html, "amount is missing") {
		t.Error(html)
	}
	if got := withoutAdvice("the expression passed the cost limit; send less, or raise --max-expr-cost"); strings.Contains(got, "--") {
		t.Error(got)
	}
}

func TestAFormIsDrawnFromASchema(t *testing.T) {
	schema := jsonv.Own([]byte(`{"type":"object","required":["name","lines"],"$defs":{"n":{"type":"integer"}},"properties":{
		"name":{"type":"string"},"paid":{"type":"boolean"},"kind":{"enum":["a",1]},"note":{"anyOf":[{"type":"string"},{"type":"null"}]},
		"hidden":{"type":"string"},"either":{"oneOf":[{"type":"string"},{"type":"number"}]},"loop":{"$ref":"#/properties/loop"},
		"self":{"$ref":"#"},"lines":{"type":"array","items":{"$ref":"#/$defs/n"}}}}`))
	form := formOf(schema, jsonv.Own([]byte(`{"paid":false,"kind":"z","note":null,"hidden":"a\u202e","lines":[9007199254740993],"more":{"a":1}}`)))
	var got []string
	for _, f := range append(form.Fields, form.Fields[8].Fields...) {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(f.Label, " ", f.Sort, " ", f.Empty, " ", strings.TrimPrefix(f.Value, "[9007199254740993]"))), " "))
	}
	const want = `name text ""|paid choice false|kind choice|note text null|hidden json "a\u202e"|either json|loop json|self json|lines list|` +
		`more json {"a":1}|Item number 9007199254740993`
	if strings.Join(got, "|") != want {
		t.Errorf("got %s", strings.Join(got, "|"))
	}
}

// BenchmarkQueue has 10,000 requests wait, from 20 agents. It uses PostgreSQL if the tests do.
func BenchmarkQueue(b *testing.B) {
	c := core.Config{Data: b.TempDir()}
	if os.Getenv("BRIDLE_TEST_DATABASE") != "" {
		c.Data, c.Database, c.KeyFile = "", testkit.Postgres(b), c.Data+"/key"
	}
	d := deskUnder(b, c, `{"agent":"*",`+holdsPay+`,"budgets":{"spend":{"tool":"pay","sum":"amount","limit":1e9,"per":"day"}}}`)
	var group errgroup.Group
	group.SetLimit(256)
	for n := range 10_000 {
		group.Go(func() error {
			held, err := (gate.Gate{Judge: d.engine}).Guard(b.Context(), intent.Intent{
				Agent: fmt.Sprint("agent-", n%20), Tool: "pay", User: fmt.Sprint("user-", n%500), Session: fmt.Sprint("case-", n),
				Args: fmt.Appendf(nil, `{"order":"A-%d","amount":%d,"note":"The parcel arrived broken."}`, n, 200+n),
			})
			if held.Action != intent.Hold {
				return fmt.Errorf("got %s %v: %w", held.Action, held.Reasons, err)
			}
			return nil
		})
	}
	testkit.Must(b, group.Wait())
	if c.Database != "" { // PostgreSQL does this by itself within a minute, and plans badly until then.
		conn, err := pgx.Connect(b.Context(), c.Database)
		testkit.Must(b, err)
		_, err = conn.Exec(b.Context(), "VACUUM ANALYZE")
		testkit.Must(b, errors.Join(err, conn.Close(b.Context())))
	}
	for _, page := range [][3]string{
		{"inbox", d.clerk, ""}, {"inbox-of-others", d.admin, ""}, {"last-page", d.clerk, "?skip=9950"}, {"by-agent", d.clerk, "?agent=agent-7"},
		{"search", d.clerk, "?q=A-9990"}, {"no-match", d.clerk, "?q=none"}, {"poll", d.clerk, "list"}, {"counts", d.clerk, "queue"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				d.get(page[1], page[2])
			}
		})
	}
}
