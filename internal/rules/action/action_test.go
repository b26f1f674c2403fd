package action_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/testkit"
)

const head = "policyId: p\npolicyVersion: 1.0.0\nschemaVersion: 1.0.0\n"

func compile(text string) (*action.Policy, error) {
	limits := intent.Limits{}.OrDefault()
	root, err := doc.Read("p.yaml", strings.NewReader(text), limits)
	if err != nil {
		return nil, err
	}
	return action.Compile("p.yaml", root, limits)
}

func value(t *testing.T, text string) jsonv.Value {
	v, err := jsonv.Parse([]byte(text), 8)
	testkit.Must(t, err)
	return v
}

// Each operator is tried on values that make it true, false and unknown. A dash is a missing signal.
func TestOperators(t *testing.T) {
	cases := map[string][3]string{
		`eq, value: 3`: {`3 3.0`, `4`, `"3" null -`}, `neq, value: a`: {`"A"`, `"a"`, `1 -`},
		`gt, value: 3`: {`3.1`, `3`, `"4" [4]`}, `gte, value: 3`: {`3`, `2`, `-`}, `lt, value: 3`: {`2`, `3`, `true`}, `lte, value: 3`: {`3`, `4`, `null`},
		`between, value: [1, 2]`: {`1 2`, `0 2.5`, `"1"`},
		`in, value: [a, 1]`:      {`"a" 1`, `"b" 2`, `true ["a"]`}, `not_in, value: [a]`: {`"b"`, `"a"`, `1 -`},
		`contains, value: a`: {`["b","a"]`, `[] [1]`, `"a" -`}, `not_contains, value: a`: {`[] ["b"]`, `["a"]`, `"b"`},
		`contains_all, value: [a, 1]`: {`[1.0,"a"]`, `["a"]`, `{}`}, `contains_any, value: [a, b]`: {`["b"]`, `["c"]`, `"a"`},
		`starts_with, value: a`: {`"ab"`, `"ba"`, `1`}, `ends_with, value: a`: {`"ba"`, `"ab"`, `["a"]`}, `matches, value: b+`: {`"abc"`, `"ac"`, `-`},
		`exists`: {`null 0`, `-`}, `not_exists`: {`-`, `null`}, `is_null`: {`null`, `0 "null" -`}, `is_not_null`: {`false []`, `null -`},
		`is_true`: {`true`, `"true" 1 -`}, `is_false`: {`false`, `"false" 0 null -`},
		`length_eq, value: 2`: {`"é𝄞" [1,[]]`, `"abc"`, `22 {"a":1,"b":2} -`}, `length_gt, value: 0`: {`[0]`, `"" []`, `null`},
		`length_gte, value: 1`: {`"a"`, `""`, `1`}, `length_lt, value: 1`: {`[]`, `"a"`, `0`}, `length_lte, value: 1`: {`"a"`, `"ab"`, `true`},
	}
	if len(cases) != 27 {
		t.Errorf("%d operators are tried", len(cases))
	}
	for operator, values := range cases {
		p, err := compile(fmt.Sprintf(head+`unboundSignalReasons: {a.b: A test.}
rules: [{id: r, condition: {fact: a.b, operator: %s}, outcome: {action: reject, reason: It held.}}]`, operator))
		testkit.Must(t, err)
		for i, want := range []string{"It held.", "no rule of policy p matched", "It held. (assumed, since signal a.b "} {
			for text := range strings.FieldsSeq(values[i]) {
				signals := strings.Replace(`{"a.b":`+text+`}`, `"a.b":-`, "", 1)
				if got := p.Evaluate(action.Input{Signals: value(t, signals)}, 0).Reason; i < 2 && got != want || !strings.HasPrefix(got, want) {
					t.Errorf("%s on %s: %s", operator, text, got)
				}
			}
		}
	}
}

const twoSigners = head + `
boundSignals: {sum: parameters.sum}
approvalSignals:
  lead: {resourceId: target, value: parameters.sum, artifact: a, approver: lead}
  owner: {resourceId: target, artifact: b, approver: owner}
rules:
  - {id: cap, condition: {fact: sum, operator: gt, value: 100}, outcome: {action: reject, reason: r}}
  - {id: small, condition: {all: [{fact: lead, operator: is_true}, {fact: sum, operator: lte, value: 10}]}, outcome: {action: approve, reason: r}}
  - {id: large, condition: {all: [{fact: lead, operator: is_true}, {fact: owner, operator: is_true}]}, outcome: {action: approve, reason: r}}
  - {id: rest, condition: {always: true}, outcome: {action: reject, reason: r}}
`

func TestWhatARequestLacks(t *testing.T) {
	p, err := compile(twoSigners)
	testkit.Must(t, err)
	for _, c := range []struct {
		target, parameters, signals, answer string
		have, lacking                       action.Set
	}{
		{"t", `{"sum":5}`, `{"lead":true,"sum":5.0}`, "rest", 0, 1},
		{"t", `{"sum":5}`, `{}`, "small", 1, 2},
		{"t", `{"sum":50}`, `{}`, "rest", 0, 3},
		{"t", `{"sum":50}`, `{}`, "rest", 2, 1},
		{"t", `{"sum":500}`, `{}`, "cap", 0, 0},
		{"", `{"sum":5}`, `{}`, "rest", 0, 0},
		{"t", `{}`, `{}`, "signal_mismatch", 3, 0},
		{"t", `{"sum":500}`, `{"sum":5}`, "signal_mismatch", 3, 0},
		{"t", `{}`, `{"sum":5}`, "signal_mismatch", 3, 0},
		{"t", `{"sum":5,"SUM":500}`, `{}`, "signal_mismatch", 3, 0},
	} {
		r := action.Input{Target: c.target, Parameters: value(t, c.parameters), Signals: value(t, c.signals)}
		got := p.Evaluate(r, c.have)
		if lacking, _ := p.Lacking(r, c.have); got.Rule != c.answer && got.Code != c.answer || lacking != c.lacking {
			t.Errorf("%+v: got %+v, lacking %b", c, got, lacking)
		}
	}
}

func TestFaultsAndWarnings(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"lead, operator: is_true}, {fact: sum", "lead, operator: exists}, {fact: sum"}:                          "p.yaml:11:28: rule \"small\": Policy rule 'small' approves without a signed human approval",
		{"{all: [{fact: lead, operator: is_true}, {fact: o", "{any: [{fact: lead, operator: is_true}, {fact: o"}: "'large' approves without",
		{"fact: sum, operator: gt", "fact: total, operator: gt"}:                                                 "fact(s) 'total' with no boundSignals entry",
		{"rules:", "unboundSignalReasons: {lead: x}\nrules:"}:                                                    "unboundSignalReasons['lead'] is contradictory",
		{"id: large", "id: small"}:                                             "Duplicate policy rule id 'small'",
		{"artifact: b", "artifact: a"}:                                         "shares the artifact 'a' with 'lead'",
		{"{always: true}", "{always: true, any: []}"}:                          "exactly one of",
		{"{always: true}", "{all: []}"}:                                        "all is an empty list",
		{"{always: true}", "{always: false}"}:                                  "always must be true",
		{"operator: gt, value: 100", "operator: between, value: [2, 1]"}:       "[low, high]",
		{"operator: gt", "operator: ne"}:                                       `did you mean "neq"?`,
		{"owner, operator: is_true", "owner, operator: is_true, value: false"}: "takes no value",
		{"{sum: parameters.sum}", "{sum: sum}"}:                                "a path into parameters",
		{"schemaVersion: 1.0.0", "schemaVersion: 2.0.0"}:                       "unknown schemaVersion",
		{", approver: owner", ""}:                                              "warning: any person can sign",
		{"{always: true}", "{fact: sum, operator: exists}"}:                    "warning: there is no final reject",
		{"{fact: sum, operator: gt, value: 100}", "{always: true}"}:            "warning: unreachable, since 'cap'",
		{"rules:", "signalsSchema: {sum: string}\nrules:"}:                     "warning: gt with this value cannot fit sum",
	} {
		p, err := compile(strings.Replace(twoSigners, change[0], change[1], 1))
		got := fmt.Sprint(err)
		want, isWarning := strings.CutPrefix(want, "warning: ")
		if isWarning && err == nil {
			got = fmt.Sprint(p.Warnings)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s", change, got)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(twoSigners)
	f.Fuzz(func(t *testing.T, text string) {
		claims := action.Input{Target: "t", Parameters: value(t, `{"sum":5}`), Signals: value(t, `{"lead":true,"owner":true}`)}
		if p, err := compile(text); err == nil && p.Evaluate(claims, 0).Approved {
			t.Error("a policy that loads approved with no person")
		}
	})
}
