package core_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

func creditPolicy(version string, most int) string {
	return fmt.Sprintf(`{"policyId":"credit","policyVersion":%q,"schemaVersion":"1.0.0","boundSignals":{"sum":"parameters.amount"},
		"approvalSignals":{"signed":{"resourceId":"parameters.order","value":"parameters.amount","approver":"finance"}},"rules":[
		{"id":"cap","condition":{"fact":"sum","operator":"gt","value":%d},"outcome":{"action":"reject","reason":"Too much."}},
		{"id":"ok","condition":{"fact":"signed","operator":"is_true"},"outcome":{"action":"approve","reason":"Signed."}}]}`, version, most)
}

// An office is a governed store, in which the tool pay is bound to the policy credit.
type office struct {
	*site
	e                     *core.Core
	maker, checker, clerk person
}

func (s *site) governed() (*core.Core, error) {
	c := s.config
	c.Governed = true
	e, err := core.Open(s.Context(), c)
	if err == nil {
		s.Cleanup(func() { testkit.Must(s, e.Close()) })
	}
	return e, err
}

func newOffice(t *testing.T) *office {
	s := newSite(t)
	e, err := s.governed()
	testkit.Must(t, err)
	o := &office{s, e, s.person(e, "maker", "admin"), s.person(e, "checker", "admin"), s.person(e, "clerk", "finance")}
	s.expect(e, intent.Intent{Tool: "read"}, intent.Block, "no_policy")
	o.enact(intent.GuardPolicy, `{"name":"all","allow":[{"tool":"read"}],"tools":{"pay":{"policy":"credit"}}}`)
	s.expect(e, credit("A", "5", nil), intent.Block, "credit, which is not in effect")
	o.enact(intent.ActionPolicy, creditPolicy("1", 100))
	return o
}

func (p person) propose(kind intent.ChangeKind, content string) intent.Change {
	p.Helper()
	c, err := p.Propose(p.Context(), intent.Proposal{Kind: kind, Reason: "A test.", Content: json.RawMessage(content)})
	testkit.Must(p, err)
	return c
}

func (p person) stepUp(c intent.Change, verdict intent.Verdict) intent.Signed {
	statement, err := approval.DraftStepUp(c, verdict, "", p.config.Now())
	testkit.Must(p, err)
	signature, err := p.key.Sign(approval.ChangeNamespace, statement)
	testkit.Must(p, err)
	return intent.Signed{Statement: string(statement), Signature: signature}
}

func (p person) post(c intent.Change, signed intent.Signed) error {
	_, err := p.AnswerChange(p.Context(), c.ID, intent.Approve, signed)
	return err
}

func (p person) check(c intent.Change) error { return p.post(c, p.stepUp(c, intent.Approve)) }

func (o *office) enact(kind intent.ChangeKind, content string) {
	o.Helper()
	testkit.Must(o, o.checker.check(o.maker.propose(kind, content)))
}

func credit(order, amount string, artifact []byte) intent.Intent {
	in := calling("pay", fmt.Sprintf(`{"order":%q,"amount":%s,"currency":"EUR"}`, order, amount))
	if artifact != nil {
		in.Signals = fmt.Appendf(nil, `{"signed":true,"approvalArtifact":%s}`, artifact)
	}
	return in
}

func TestAChangeNeedsASecondAdmin(t *testing.T) {
	o := newOffice(t)
	wider := o.maker.propose(intent.ActionPolicy, creditPolicy("2", 9000))
	refusedAs(t, o.maker.check(wider), intent.CodeForbidden)
	refusedAs(t, o.person(o.e, "maker").check(wider), intent.CodeForbidden)
	refusedAs(t, person{o.site, o.checker.Core, o.maker.key}.check(wider), intent.CodeForbidden)
	refusedAs(t, o.clerk.check(wider), intent.CodeForbidden)
	issued, err := o.e.AddKey(t.Context(), intent.Identity{Name: "bot", Holder: intent.Agent})
	testkit.Must(t, err)
	bot, err := o.e.WithKey(t.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(t, err)
	refusedAs(t, person{o.site, bot, o.checker.key}.check(wider), intent.CodeForbidden)
	_, err = bot.Propose(t.Context(), intent.Proposal{Kind: intent.GuardPolicy, Reason: "r", Content: json.RawMessage(`{"agent":"bot"}`)})
	refusedAs(t, err, intent.CodeForbidden)

	other := wider
	other.Content = json.RawMessage(creditPolicy("2", 101))
	old := o.checker.stepUp(wider, intent.Approve)
	o.pass(121 * time.Second)
	sibling := o.maker.propose(intent.ActionPolicy, creditPolicy("3", 9000))
	for _, signed := range []intent.Signed{old, o.checker.stepUp(other, intent.Approve), o.checker.stepUp(sibling, intent.Approve), o.checker.stepUp(wider, intent.Reject), {}} {
		refusedAs(t, o.checker.post(wider, signed), intent.CodeBadInput)
	}
	o.expect(o.e, credit("A", "500", nil), intent.Block, "Too much.")

	replica, err := o.governed()
	testkit.Must(t, err)
	o.expect(replica, credit("A", "500", nil), intent.Block)
	good := o.checker.stepUp(wider, intent.Approve)
	testkit.Must(t, o.checker.post(wider, good))
	o.expect(replica, credit("A", "500", nil), intent.Hold)
	refusedAs(t, o.checker.check(sibling), intent.CodeConflict)
	o.enact(intent.ActionPolicy, creditPolicy("1", 100))
	refusedAs(t, o.checker.post(wider, good), intent.CodeConflict)
	o.expect(replica, credit("A", "500", nil), intent.Block)
	_, err = o.maker.Propose(t.Context(), intent.Proposal{Kind: intent.ActionPolicy, Reason: "r", Content: json.RawMessage(creditPolicy("2", 1))})
	refusedAs(t, err, intent.CodeConflict)
	o.expect(o.open(allowAll), pay("1"), intent.Block, "store_is_governed")
}

func TestNoKeyIsNobodysKey(t *testing.T) {
	o := newOffice(t)
	_, public := testkit.SSHKey(t)
	o.enact(intent.Person, fmt.Sprintf(`{"person":"slip","roles":["admin"],"sshKeys":[%q],"sha256":%q}`, public, apikey.Hash("")))
	_, err := o.e.WithKnownKey(t.Context(), "", identity.ReadOwn)
	refusedAs(t, err, intent.CodeUnauthorized)
}

func TestNobodyMakesTheirOwnSecondPerson(t *testing.T) {
	o := newOffice(t)
	path, public := testkit.SSHKey(t)
	apiKey := apikey.New()
	hire := o.maker.propose(intent.Person, fmt.Sprintf(`{"person":"new","roles":["admin"],"sshKeys":[%q],"sha256":%q}`, public, apikey.Hash(apiKey)))
	_, err := o.e.WithKey(t.Context(), apiKey, identity.ReadOwn)
	refusedAs(t, err, intent.CodeUnauthorized)
	refusedAs(t, person{o.site, o.e, sshsig.Key{Path: path}}.check(hire), intent.CodeForbidden)
	testkit.Must(t, o.checker.check(hire))
	acting, err := o.e.WithKey(t.Context(), apiKey, identity.ReadOwn)
	testkit.Must(t, err)
	hired := person{o.site, acting, sshsig.Key{Path: path}}

	byKeyThatMakerKnows := hired.propose(intent.GuardPolicy, `{"name":"all","defaultAction":"allow"}`)
	refusedAs(t, o.maker.check(byKeyThatMakerKnows), intent.CodeForbidden)
	testkit.Must(t, o.e.Revoke(t.Context(), "new", ""))
	refusedAs(t, o.checker.check(byKeyThatMakerKnows), intent.CodeConflict)
}

func TestARevocationIsNotUndone(t *testing.T) {
	o := newOffice(t)
	clerk := o.clerk.Who()
	signed := o.clerk.signAhead(nil)
	again := fmt.Sprintf(`{"person":"clerk","roles":["finance"],"sshKeys":[%q]}`, clerk.SSHKeys[0])
	pending := o.maker.propose(intent.Person, again)
	testkit.Must(t, o.e.Revoke(t.Context(), "clerk", ""))
	refusedAs(t, o.checker.check(pending), intent.CodeConflict)
	o.enact(intent.Person, again)
	o.expect(o.e, credit("A", "50", signed), intent.Hold, "revoked")
}

func TestTwoSignalsOfOneRoleTakeTwoPeople(t *testing.T) {
	o := newOffice(t)
	o.enact(intent.ActionPolicy, `{"policyId":"credit","policyVersion":"2","schemaVersion":"1.0.0","approvalSignals":{
		"a":{"resourceId":"parameters.order","approver":"finance"},"b":{"resourceId":"parameters.order","approver":"finance","artifact":"other"}},
		"rules":[{"id":"ok","condition":{"all":[{"fact":"a","operator":"is_true"},{"fact":"b","operator":"is_true"}]},"outcome":{"action":"approve","reason":"Both."}}]}`)
	o.clerk.approves(o.e, credit("A", "5", nil))
	o.person(o.e, "second", "finance").approves(o.e, credit("A", "5", nil))
	o.expect(o.e, credit("A", "5", nil), intent.Allow, "Both.")
}

func TestAProposalHoldsNoSecret(t *testing.T) {
	o := newOffice(t)
	tail := strings.Repeat("aB3dE9", 6)
	for _, content := range []string{`{"description":"\u0067hp_` + tail + `"}`, `{"mode":"ghp` + `_` + tail + `"}`, `{"description":"password=` + tail + `"}`} {
		_, err := o.maker.Propose(t.Context(), intent.Proposal{Kind: intent.GuardPolicy, Reason: "r", Content: json.RawMessage(content)})
		if err == nil || strings.Contains(err.Error(), tail) {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestTheMostSpecificGuardPolicyCovers(t *testing.T) {
	o := newOffice(t)
	o.enact(intent.GuardPolicy, `{"agent":"ab*","allow":[{"tool":"glob"}]}`)
	o.enact(intent.GuardPolicy, `{"agent":"ab","allow":[{"tool":"exact"}]}`)
	o.enact(intent.GuardPolicy, `{"agent":"cd*"}`)
	for agent, tool := range map[string]string{"ab": "exact", "abc": "glob", "x": "read"} {
		for _, tried := range []string{"exact", "glob", "read"} {
			if d, _ := (gate.Gate{Judge: o.e}).Guard(t.Context(), intent.Intent{Agent: agent, Tool: tried}); d.Released() != (tried == tool) {
				t.Errorf("%s calling %s: %v", agent, tried, d.Reasons)
			}
		}
	}
	_, err := o.maker.Propose(t.Context(), intent.Proposal{Kind: intent.GuardPolicy, Reason: "r", Content: json.RawMessage(`{"agent":"*yz"}`)})
	refusedAs(t, err, intent.CodeConflict)
}

func TestAnApprovalThatFailedToCommitIsForgotten(t *testing.T) {
	for _, same := range []bool{true, false} {
		o := newOffice(t)
		lost := o.maker.propose(intent.ActionPolicy, creditPolicy("2", 9000))
		next, in, want := lost, credit("A", "500", nil), intent.Hold
		if !same {
			next, in, want = o.maker.propose(intent.GuardPolicy, `{"name":"all"}`), intent.Intent{Tool: "read"}, intent.Block
		}
		signed := o.checker.stepUp(lost, intent.Approve)

		// A write reads the clock as it begins, so a call submitted then shares its transaction.
		now, during := o.config.Now, make(chan func(), 1)
		o.config.Now = func() time.Time {
			if len(during) > 0 {
				(<-during)()
			}
			return now()
		}
		replica, err := o.governed()
		testkit.Must(t, err)
		doomed, err := call.New(intent.Intent{Tool: "doomed"}, replica.Limits())
		testkit.Must(t, err)
		o.sql(`CREATE TRIGGER fault BEFORE INSERT ON records WHEN NEW.tool = 'doomed' BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
		during <- func() { replica.Submit(t.Context(), doomed) }
		if _, err := replica.AnswerChange(t.Context(), lost.ID, intent.Approve, signed); err == nil {
			t.Fatal("the approval was committed")
		}

		o.pass(time.Second)
		testkit.Must(t, o.checker.check(next)) // Its record has the seq of the one that was lost.
		o.expect(replica, in, want)
	}
}

func TestAnEditedPolicyAuthorizesNothing(t *testing.T) {
	for name, statement := range map[string]string{
		"edited":   `UPDATE records SET body = replace(body, '\"value\":10}', '\"value\":90}') WHERE type = 'proposal'`,
		"deleted":  `DELETE FROM control WHERE kind = 'effect'`,
		"unsigned": `UPDATE records SET body = (SELECT body FROM records WHERE seq = 1) WHERE type = 'change_answer'`,
		"erased":   `UPDATE records SET body = (SELECT body FROM records WHERE seq = 1) WHERE type = 'proposal'`,
		"restored": `DELETE FROM control; INSERT INTO control SELECT * FROM old_control`,
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			o.clerk.approves(o.e, credit("A", "50", nil))
			o.sql(`CREATE TABLE old_control AS SELECT * FROM control`)
			o.enact(intent.ActionPolicy, creditPolicy("2", 10))
			o.clerk.approves(o.e, credit("B", "5", nil))
			o.sql(statement)
			o.expect(o.e, credit("A", "50", nil), intent.Block)
			// A running process may go on under the control state that it has checked, which is the true one.
			if !strings.Contains(statement, "control") {
				o.expect(o.e, credit("B", "5", nil), intent.Block)
			}
			if fresh, err := o.governed(); err == nil {
				o.expect(fresh, credit("A", "50", nil), intent.Block, "changed outside Bridle")
				o.expect(fresh, credit("B", "5", nil), intent.Block, "changed outside Bridle")
			}
			if o.verify(o.e).OK {
				t.Error("the store verifies")
			}
		})
	}
}

func (p person) signAhead(change func(*intent.Mandate)) []byte {
	m := intent.Mandate{Action: "pay", Agent: "default", Resource: "A", Value: "50", Parameters: json.RawMessage(`{"currency":"EUR"}`), Expires: p.config.Now().Add(time.Hour)}
	if change != nil {
		change(&m)
	}
	snapshot, err := p.Snapshot(p.Context())
	testkit.Must(p, err)
	statement, err := approval.DraftMandate(m, snapshot.Log, p.config.Now())
	testkit.Must(p, err)
	signature, err := p.key.Sign(approval.MandateNamespace, statement)
	testkit.Must(p, err)
	artifact, err := json.Marshal(intent.Signed{Statement: string(statement), Signature: signature})
	testkit.Must(p, err)
	return artifact
}

func TestAnApprovalSignedAheadCoversWhatItNames(t *testing.T) {
	o := newOffice(t)
	good := o.clerk.signAhead(nil)
	for why, artifact := range map[string][]byte{
		"another resource":  o.clerk.signAhead(func(m *intent.Mandate) { m.Resource = "B" }),
		"this amount":       o.clerk.signAhead(func(m *intent.Mandate) { m.Value = "49.99" }),
		"must name a value": o.clerk.signAhead(func(m *intent.Mandate) { m.Value = "" }),
		"another target":    o.clerk.signAhead(func(m *intent.Mandate) { m.Target = "ledger" }),
		"another agent":     o.clerk.signAhead(func(m *intent.Mandate) { m.Agent = "other" }),
		"another action":    o.clerk.signAhead(func(m *intent.Mandate) { m.Action = "read" }),
		"pins a parameter":  o.clerk.signAhead(func(m *intent.Mandate) { m.Parameters = json.RawMessage(`{"currency":"JPY"}`) }),
		"is not finance":    o.checker.signAhead(nil),
		"does not match":    bytes.Replace(good, []byte(`:50`), []byte(`:90`), 1),
		"both required":     []byte("true"),
	} {
		o.expect(o.e, credit("A", "50", artifact), intent.Hold, why)
	}
	o.expect(o.e, credit("A", "-1", good), intent.Hold, "this amount")
	testkit.Must(t, o.e.Freeze(t.Context(), "default", ""))
	o.expect(o.e, credit("A", "50", good), intent.Block)
	testkit.Must(t, o.e.Unfreeze(t.Context(), "default", ""))
	o.expect(o.e, credit("A", "50", fmt.Appendf(nil, "%q", good)), intent.Allow, "Signed.")
	replica, err := o.governed()
	testkit.Must(t, err)
	o.expect(replica, credit("A", "40", good), intent.Hold, "has been spent")

	voided := o.clerk.signAhead(nil)
	_, err = o.e.Restored(t.Context(), "")
	testkit.Must(t, err)
	o.expect(o.e, credit("A", "50", voided), intent.Hold, "restored")
	o.pass(time.Second)
	lapsed := o.clerk.signAhead(nil)
	o.pass(time.Hour)
	o.expect(o.e, credit("A", "50", lapsed), intent.Hold, "expired")

	o.clerk.approves(o.e, credit("A", "50", nil))
	for _, other := range []intent.Intent{credit("B", "50", nil), credit("A", "49", nil), {Agent: "other", Tool: "pay", Args: credit("A", "50", nil).Args}} {
		o.expect(o.e, other, intent.Hold)
	}
	o.expect(o.e, credit("A", "50", nil), intent.Allow, "Signed.; approved by clerk")
}

func TestARejectionStopsACallThatWasSignedAhead(t *testing.T) {
	o := newOffice(t)
	o.pass(time.Minute)
	in := credit("A", "50", o.clerk.signAhead(nil))
	o.pass(-time.Minute)
	testkit.Must(t, o.clerk.answer(o.expect(o.e, in, intent.Hold, "dated ahead").ApprovalID, intent.Reject))
	o.pass(time.Minute)
	o.expect(o.e, in, intent.Block, "rejected by clerk")
}

func TestTheMoreSevereAnswerStands(t *testing.T) {
	o := newOffice(t)
	bound := `"name":"all","tools":{"pay":{"policy":"credit"}}`
	o.enact(intent.GuardPolicy, `{`+bound+`,"hold":[{"tool":"pay","approver":"admin"}],"block":[{"when":{"order":"X"}}],"redact":[{"tool":"pay"}]}`)
	o.expect(o.e, credit("X", "5", nil), intent.Block, "rule_blocked")
	o.expect(o.e, credit("eu@out.test", "5", nil), intent.Block, "cannot_redact")
	if d := o.expect(o.e, credit("A", "5", nil), intent.Hold); len(d.Requires) != 2 {
		t.Errorf("got %+v", d.Requires)
	}
	signed := credit("A", "5", o.clerk.signAhead(nil))
	o.checker.approves(o.e, signed)
	o.expect(o.e, signed, intent.Allow)

	o.enact(intent.GuardPolicy, `{`+bound+`,"mode":"observe","block":[{"tool":"pay"}],"budgets":{"b":{"limit":0,"per":"day"}}}`)
	o.expect(o.e, credit("A", "500", nil), intent.Block, "Too much.")
	o.expect(o.e, credit("A", "6", nil), intent.Hold)
	signed = credit("A", "6", o.clerk.signAhead(nil))
	if d := o.expect(o.e, signed, intent.Allow); d.WouldHave != intent.Block {
		t.Errorf("got %+v", d)
	}
	o.expect(o.e, signed, intent.Hold, "spent")
}

func TestAPolicyReplacedBeforeReleaseStopsIt(t *testing.T) {
	o := newOffice(t)
	o.enact(intent.Connector, `{"action":"pay","url":"https://connector.test/pay","policy":"credit"}`)
	execute := func(version string) engine.Dispatch {
		in := credit("A", "5", o.clerk.signAhead(nil))
		d, err := o.e.Execute(t.Context(), intent.Execution{Action: "pay", Policy: intent.PolicyRef{Name: "credit", Version: version}, Parameters: in.Args, Signals: in.Signals})
		testkit.Must(t, err)
		return d
	}
	d := execute("1")
	refusedAs(t, o.e.Report(t.Context(), d.Record, intent.Failed), intent.CodeForbidden)
	testkit.Must(t, o.e.Conclude(t.Context(), d, intent.Succeeded))
	o.enact(intent.GuardPolicy, `{"agent":"unrelated"}`)
	_, err := o.e.Permit(t.Context(), d)
	testkit.Must(t, err)
	o.enact(intent.ActionPolicy, creditPolicy("2", 100))
	_, err = o.e.Permit(t.Context(), d)
	refusedAs(t, err, "policy_not_in_effect")
	if d = execute("1"); d.Released() || !strings.Contains(d.Reasons[0], "which is credit 2") {
		t.Errorf("got %+v", d.Decision)
	}
	d = execute("2")
	testkit.Must(t, o.e.Freeze(t.Context(), "default", ""))
	_, err = o.e.Permit(t.Context(), d)
	refusedAs(t, err, "frozen")
}

func TestChangingAnyFieldOfAReceiptFails(t *testing.T) {
	o := newOffice(t)
	key, err := o.e.PublicKey(t.Context())
	testkit.Must(t, err)
	_, err = o.e.Rotate(t.Context())
	testkit.Must(t, err)
	o.clerk.approves(o.e, credit("A", "50", nil))
	seq := o.expect(o.e, credit("A", "50", nil), intent.Allow).Record
	testkit.Must(t, o.e.Report(t.Context(), seq, intent.Succeeded))
	file, err := o.e.Receipt(t.Context(), seq)
	testkit.Must(t, err)
	whole, err := jsonv.Parse(file, 8)
	testkit.Must(t, err)
	evidence, err := audit.VerifyReceipt(bytes.NewReader(whole.Canonical()), key)
	testkit.Must(t, err)
	var types []audit.Type
	for _, r := range evidence.Records {
		types = append(types, r.Type)
	}
	if got := fmt.Sprint(types); got != "[genesis key_added key_added proposal change_answer proposal change_answer rotation decision approval decision outcome]" {
		t.Errorf("the receipt holds %s", got)
	}

	entries := whole.Get("entries").Items()
	forged := [][]byte{
		bytes.Replace(file, append([]byte(","), entries[len(entries)-1].Literal()...), nil, 1),
		bytes.Replace(file, fmt.Append(nil, `"receipt":`, seq), fmt.Append(nil, `"receipt":`, seq-2), 1),
	}
	// A note may repeat a signature, and the last letter of base64 has bits to spare.
	signature, proof := whole.Get("signature").Text, entries[0].Get("proof").Items()[0].Text
	forged = append(forged, whole.With("signature", jsonv.NewString(signature+"—"+strings.SplitN(signature, "—", 2)[1])).Literal(),
		bytes.Replace(file, []byte(proof), []byte(proof[:42]+string(proof[42]+1)+"="), 1))
	fields := 0
	whole.Rewrite(func(_ []jsonv.Step, text string, _ bool) string { fields++; return text })
	for target := range fields {
		n := 0
		forged = append(forged, whole.Rewrite(func(_ []jsonv.Step, text string, _ bool) string {
			if n++; n-1 == target {
				return text[:len(text)/2] + string(text[len(text)/2]^1) + text[len(text)/2+1:]
			}
			return text
		}).Literal())
	}
	for _, text := range forged {
		if _, err := audit.VerifyReceipt(bytes.NewReader(text), key); err == nil {
			t.Fatalf("this verified: %s", text)
		}
	}
	otherKey, err := newSite(t).open(allowAll).PublicKey(t.Context())
	testkit.Must(t, err)
	if _, err := audit.VerifyReceipt(bytes.NewReader(file), otherKey); err == nil {
		t.Error("another log's key verified it")
	}

	_, err = o.e.Prune(t.Context(), o.config.Now().Add(time.Hour))
	testkit.Must(t, err)
	file, err = o.e.Receipt(t.Context(), seq)
	testkit.Must(t, err)
	if evidence, err = audit.VerifyReceipt(bytes.NewReader(file), key); err != nil || evidence.Call != nil {
		t.Errorf("after pruning: %s, %v", evidence.Call, err)
	}
}
