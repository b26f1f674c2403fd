package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

func subject(kind, name string) string { return fmt.Sprintf(`{"kind":%q,"name":%q}`, kind, name) }

// shown fails the test unless a change's evidence has this answer, with these words.
func (o *office) shown(c intent.Change, widens, why string, flips int64) intent.Change {
	o.Helper()
	if ev := c.Evidence; ev.Widens != widens || !strings.Contains(ev.Why, why) || ev.Replay.Flipped != flips || len(ev.Diff) == 0 {
		o.Errorf("%s: got %+v", c.Name, ev)
	}
	return c
}

func TestARetiredAgentStaysRetired(t *testing.T) {
	o := newOffice(t)
	o.enact(intent.GuardPolicy, `{"agent":"Bot","allow":[{"tool":"own"}],"hold":[{"tool":"ask"}]}`)
	bot := o.issue(o.maker.Core, agent("Bot"))
	held := o.expect(bot, calling("ask", "{}"), intent.Hold)
	retirement := o.shown(o.maker.propose(intent.Retirement, subject("agent", "bot")), "no", "its keys and open requests will end", 0)
	refusedAs(t, o.maker.check(retirement), intent.CodeForbidden)
	o.expect(bot, calling("own", "{}"), intent.Allow)
	testkit.Must(t, o.checker.check(retirement))

	o.expect(bot, calling("read", "{}"), intent.Block, intent.CodeUnauthorized)
	if a, err := o.e.Request(t.Context(), held.ApprovalID); err != nil || a.Status != intent.Expired {
		t.Errorf("its request is %s, %v", a.Status, err)
	}
	for _, name := range []string{"Bot", "BOT"} {
		refusedAs(t, failure(o.maker.AddKey(t.Context(), agent(name))), intent.CodeConflict)
		refusedAs(t, failure(o.e.AddKey(t.Context(), agent(name))), intent.CodeConflict)
	}

	back := o.shown(o.maker.propose(intent.Reinstatement, subject("agent", "Bot")), "unknown", "fall under policy all", 0)
	refusedAs(t, o.maker.check(back), intent.CodeForbidden)
	testkit.Must(t, o.checker.check(back))
	o.expect(bot, calling("read", "{}"), intent.Block, intent.CodeUnauthorized)
	bot = o.issue(o.maker.Core, agent("Bot"))
	o.expect(bot, calling("read", "{}"), intent.Allow)
	o.expect(bot, calling("own", "{}"), intent.Block, "no rule matched")
	if !o.verify(o.e).OK {
		t.Error("the log does not verify")
	}
}

func TestRetiringAPolicyShowsWhereItsAgentsFall(t *testing.T) {
	o := newOffice(t)
	const strict = `{"name":"strict","agent":"team-bot","block":[{"tool":"read"}]}`
	early := o.maker.propose(intent.GuardPolicy, `{"name":"strict","agent":"team-bot","defaultAction":"allow"}`)
	o.enact(intent.GuardPolicy, strict)
	bot := o.issue(o.e, agent("team-bot"))
	o.expect(bot, calling("read", "{}"), intent.Block)
	retire := func(name string) intent.Change {
		return o.maker.propose(intent.Retirement, subject("guard_policy", name))
	}

	ontoAll := o.shown(retire("strict"), "yes", "agent team-bot will fall under policy all (for *)", 1)
	o.enact(intent.GuardPolicy, `{"name":"team","agent":"team-*","defaultAction":"allow"}`)
	refusedAs(t, o.checker.check(ontoAll), intent.CodeConflict)
	o.shown(retire("team"), "unknown", "may fall under policy all", 0)
	testkit.Must(t, o.checker.check(o.shown(retire("strict"), "yes", "fall under policy team", 1)))
	o.expect(bot, calling("read", "{}"), intent.Allow)
	refusedAs(t, o.checker.check(early), intent.CodeConflict)

	back := o.maker.propose(intent.GuardPolicy, strict)
	if !strings.HasPrefix(back.Evidence.Diff[0].Part, "retired by ch_") {
		t.Errorf("bringing it back shows %+v", back.Evidence.Diff)
	}
	testkit.Must(t, o.checker.check(back))
	o.expect(bot, calling("read", "{}"), intent.Block)

	for _, name := range []string{"all", "team", "strict"} {
		c := retire(name)
		if c.Evidence.Widens != "no" {
			t.Errorf("%s has no wider policy, and got %+v", name, c.Evidence)
		}
		testkit.Must(t, o.checker.check(c))
	}
	o.expect(bot, calling("read", "{}"), intent.Block, intent.CodeNoPolicy)
	o.expect(o.open(allowAll), pay("1"), intent.Block, "store_is_governed")
}

func TestRetiringAConnectorOrAnActionPolicy(t *testing.T) {
	o := newOffice(t)
	o.enact(intent.Connector, `{"action":"Read","url":"https://ledger.example/read","policy":"credit"}`)
	replica, err := o.governed()
	testkit.Must(t, err)
	bound := calling("read", `{"order":"A","amount":500}`)
	o.expect(replica, bound, intent.Block, "Too much.")
	// The connector is all that binds this tool, so retiring it lets more through.
	c := o.shown(o.maker.propose(intent.Retirement, subject("connector", "Read")), "unknown", "nor have to pass action policy credit", 2)
	testkit.Must(t, o.checker.check(c))
	o.expect(replica, bound, intent.Allow)

	o.expect(replica, credit("A", "5", nil), intent.Hold)
	c = o.shown(o.maker.propose(intent.Retirement, subject("action_policy", "credit")), "no", "will be blocked", 2)
	testkit.Must(t, o.checker.check(c))
	o.expect(replica, credit("A", "5", nil), intent.Block, "credit, which is not in effect")
}

func TestWhatCannotBeRetired(t *testing.T) {
	o := newOffice(t)
	try := func(kind intent.ChangeKind, content string) error {
		return failure(o.maker.Propose(t.Context(), intent.Proposal{Kind: kind, Reason: "r", Content: []byte(content)}))
	}
	for content, code := range map[string]string{
		subject("guard_policy", "none"): intent.CodeNotFound, subject("agent", "Clerk"): intent.CodeConflict,
		subject("person", "clerk"): intent.CodeBadInput, subject("agent", "*"): intent.CodeBadInput, subject("agent", ""): intent.CodeBadInput,
		subject("agent", testkit.Token()): intent.CodeBadInput, `{"kind":"agent","name":"a","more":1}`: intent.CodeBadInput, `[]`: intent.CodeBadInput,
	} {
		refusedAs(t, try(intent.Retirement, content), code)
	}
	refusedAs(t, try(intent.Reinstatement, subject("agent", "bot")), intent.CodeNotFound)
	refusedAs(t, try(intent.Reinstatement, subject("guard_policy", "all")), intent.CodeBadInput)
}
