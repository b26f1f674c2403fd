package core_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/testkit"
)

var updateExplanations = flag.Bool("update-explanations", false, "rewrite testdata/explain.txtar")

// submit returns the zero Decision for an event.
func (s *site) submit(e *core.Core, line string, change func(*call.Call)) intent.Decision {
	s.Helper()
	v, err := call.ParseJSON([]byte(line), 64)
	testkit.Must(s, err)
	c, event, err := call.DecodeLine(v)
	testkit.Must(s, err)
	if event != nil {
		_, err = e.SubmitEvent(s.Context(), event).Wait()
		testkit.Must(s, err)
		return intent.Decision{}
	}
	change(c)
	d, err := e.Submit(s.Context(), c).Wait()
	testkit.Must(s, err)
	return d
}

func explaining(c *call.Call) { c.Explain = true }

func (s *site) explains(e *core.Core, record int64, lacks string, texts ...string) {
	s.Helper()
	got, err := e.Explain(s.Context(), record)
	testkit.Must(s, err)
	all := strings.Join(got.Lines, "\n")
	if got.Lacks != lacks || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		s.Errorf("record %d lacks %q, want %q and %q in:\n%s", record, got.Lacks, lacks, texts, all)
	}
}

func TestExplanations(t *testing.T) {
	const file = "testdata/explain.txtar"
	archive, err := txtar.ParseFile(file)
	testkit.Must(t, err)
	policyName := regexp.MustCompile(`, under policy \w+`)
	for pair := range slices.Chunk(archive.Files, 2) {
		s, quiet := newSite(t), newSite(t)
		s.pass(390 * time.Minute)
		quiet.pass(390 * time.Minute)
		e, unexplained := s.open(string(pair[0].Data)), quiet.open(string(pair[0].Data))
		reader, err := core.Open(t.Context(), core.Config{Access: core.Read, Data: s.config.Data})
		testkit.Must(t, err)
		var got strings.Builder
		for line := range strings.Lines(string(pair[1].Data)) {
			if line[0] != '{' {
				continue
			}
			got.WriteString(line)
			line = strings.ReplaceAll(line, "TOKEN", testkit.Token())
			d, plain := s.submit(e, line, explaining), quiet.submit(unexplained, line, func(*call.Call) {})
			if d.Action == "" {
				continue
			}
			if !slices.Equal(d.Reasons, plain.Reasons) || plain.Explanation != nil {
				t.Errorf("%s: asking for an explanation changed %v to %v", line, plain, d)
			}
			stored, err := reader.Explain(t.Context(), d.Record)
			testkit.Must(t, err)
			for _, text := range stored.Lines {
				got.WriteString("  " + policyName.ReplaceAllString(text, "") + "\n")
			}
			// The store alone can search the session for the calls that were counted.
			lines := slices.DeleteFunc(stored.Lines, func(text string) bool { return strings.HasPrefix(text, "The session's latest") })
			if !slices.Equal(lines, d.Explanation) {
				t.Errorf("%s: the decision had %q, and its record gives %q", line, d.Explanation, lines)
			}
		}
		testkit.Must(t, reader.Close())
		if got.String() != string(pair[1].Data) && !*updateExplanations {
			t.Errorf("%s: got\n%s", pair[0].Name, &got)
		}
		pair[1].Data = []byte(got.String())
	}
	if *updateExplanations {
		testkit.Must(t, os.WriteFile(file, txtar.Format(archive), 0o600))
	}
}

func TestValuesAreInTheExplanationAlone(t *testing.T) {
	const policy = `{remember: {orders: {from: lookup, key: result.id, keep: {total: result.total}}},
  hold: [{tool: pay, when: "args.amount > seen.orders[args.order].total", context: {plan: {ne: pro}}}],
  budgets: {b: {sum: amount, limit: 1, per: day, by: user, over: hold}}}`
	for _, access := range []core.Access{core.Create, core.DryRun} {
		s := newSite(t)
		s.config.Access = access
		e := s.open(policy)
		s.submit(e, `{"event":"result","tool":"lookup","user":"zelda","text":"{\"id\":\"Q-77\",\"total\":4321.5}"}`, nil)
		d := s.submit(e, `{"tool":"pay","user":"zelda","context":{"plan":"bronze"},"args":{"order":"Q-77","amount":9876.5}}`, explaining)
		told := strings.Join(d.Reasons, "\n")
		if access == core.Create {
			record, stored, err := e.Record(t.Context(), d.Record)
			testkit.Must(t, err)
			request, err := e.Request(t.Context(), d.ApprovalID)
			testkit.Must(t, err)
			told += string(record) + strings.Join(request.Reasons, "\n")
			if strings.Contains(string(stored), "Hold rule") {
				t.Errorf("the explanation was stored: %s", stored)
			}
		}
		for _, value := range []string{"zelda", "bronze", "Q-77", "4321.5", "9876.5"} {
			if strings.Contains(told, value) || !strings.Contains(strings.Join(d.Explanation, "\n"), value) {
				t.Errorf("%s must be in %q, and not in %s", value, d.Explanation, told)
			}
		}
	}
}

func TestACheckIsExplained(t *testing.T) {
	s := newSite(t)
	d := s.submit(s.open(`{allow: [{when: {amount: {lt: 9}}}]}`), `{"tool":"pay","args":{"amount":3}}`, func(c *call.Call) {
		c.Check, c.Explain = true, true
	})
	if d.Record != 0 || !slices.Contains(d.Explanation, "Allow rule allow[0] matched: amount 3 is below 9.") {
		t.Errorf("got %+v", d)
	}
}

const holdsLarge = `{hold: [{id: large, when: {amount: {gt: 100}}, approver: finance}]}`

func TestPeoplesAnswersAreExplained(t *testing.T) {
	s := newSite(t)
	e := s.open(holdsLarge)
	ann := s.person(e, "ann", "finance")
	ann.approves(e, pay("180"))
	s.explains(e, s.expect(e, pay("180"), intent.Allow).Record, "", "once it had been approved", "Approved by ann", "180 is above 100", "is in record 3")
	testkit.Must(t, ann.answer(s.expect(e, pay("190"), intent.Hold).ApprovalID, intent.Reject))
	s.explains(e, s.expect(e, pay("190"), intent.Block).Record, "", "a person had rejected it", "Rejected by ann", "190 is above 100")
	testkit.Must(t, e.Freeze(t.Context(), "*", ""))
	s.explains(e, s.expect(e, pay("1"), intent.Block).Record, "", "blocked by a freeze")
	s.explains(e, s.expect(e, intent.Intent{Tool: "no spaces"}, intent.Block).Record, "", "as bad input")
	_, err := e.Explain(t.Context(), 0)
	refusedAs(t, err, intent.CodeNotFound)
}

func TestActionPoliciesAreExplained(t *testing.T) {
	o := newOffice(t)
	d := o.expect(o.e, credit("A1", "5000", nil), intent.Block)
	o.explains(o.e, d.Record, "", "by an action policy", "In action policy credit 1, rule cap decided: signal sum 5000 is above 100")
	d = o.expect(o.e, credit("A", "50", nil), intent.Hold)
	o.explains(o.e, d.Record, "", "rule ok came nearest to approving, but signal signed is false")
	d = o.expect(o.e, credit("A", "50", o.clerk.signAhead(nil)), intent.Allow)
	o.explains(o.e, d.Record, "", "rule ok decided: signal signed is true")
	o.explains(o.e, 4, "", "whatever its rules say", "No policy is in effect")
}

func TestAMissingPolicyOrCallIsOwnedUpTo(t *testing.T)           { missingPolicyOrCall(t) }
func TestAMissingPolicyOrCallIsOwnedUpToOnPostgres(t *testing.T) { missingPolicyOrCall(t) }

func missingPolicyOrCall(t *testing.T) {
	s := newSite(t)
	e := s.open(holdsLarge)
	seq := s.expect(e, pay("180"), intent.Hold).Record
	s.explains(e, seq, "", "180 is above 100")
	s.sql(`UPDATE policies SET content = replace(content, '100', '500')`)
	s.explains(e, seq, call.LacksPolicy, "Matched hold rule for pay (large)", "has been changed")
	s.sql(`DELETE FROM policies`)
	s.explains(e, seq, call.LacksPolicy, "not in the store")

	raw, stored, err := e.Record(t.Context(), seq)
	testkit.Must(t, err)
	record, err := audit.Parse(raw)
	testkit.Must(t, err)
	given, err := browse.ExplainBy(record, stored, []*policyset.Item{item(t, holdsLarge)})
	if err != nil || !strings.Contains(strings.Join(given.Lines, ""), "180 is above 100") {
		t.Errorf("with the policy given: %v, %v", given, err)
	}
	_, err = browse.ExplainBy(record, stored, []*policyset.Item{item(t, allowAll)})
	refusedAs(t, err, intent.CodeConflict)

	s.pass(48 * time.Hour)
	_, err = e.Prune(t.Context(), s.config.Now())
	testkit.Must(t, err)
	s.explains(e, seq, call.LacksCall, "held by a rule", "has been erased")
}

func TestAPolicyWithASecretOrAFunctionIsNotKept(t *testing.T) {
	s, token, calls := newSite(t), testkit.Token(), 0
	e := s.open(`{allow: [{when: {key: ` + token + `}}, {when: "args.key == '` + token + `'"}]}`)
	d := s.submit(e, `{"tool":"t","args":{"key":"other"}}`, explaining)
	if all := strings.Join(d.Explanation, "\n"); strings.Contains(all, token[8:]) || !strings.Contains(all, `key is "other"`) {
		t.Errorf("got %s", all)
	}
	s.explains(e, d.Record, call.LacksPolicy, "looks like a secret")

	c := s.config
	var err error
	c.Policy, err = guard.Load(guard.Source{Text: strings.NewReader(`{block: [{when: 0}]}`), Funcs: []cond.Func{
		func(intent.Intent) (bool, error) {
			calls++
			return true, nil
		},
	}})
	testkit.Must(t, err)
	inGo, err := core.Open(t.Context(), c)
	testkit.Must(t, err)
	d = s.submit(inGo, `{"tool":"t"}`, explaining)
	if calls != 1 || !strings.Contains(strings.Join(d.Explanation, ""), "a function in Go") {
		t.Errorf("the function ran %d times, for %q", calls, d.Explanation)
	}
	s.explains(inGo, d.Record, call.LacksPolicy, "a condition in Go")
	testkit.Must(t, inGo.Close())

	db, kept := s.connect(), -1
	testkit.Must(t, db.QueryRowContext(t.Context(), `SELECT count(*) FROM policies WHERE content <> ''`).Scan(&kept))
	testkit.Must(t, db.Close())
	if kept != 0 {
		t.Errorf("%d policies were kept", kept)
	}
}

func TestAPolicyIsKeptAfterItsFirstBatchFailed(t *testing.T) {
	s := newSite(t)
	e := s.open(holdsLarge)
	s.sql(`CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
	s.expect(e, pay("180"), intent.Block, "unavailable")
	s.sql(`DROP TRIGGER full`)
	s.explains(e, s.expect(e, pay("180"), intent.Hold).Record, "", "180 is above 100")
}
