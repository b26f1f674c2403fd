package guard_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/rules/guard"
)

const sound = `agent: desk
mode: enforce
defaultAction: block
provenance: balanced
internal: [shop.example, "*.shop.example"]
tools:
  order.refund:
    class: payments
    reversible: false
  mail.send: {destinations: [to, cc], results: trusted}

# Don't ask about these.
allow:
  - tool: "order.*"
    origin: system
  - {tool: mail.send, sendsTo: external}
hold:
  - id: big
    tool: order.refund
    when:
      amount: {gte: 100}
      note: {startsWith: 'rush'}
    approver: finance
block:
  - carrying: secret
    escalatesTo: shell
    reason: "Keys stay here."
budgets:
  calls:
    limit: 5
    per: minute
    by: user
`

// said returns a policy's faults or, if it loads, its warnings.
func said(text string) doc.Problems {
	p, err := guard.Load(guard.Source{Name: "p", Text: strings.NewReader(text)})
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		return problems
	}
	return p.Warnings
}

func TestEverySwapOfLettersIsCorrected(t *testing.T) {
	own := strings.Fields("desk shop example order refund mail send to cc Don ask about these big amount note rush finance " +
		"Keys stay here calls false external")
	for _, at := range regexp.MustCompile(`[A-Za-z]+`).FindAllStringIndex(sound, -1) {
		word := sound[at[0]:at[1]]
		for i := at[0]; i < at[1]-1 && !slices.Contains(own, word); i++ {
			got := said(sound[:i] + sound[i+1:i+2] + sound[i:i+1] + sound[i+2:]).Error()
			if sound[i] != sound[i+1] && !strings.Contains(got, fmt.Sprintf("did you mean %q?", word)) {
				t.Errorf("letter %d of %s: %s", i-at[0], word, got)
			}
		}
	}
}

func TestALostMarkIsReportedOnItsOwnLine(t *testing.T) {
	for _, text := range []string{sound, strings.ReplaceAll(sound, "\n", "\r\n")} {
		for _, slip := range []struct{ mark, becomes, want string }{
			{`(?m)^[ -]*[\w.]+(:)`, "", "a colon is missing"},
			{`(?m)^[ -]*[\w.]+(:)`, " =", "a colon is missing"},
			{`(?m)^[ -]*[\w.]+:( )`, "", "a space is missing"},
			{`(?m)^ +-( )\w`, "", "a space is missing"},
			{`(?m)(["'])[\]}]*\r?$`, "", "is not closed"},
			{`(?m)([\]}])\r?$`, "", "is not closed"},
			{`(?m)^( ) +(?:class|origin|tool|amount|note|approver|limit|per|by)`, "", "indentation"},
			{`(?m)^()(?:agent|mode|tools)`, " ", "indentation"},
		} {
			for _, at := range regexp.MustCompile(slip.mark).FindAllStringSubmatchIndex(text, -1) {
				line, got := strings.Count(text[:at[2]], "\n")+1, said(text[:at[2]]+slip.becomes+text[at[3]:])
				// Of two lines alone in a block, either may be the one that is out of step.
				near := len(got) > 0 && (got[0].Line == line || slip.want == "indentation" && got[0].Line == line+1)
				if !near || !strings.Contains(got[0].Message, slip.want) {
					t.Errorf("line %d, %s: got %v, want %q", line, slip.mark, got, slip.want)
				}
			}
		}
	}
}

func TestWhatPeopleWriteForOperators(t *testing.T) {
	for operator, spellings := range map[string][]string{
		"gt":  {"> 100", ">100", ">5", `"> 100"`, "{> 100}", "{>: 100}", `{">": 100}`, "gt 100", "{gt 100}", "{gt:100}", "over 100", "{above: 100}", "{$gt: 100}", "{greater_than: 100}", "{GT: 1}", "{grater: 1}", "> limit"},
		"gte": {">= 100", "{>=: 100}", "=> 100", "≥ 100", "at least 100", "{atLeast: 100}", "{get: 100}", "{min: 1}"},
		"lt":  {"< 100", "<1.5", "{<: 100}", "less than 100", "{below: 100}"},
		"lte": {"<= -1", "{<=: 100}", "{at_most: 100}"},
		"eq":  {"== 100", "= 100", "== paid", "{equals: paid}", "{is: paid}"},
		"ne":  {"!= 100", "!= paid", `"!= paid"`, "<> 100", "{not_equal: 1}", "{!=: 1}"},
		"in":  {"{oneOf: [1]}"}, "notIn": {"{not in: [1]}", "{nin: [1]}"}, "matches": {"{regex: a}"},
	} {
		for _, spelling := range spellings {
			for _, layout := range []string{"hold:\n- when:\n    amount: %s\n  tool: a\n", "hold:\n- tool: a\n  when: {amount: %s}\nagent: a\n"} {
				got := said(fmt.Sprintf(layout, spelling))
				if len(got) != 1 || got[0].Line != 3 || !strings.Contains(got[0].Message, `"`+operator+`"`) {
					t.Errorf("%q: got %v, want %s", fmt.Sprintf(layout, spelling), got, operator)
				}
			}
		}
	}
	for when, want := range map[string]string{
		"{amount > 100}":              `after "amount", and to compare, use the operator "gt", as in {gt: 100}`,
		`{a: "> $1,000"}`:             "as in {gt: …}",
		"amount 100":                  "a colon is missing",
		"amount > 100":                "write args.amount",
		"agrs.n > 1":                  "did you mean 'args'?",
		"args.s.startswith('a')":      "did you mean 'startsWith'?",
		"args.or == 'or' AND args.b":  `write && for "AND"`,
		"not args.a":                  `write ! for "not"`,
		"args.a = 1":                  `write == for "="`,
		"args.a gte 1":                `write >= for "gte"`,
		`{a: {eq: "> 1"}, b: room 1}`: "",
		`{a: "<b>", b: "", c: over}`:  "",
	} {
		if got := said("hold:\n- when: " + when).Error(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", when, got, want)
		}
	}
}

func TestAdviceChangesNoMeaning(t *testing.T) {
	p := load(t, `{tools: {t: {class: sehll}}, allow: [{when: {n: "> 1"}}], block: [{escalatesTo: dpeloy}]}`)
	if len(p.Warnings) != 3 {
		t.Errorf("got %v, want three warnings", p.Warnings)
	}
	for line, want := range map[string]intent.Action{`{"tool":"t","args":{"n":"> 1"}}`: intent.Allow, `{"tool":"t","args":{"n":2}}`: intent.Block} {
		if d := decide(t, p, line); d.Action != want {
			t.Errorf("%s: got %s", line, d.Action)
		}
	}
}
