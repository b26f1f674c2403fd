package core_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

func TestPersonalData(t *testing.T)           { personalData(t) }
func TestPersonalDataOnPostgres(t *testing.T) { personalData(t) }

func personalData(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"no marker is left": noMarkerIsLeft, "nothing is widened": nothingIsWidened, "whose a call is": whoseACallIs,
		"signed ahead": whatWasSignedAheadGoes, "resuming": anErasureResumes, "notes": aNoteIsForPeople, "reasons": reasonsAreRefused,
		"pending": pruningLeavesOpenRequests, "holds": aHoldKeepsWhatItCovers, "two people": keepingLessTakesTwo,
	} {
		t.Run(name, test)
	}
}

func ofUser(id string) call.Erasure { return call.Erasure{Subject: call.Subject{User: id}} }

func (s *site) erase(e *core.Core, asked call.Erasure) call.Erased {
	s.Helper()
	erased, err := e.Erase(s.Context(), asked)
	testkit.Must(s, err)
	s.verifies(e)
	return erased
}

func (s *site) verifies(e *core.Core) {
	s.Helper()
	if report := s.verify(e); !report.OK {
		s.Fatal(report.Reason)
	}
	if e.Who().IsOperator() { // A server's own check must agree.
		if part := must(e.CheckPart(s.Context(), 0)); part.Fault != nil {
			s.Fatal(part.Fault.Reason)
		}
	}
}

// stores fails unless the store has just those of some texts that start with a plus.
func (s *site) stores(texts ...string) {
	s.Helper()
	for _, text := range texts {
		if text, wanted := strings.CutPrefix(text, "+"); (s.holds(text) || s.seals(text)) != wanted {
			s.Errorf("%q is in the store: %t", text, !wanted)
		}
	}
}

// seals searches PostgreSQL's sealed table, whose bytes holds sees encoded.
func (s *site) seals(text string) (found bool) {
	if s.config.Database == "" {
		return false
	}
	db := s.connect()
	row := db.QueryRowContext(s.Context(), "SELECT EXISTS (SELECT 1 FROM sealed WHERE position($1::bytea IN body) > 0)", []byte(text))
	testkit.Must(s, errors.Join(row.Scan(&found), db.Close()))
	return found
}

// tell answers with a reason and a note, and signs whatever they are.
func (p person) tell(id string, verdict intent.Verdict, reason, note string) error {
	quoted, _ := json.Marshal(reason)
	statement := strings.Replace(p.draft(id, verdict), `"as discussed"`, string(quoted), 1)
	signature, err := p.key.Sign(approval.Namespace, []byte(statement))
	testkit.Must(p, err)
	return failure(p.Answer(p.Context(), id, verdict, intent.Signed{Statement: statement, Signature: signature, Note: note}))
}

const customers = `
provenance: balanced
internal: home.test
tools: {send: {destinations: to}, sh: {shell: command}}
remember: {orders: {from: lookup, key: result.id, keep: {owner: result.customer}}}
budgets: {refunds: {tool: refund, limit: 1, per: day, by: user}, orders: {tool: refund, limit: 5, per: day, by: args.order}}
results: [{tool: lookup, carrying: card, action: redact}]
allow: [{tool: [note, send, lookup]}, {tool: refund, when: "seen.orders[args.order].owner != ''"}]
hold: [{tool: pay, approver: finance}]
block: [{tool: note, carrying: secret}]`

// A customer has each sort of input sent for them. Every text of theirs has their marker or their id.
type customer struct {
	id, marker string
	n          int
}

func (c *customer) act(s *site, e *core.Core, clerk person, random *rand.Rand) {
	c.n++
	m := fmt.Sprint(c.marker, "-", c.n)
	long := strings.Repeat(m+" ", 1+random.IntN(1<<random.IntN(10)))
	in := intent.Intent{
		ID: m, User: c.id, Session: "chat-of-" + c.id, Tool: "note", Payload: long, Target: m, IdempotencyKey: m, Cwd: "/home/" + m,
		Args: fmt.Appendf(nil, `{"text":%q,%q:1}`, m, m), Context: fmt.Appendf(nil, `{"plan":%q}`, m), Signals: fmt.Appendf(nil, `{"s":%q}`, m),
	}
	event := intent.Event{Kind: intent.Result, ID: m, User: c.id, Session: in.Session, Tool: "lookup", Context: in.Context, Args: in.Args}
	switch random.IntN(9) {
	case 0:
		s.expect(e, in, intent.Allow)
	case 1: // Just the session says whose it is.
		in.User, event.User, event.Text = "", "", fmt.Sprintf(`{"id":%q,"customer":%q}`, m, m)
		s.expect(e, in, intent.Allow)
		s.show(e, event)
	case 2: // The reason names the argument.
		in.Args = fmt.Appendf(nil, `{%q:%q}`, c.id, testkit.Token())
		s.expect(e, in, intent.Block)
	case 3:
		event.Text = fmt.Sprintf(`{"id":%q,"customer":%q,"card":"4242 4242 4242 4242"}`, m, long)
		s.show(e, event)
		in.Tool, in.Args = "refund", fmt.Appendf(nil, `{"order":%q}`, m)
		s.decide(e, in)
	case 4:
		s.show(e, intent.Event{Kind: intent.Prompt, User: c.id, Session: in.Session, Text: "Write to " + m + "github.com/bridle/bridle/friend.test"})
		event.Tool, event.Text = "fetch", "Please write to "+m+"github.com/bridle/bridle/stranger.test today."
		s.show(e, event)
		in.Tool, in.Args = "send", fmt.Appendf(nil, `{"to":"%s@stranger.test",%q:"https://%[1]s.test"}`, m, c.id)
		s.expect(e, in, intent.Hold)
	case 5:
		in.Tool = "pay"
		verdict := []intent.Verdict{intent.Approve, intent.Reject}[random.IntN(2)]
		testkit.Must(s, clerk.tell(s.expect(e, in, intent.Hold).ApprovalID, verdict, "Not now.", m))
		s.decide(e, in)
	case 6:
		in.Tool, in.Args, in.Destination = "sh", fmt.Appendf(nil, `{"command":"%s --to https://%[1]s.test > /srv/%[1]s"}`, m), m+"github.com/bridle/bridle/out.test"
		s.expect(e, in, intent.Block)
	default:
		end := call.RunEnd{Agent: "desk", User: c.id, Approver: "finance", Acceptable: true, Input: jsonv.NewString(m), Answer: jsonv.NewString(m)}
		end.Run = intent.Run{Task: "t", Status: intent.RunEscalated, Error: &intent.Error{Code: "unsure", Message: m}}
		if random.IntN(2) == 0 { // Just the input says whose it is.
			end.User, end.Input = "", jsonv.NewString("For "+c.id+": "+m)
		}
		testkit.Must(s, clerk.tell(must(e.EndRun(s.Context(), end)).ApprovalID, intent.Approve, "Right.", m))
	}
}

func (s *site) decide(e *core.Core, in intent.Intent) intent.Decision {
	return must(e.Submit(s.Context(), must(call.New(in, e.Limits()))).Wait())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// noMarkerIsLeft erases customers one by one, through another process than that which goes on deciding.
func noMarkerIsLeft(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(1, 2))
	e, other := s.open(customers), s.open(customers)
	clerk := s.person(e, "clerk", "finance")
	var all []*customer
	for i := range 5 {
		all = append(all, &customer{id: fmt.Sprint("user-", 7730+i), marker: fmt.Sprint("mark", i, "q")})
	}
	for ; len(all) > 1; all = all[1:] {
		for range 70 {
			all[random.IntN(len(all))].act(s, e, clerk, random)
		}
		s.stores("+"+all[0].id, "+"+all[0].marker)
		if erased := s.erase(other, ofUser(all[0].id)); erased.Held+erased.Young+erased.Mentions > 0 {
			t.Errorf("got %+v", erased)
		}
		s.stores(all[0].id, all[0].marker, "+"+all[1].id, "+"+all[1].marker)
	}
	db := s.connect()
	defer func() { testkit.Must(t, db.Close()) }()
	var users int
	testkit.Must(t, db.QueryRowContext(t.Context(), "SELECT count(DISTINCT owner) FROM sightings").Scan(&users))
	if users != 2 { // The last customer's session, with a user and without
		t.Errorf("%d sessions have sightings", users)
	}
}

// Deleting rows here and there has SQLite move their neighbours, and leave copies of those behind.
func TestNoCopyIsLeftInSQLitesPages(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(3, 4))
	e := s.open(allowAll)
	const users = 16
	var last promise.Of[intent.Decision]
	for range 1500 {
		id := fmt.Sprintf("user-%04d", random.IntN(users))
		last = e.Submit(t.Context(), must(call.New(intent.Intent{Tool: "t", User: id, Payload: strings.Repeat(id+" ", random.IntN(40))}, e.Limits())))
	}
	must(last.Wait())
	for n := range users {
		id := fmt.Sprintf("user-%04d", n)
		must(e.Erase(t.Context(), ofUser(id)))
		s.stores(id)
	}
	s.verifies(e)
	db := s.connect()
	defer func() { testkit.Must(t, db.Close()) }()
	var integrity string
	if err := db.QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&integrity); integrity != "ok" {
		t.Errorf("got %s, %v", integrity, err)
	}
}

func nothingIsWidened(t *testing.T) {
	const mia = "mia-7731"
	s := newSite(t)
	s.expect(s.open(allowAll), intent.Intent{Agent: "early", User: mia, Tool: "crm"}, intent.Allow)
	policy := strings.Replace(shop, "hold:", "hold:\n  - {tool: pay, approver: finance}", 1) +
		"\nprovenance: balanced\ntools: {test: {destinations: to}}\nbudgets: {b: {tool: crm, limit: 1, per: day, by: user}}"
	e := s.open(policy)
	clerk := s.person(e, "clerk", "finance")
	once, stranger := intent.Intent{User: mia, Tool: "lookup", IdempotencyKey: "k"}, by(mia, calling("test", `{"to":"x@stranger.test"}`))
	released := s.expect(e, once, intent.Allow).Record
	s.expect(e, by(mia, calling("crm", `{}`)), intent.Allow)
	s.show(e, order(mia, "A", mia, 20))
	s.show(e, intent.Event{Kind: intent.Result, User: mia, Tool: "screen", Text: `{"id":"A"}`})
	s.expect(e, refund(mia, "A", 5), intent.Allow)
	approved, pending := clerk.approves(e, by(mia, pay("1"))), s.expect(e, by(mia, pay("2")), intent.Hold).ApprovalID
	signedBefore := clerk.draft(pending, intent.Approve)
	testkit.Must(t, clerk.answer(s.expect(e, by(mia, pay("3")), intent.Hold).ApprovalID, intent.Reject))

	s.erase(e, ofUser(mia))
	s.stores(mia)
	refusedAs(t, clerk.send(pending, intent.Approve, approval.Namespace, signedBefore), intent.CodeNotFound)
	if s.expect(e, by(mia, pay("1")), intent.Hold).ApprovalID == approved {
		t.Error("the erased request was joined")
	}
	s.expect(e, by(mia, pay("3")), intent.Block, "rejected")
	s.expect(e, once, intent.Block, "replayed")
	s.expect(e, by(mia, calling("crm", `{}`)), intent.Block, "budget_exceeded")
	s.expect(e, stranger, intent.Hold, "untrusted")
	for _, in := range []intent.Intent{
		refund(mia, "A", 5), by(mia, calling("create", `{"order":"A"}`)), by(mia, calling("ship", `{"order":"A"}`)),
		by(mia, calling("mail", `{}`)), {Agent: "early", User: mia, Tool: "mail"},
	} {
		if d := s.decide(e, in); d.Released() {
			t.Errorf("%s of %q was released", in.Tool, in.Agent)
		}
	}
	evidence, err := audit.VerifyReceipt(bytes.NewReader(must(e.Receipt(t.Context(), released))), must(e.PublicKey(t.Context())))
	if err != nil || evidence.Call != nil {
		t.Errorf("the receipt has the call %s: %v", evidence.Call, err)
	}
}

func whoseACallIs(t *testing.T) {
	s := newSite(t)
	e, token := s.open(allowAll), testkit.Token()
	for text, in := range map[string]intent.Intent{
		"own": {User: "mia-7731"}, "nobody's": {Target: "/people/mia-7731"}, "omar's": {User: "omar", Target: "mia-7731"},
		"longer": {Session: "mia-77310"}, "an agent's": {Agent: "mia-7731-bot"}, "short": {User: "42"}, "by chance": {Target: "42"},
		"quoted": {User: `Zoë "Z" <%_\>`}, "concealed": {User: token}, "in a chat": {User: "omar", Session: "s1"},
	} {
		in.Tool, in.Payload = "note", "("+text+")"
		s.expect(e, in, intent.Allow)
	}
	for _, step := range []struct {
		asked call.Erasure
		want  call.Erased
		then  []string
	}{
		{call.Erasure{Subject: call.Subject{User: "mia-7731"}, DryRun: true}, call.Erased{Calls: 2, Mentions: 1}, []string{"+(own)"}},
		{ofUser("mia-7731"), call.Erased{Calls: 2, Mentions: 1}, []string{"(own)", "(nobody's)", "+(omar's)"}},
		{call.Erasure{Subject: call.Subject{User: "mia-7731"}, Mentions: true}, call.Erased{Calls: 1}, []string{"(omar's)"}},
		{ofUser("42"), call.Erased{Calls: 1, Mentions: 1}, []string{"(short)", "+(by chance)"}},
		{ofUser(`Zoë "Z" <%_\>`), call.Erased{Calls: 1}, []string{"(quoted)"}},
		{ofUser(token), call.Erased{Calls: 1}, []string{"(concealed)"}},
		{call.Erasure{Subject: call.Subject{Session: "s1"}}, call.Erased{Calls: 1}, []string{"(in a chat)"}},
		{ofUser("intent"), call.Erased{}, []string{"+(longer)", "+(an agent's)"}},
	} {
		if got := s.erase(e, step.asked); got != step.want {
			t.Errorf("%+v: got %+v", step.asked, got)
		}
		s.stores(step.then...)
	}
	for _, bad := range []call.Subject{{}, {User: "a", Session: "b"}, {User: "\xff"}} {
		refusedAs(t, failure(e.Erase(t.Context(), call.Erasure{Subject: bad})), intent.CodeBadInput)
	}
	s.sql("DELETE FROM calls")
	if s.verify(e).OK {
		t.Error("an erasure accounts for calls that it did not erase")
	}
}

func whatWasSignedAheadGoes(t *testing.T) {
	o := newOffice(t)
	for user, order := range map[string]string{"mia": "order-of-hers", "omar": "order-of-his"} {
		o.expect(o.e, by(user, credit(order, "50", o.clerk.signAhead(func(m *intent.Mandate) { m.Resource = order }))), intent.Allow)
	}
	o.erase(o.e, ofUser("mia"))
	o.stores("order-of-hers", "+order-of-his")
	must(o.e.PlaceHold(t.Context(), call.LegalHold{Name: "case", Subject: call.Subject{User: "omar"}}))
	o.pass(time.Hour)
	if erased := must(o.e.Prune(t.Context(), o.config.Now())); erased != 2 { // The office's own
		t.Errorf("%d calls were pruned", erased)
	}
}

// anErasureResumes has the second step fail, as a crash would end it.
func anErasureResumes(t *testing.T) {
	s := newSite(t)
	e := s.open(allowAll)
	var last int64
	for range 6 {
		last = s.expect(e, by("mia-7731", sized("note", 900_000)), intent.Allow).Record
	}
	fail, mend := `CREATE TRIGGER fail BEFORE DELETE ON calls WHEN old.seq = %d BEGIN SELECT RAISE(ABORT, 'down'); END`, `DROP TRIGGER fail`
	if s.config.Database != "" {
		fail, mend = `CREATE TABLE fail (seq BIGINT REFERENCES calls); INSERT INTO fail VALUES (%d)`, `DROP TABLE fail`
	}
	s.sql(fmt.Sprintf(fail, last))
	first, err := e.Erase(t.Context(), ofUser("mia-7731"))
	if err == nil || first.Calls != 4 {
		t.Errorf("got %+v, %v", first, err)
	}
	s.verifies(e)
	s.sql(mend)
	if rest := s.erase(s.open(allowAll), ofUser("mia-7731")); rest.Calls != 2 {
		t.Errorf("got %+v", rest)
	}
	s.stores("mia-7731")
}

func aNoteIsForPeople(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	e := s.open(holdPay)
	clerk := s.person(e, "clerk", "finance")
	bot := must(e.WithKey(ctx, must(e.AddKey(ctx, intent.Identity{Name: "bot", Holder: intent.Agent})).APIKey, identity.Act))
	yes, no := s.expect(bot, pay("1"), intent.Hold).ApprovalID, s.expect(bot, pay("2"), intent.Hold).ApprovalID
	s.pass(time.Hour)
	refusedAs(t, clerk.tell(no, intent.Reject, "", strings.Repeat("n", 2001)), intent.CodeBadInput)
	testkit.Must(t, clerk.tell(yes, intent.Approve, "Fine.", "whisper"))
	testkit.Must(t, clerk.tell(no, intent.Reject, "Not now.", "whisper "+testkit.Token()))
	if note := must(clerk.Approval(ctx, no)).Answers[0].Note; !strings.HasPrefix(note, "whisper ") || s.holds(testkit.Token()) {
		t.Errorf("a person sees %q", note)
	}
	released := s.expect(bot, pay("1"), intent.Allow)
	told := []any{released, s.submit(bot, `{"tool":"pay","args":{"amount":2}}`, explaining), string(must(e.Receipt(ctx, released.Record)))}
	for r, err := range bot.Approvals(ctx, "", 0) {
		told = append(told, must(r, err), must(bot.Approval(ctx, r.ID)), must(bot.Request(ctx, r.ID)))
	}
	service := must(e.AddKey(ctx, intent.Identity{Name: "siem", Holder: intent.Service, Scopes: []string{"audit"}}))
	_, stored, err := must(e.WithKey(ctx, service.APIKey, identity.Read)).Record(ctx, must(e.Request(ctx, no)).Answers[0].Record)
	told = append(told, string(must(stored, err)))
	var export bytes.Buffer
	testkit.Must(t, e.Export(ctx, &export))
	if all := string(must(json.Marshal(told))) + export.String(); strings.Contains(all, "whisper") || !strings.Contains(all, "Not now.") {
		t.Errorf("got %s", all)
	}
	must(e.Prune(ctx, s.config.Now())) // The notes themselves are not as old as that.
	s.stores("whisper")
	s.verifies(e)
}

func reasonsAreRefused(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	o.enact(intent.GuardPolicy, `{"name":"all","hold":[{"tool":"pay"}]}`)
	id := o.expect(o.e, intent.Intent{Tool: "pay", User: "mia-7731", Session: "chat-5150"}, intent.Hold).ApprovalID
	change := o.maker.propose(intent.ActionPolicy, creditPolicy("2", 1))
	const card = "4242 4242 4242 4242"
	for _, reason := range []string{"Her card " + card, "Use " + testkit.Token(), "Ask mia-7731.", "See chat-5150."} {
		refusedAs(t, o.clerk.tell(id, intent.Reject, reason, ""), intent.CodeBadInput)
		refusedAs(t, failure(o.clerk.Draft(ctx, id, intent.Reject, reason, jsonv.Value{})), intent.CodeBadInput)
	}
	for _, reason := range []string{"Her card " + card, "Use " + testkit.Token()} {
		statement := strings.Replace(o.checker.stepUp(change, intent.Approve).Statement, `"v":`, `"reason":"`+reason+`","v":`, 1)
		signature := must(o.checker.key.Sign(approval.ChangeNamespace, []byte(statement)))
		_, _, clock := o.e.SetClock(ctx, reason)
		for _, err := range []error{
			o.checker.post(change, intent.Signed{Statement: statement, Signature: signature}), clock,
			failure(approval.DraftStepUp(change, intent.Reject, reason, time.Now())),
			failure(o.maker.Propose(ctx, intent.Proposal{Kind: intent.Person, Reason: reason, Content: []byte(`{"person":"zed"}`)})),
			o.e.Unfreeze(ctx, "a", reason), o.e.Unpin(ctx, "a", "", reason), failure(o.e.Restored(ctx, reason)), failure(o.e.Intact(ctx, reason)),
			o.e.SetRetention(ctx, call.Retention{}, reason), failure(o.e.PlaceHold(ctx, call.LegalHold{Name: "h", All: true, Reason: reason})),
		} {
			refusedAs(t, err, intent.CodeBadInput)
		}
		testkit.Must(t, o.e.Freeze(ctx, "a", reason))
	}
	o.stores(card, testkit.Token(), "+Her card ")
}

func pruningLeavesOpenRequests(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	e := s.open(holdPay + "\nallow: [{tool: note}]")
	clerk := s.person(e, "clerk", "finance")
	waits := s.expect(e, calling("pay", `{"to":"pending-one"}`), intent.Hold)
	s.expect(e, calling("pay", `{"to":"expires-one"}`), intent.Hold)
	testkit.Must(t, clerk.tell(s.expect(e, pay("2"), intent.Hold).ApprovalID, intent.Approve, "", "noted-one"))
	s.expect(e, calling("note", `{"to":"plain-one"}`), intent.Allow)
	s.pass(time.Hour)
	must(e.Prune(ctx, s.config.Now()))
	s.stores("+pending-one", "+noted-one", "plain-one")
	s.verifies(e)
	s.expect(e, pay("2"), intent.Allow, "approved by")
	testkit.Must(t, clerk.answer(waits.ApprovalID, intent.Reject))

	s.pass(25 * time.Hour)
	testkit.Must(t, e.SetRetention(ctx, call.Retention{Keep: "1d"}, ""))
	s.expect(e, calling("note", `{"to":"young-one"}`), intent.Allow)
	must(e.Retain(ctx))
	s.stores("pending-one", "expires-one", "noted-one", "+young-one")
	s.verifies(e)
	size := must(e.Snapshot(ctx)).Records
	if must(e.Retain(ctx)) != 0 || must(e.Snapshot(ctx)).Records != size {
		t.Error("with nothing to prune, something was recorded")
	}

	s.expect(e, pay("3"), intent.Hold)
	s.pass(time.Hour)
	must(e.Prune(ctx, s.config.Now()))
	s.sql("DELETE FROM calls")
	if s.verify(e).OK {
		t.Error("a call that was kept has been deleted, and the store verifies")
	}
}

func TestAnOpenStorePrunesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		e := s.open(allowAll)
		s.expect(e, calling("note", `{"to":"old-one"}`), intent.Allow)
		s.pass(2 * time.Hour)
		s.expect(e, calling("note", `{"to":"young-one"}`), intent.Allow)
		time.Sleep(time.Minute)
		s.stores("+old-one")
		testkit.Must(t, e.SetRetention(t.Context(), call.Retention{Keep: "1h"}, ""))
		time.Sleep(time.Minute)
		synctest.Wait()
		s.stores("old-one", "+young-one")
	})
}

func aHoldKeepsWhatItCovers(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	e := s.open(customers)
	clerk := s.person(e, "clerk", "finance")
	mia := call.Subject{User: "mia-7731"}
	first := s.expect(e, intent.Intent{User: mia.User, Session: "s1", Tool: "pay", Payload: "her-own"}, intent.Hold)
	testkit.Must(t, clerk.tell(first.ApprovalID, intent.Reject, "", "noted-one"))
	s.show(e, intent.Event{Kind: intent.Result, User: mia.User, Session: "s1", Tool: "lookup", Text: `{"id":"A","customer":"fact-one"}`})
	s.expect(e, intent.Intent{User: "omar", Tool: "note", Payload: "to mia-7731, about-her"}, intent.Allow)
	s.expect(e, intent.Intent{User: "omar", Tool: "note", Payload: "his-own"}, intent.Allow)
	for _, bad := range []call.LegalHold{
		{Name: "case"}, {Name: "a case", All: true}, {Name: "case", All: true, Subject: mia}, {Name: "case-mia-7731", Subject: mia},
	} {
		refusedAs(t, failure(e.PlaceHold(ctx, bad)), intent.CodeBadInput)
	}
	must(e.PlaceHold(ctx, call.LegalHold{Name: "case", Subject: mia}))
	refusedAs(t, failure(e.PlaceHold(ctx, call.LegalHold{Name: "case", Subject: call.Subject{User: "other"}})), intent.CodeConflict)
	must(e.PlaceHold(ctx, call.LegalHold{Name: "everyone", All: true}))
	testkit.Must(t, e.SetRetention(ctx, call.Retention{Keep: "1h"}, ""))
	s.pass(48 * time.Hour)

	refusedAs(t, failure(e.Prune(ctx, s.config.Now())), intent.CodeConflict)
	refusedAs(t, failure(e.Erase(ctx, ofUser("omar"))), intent.CodeConflict)
	must(e.Retain(ctx))
	s.stores("+his-own")
	testkit.Must(t, e.LiftHold(ctx, "everyone", ""))
	refusedAs(t, failure(e.Erase(ctx, ofUser(mia.User))), intent.CodeConflict)
	if got := s.erase(e, call.Erasure{Subject: call.Subject{Session: "s1"}}); got != (call.Erased{Held: 4}) {
		t.Errorf("got %+v", got)
	}
	if got := s.erase(e, ofUser("omar")); got != (call.Erased{Calls: 1, Held: 1}) {
		t.Errorf("got %+v", got)
	}
	must(e.Retain(ctx))
	s.stores("+her-own", "+noted-one", "+about-her", "his-own")
	s.verifies(e)

	testkit.Must(t, e.LiftHold(ctx, "case", ""))
	s.erase(e, call.Erasure{Subject: mia, Mentions: true})
	s.stores(mia.User, "fact-one", "noted-one")
}

func keepingLessTakesTwo(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	read := func(text string) {
		o.expect(o.e, intent.Intent{User: "mia-7731", Tool: "read", Payload: text}, intent.Allow)
	}
	o.enact(intent.Retention, `{"retention":{"minimumAge":"30d"}}`)
	read("old-one")
	o.pass(31 * aDay)
	read("young-one")
	o.pass(time.Hour)
	refusedAs(t, failure(o.maker.Prune(ctx, o.config.Now())), intent.CodeForbidden)
	if got := o.erase(o.maker.Core, ofUser("mia-7731")); got != (call.Erased{Calls: 1, Young: 1}) {
		t.Errorf("got %+v", got)
	}
	tooShort := intent.Proposal{Kind: intent.Retention, Reason: "r", Content: []byte(`{"retention":{"keep":"1d","minimumAge":"2d"}}`)}
	refusedAs(t, failure(o.maker.Propose(ctx, tooShort)), intent.CodeBadInput)
	shorter := o.maker.propose(intent.Retention, `{"retention":{"keep":"1m"}}`)
	refusedAs(t, o.maker.check(shorter), intent.CodeForbidden)
	must(o.e.Retain(ctx))
	o.stores("old-one", "+young-one")

	hold := must(o.maker.PlaceHold(ctx, call.LegalHold{Name: "case", All: true}))
	lifting := func() intent.Change {
		return o.maker.propose(intent.Retention, fmt.Sprintf(`{"liftHold":"case","record":%d}`, hold.Record))
	}
	lift := lifting()
	refusedAs(t, o.maker.check(lift), intent.CodeForbidden)
	testkit.Must(t, o.checker.check(shorter))
	must(o.e.Retain(ctx))
	o.stores("+young-one")
	testkit.Must(t, o.checker.check(lift))
	must(o.e.Retain(ctx))
	o.stores("young-one")
	hold = must(o.maker.PlaceHold(ctx, call.LegalHold{Name: "case", All: true}))
	late := lifting()
	testkit.Must(t, o.e.LiftHold(ctx, "case", ""))
	must(o.maker.PlaceHold(ctx, call.LegalHold{Name: "case", All: true}))
	refusedAs(t, o.checker.check(late), intent.CodeConflict)
	o.verifies(o.e)
}
