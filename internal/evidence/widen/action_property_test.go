package widen_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/testkit"
)

var actions = grammar{
	"policy": {`policyId: p
policyVersion: "1"
schemaVersion: "1.0.0"
signalsSchema: {n: number, s: string, l: array, one: boolean, two: boolean}
<binding>
approvalSignals: {one: {artifact: first, resourceId: target<role>}, two: {resourceId: parameters.id, value: parameters.n<role>}}
rules:
- {id: a, condition: <condition>, outcome: {action: reject, reason: r}}
- {id: b, condition: {all: [<signed>, <condition>]}, outcome: {action: approve, reason: r}}
- {id: c, condition: <condition>, outcome: {action: reject, reason: r}}
- {id: d, condition: {all: [<signed>, <signed>, <fact>]}, outcome: {action: approve, reason: r}}`},
	"binding": {
		"unboundSignalReasons: {n: w, s: w, l: w}", "unboundSignalReasons: {s: w, l: w}\nboundSignals: {n: parameters.n}",
		"unboundSignalReasons: {l: w}\nboundSignals: {n: parameters.o.n, s: target}",
	},
	"role":      {"", ", approver: finance", ", approver: legal"},
	"signed":    {"{fact: one, operator: is_true}", "{fact: two, operator: is_true}"},
	"condition": {"<fact>", "<fact>", "{all: [<fact>, <fact>]}", "{any: [<fact>, <fact>]}"},
	"fact":      {"{fact: n, operator: <number>}", "{fact: s, operator: <string>}", "{fact: l, operator: <list>}", "{fact: <name>, operator: <bare>}"},
	"name":      words("n s l"), "bare": words("exists not_exists is_null is_not_null is_true is_false"),
	"number": {"<order>, value: <n>", "between, value: [1, <n>]", "in, value: [<n>, <n>]"},
	"order":  words("gt gte lt lte eq neq"), "n": words("1 5 5.5 100"),
	"string":  {"<textual>, value: <s>", "not_in, value: [<s>, <s>]", "<length>"},
	"textual": words("eq neq starts_with ends_with matches"), "s": words("x xy y"),
	"list":   {"contains, value: <s>", "not_contains, value: <s>", "contains_all, value: [<s>, <s>]", "contains_any, value: [<s>, 1]", "<length>"},
	"length": {"length_<measure>, value: <count>"}, "measure": words("eq gt gte lt lte"), "count": words("0 1 2"),

	"request": {`{"target":<vs>,"parameters":{"id":<v>,"n":<vn>,"o":<o>},"signals":{"s":<vs><n2><l2>}}`, `{"target":"x","parameters":{"id":1,"n":<vn>,"o":<o>},"signals":{"z":0<n2><l2>}}`},
	"n2":      {"", `,"n":<vn>`, `,"n":<v>`}, "l2": {"", `,"l":<vl>`, `,"l":<vl>`, `,"l":<v>`}, "o": {`{"n":<vn>}`, `{"n":<vn>}`, "<v>"},
	"v":  {"<vn>", "<vs>", "<vl>", "true", "false", "null"},
	"vn": words("0 1 3 5 5.2 5.5 7 100 101"), "vs": words(`"" "x" "xy" "y" "yx" "xyz" "q"`),
	"vl": {"[]", "[<vs>]", "[<vs>,<vs>]", "[<vs>,1,<vs>]", "[1.00000000000000000001]"},
}

// approvedFor reports whether a request is approved once some people, each with all the roles, sign what they may.
func approvedFor(p *action.Policy, v jsonv.Value, people int, roles []string) bool {
	r := action.Input{Target: v.Get("target").Text, Parameters: v.Get("parameters"), Signals: v.Get("signals")}
	for set := range action.Set(1 << len(p.Approvals)) {
		signers, possible := map[string]int{}, true
		for i, a := range p.Approvals {
			if _, _, covered := a.Covered(r); set>>i&1 == 1 {
				signers[a.Approver]++
				possible = possible && covered && signers[a.Approver] <= people && (a.Approver == "" || slices.Contains(roles, a.Approver))
			}
		}
		if possible && p.Evaluate(r, set).Approved {
			return true
		}
	}
	return false
}

func looserOn(old, next *action.Policy, request jsonv.Value) bool {
	for people := range 3 {
		for _, roles := range [][]string{nil, {"finance"}, {"legal"}, {"finance", "legal"}} {
			if approvedFor(next, request, people, roles) && !approvedFor(old, request, people, roles) {
				return true
			}
		}
	}
	return false
}

func TestRandomActionPolicies(t *testing.T) {
	rng, answers := rand.New(rand.NewPCG(*seed, 2)), map[string]int{}
	for range *pairs {
		oldText, nextText := actions.pair(rng, "policy")
		old, next := read(t, oldText), read(t, nextText)
		got := compare(old, next)
		answers[got.Widens]++
		wrong, request := got.Widens == widen.Unknown || got.Widens == widen.Yes && !looserOn(old.Action, next.Action, got.Example), got.Example
		for i := 0; i < 200 && got.Widens == widen.No && !wrong; i++ {
			var err error
			request, err = jsonv.Parse([]byte(actions.grow(rng, "request").String()), 10)
			testkit.Must(t, err)
			wrong = looserOn(old.Action, next.Action, request)
		}
		if wrong {
			t.Errorf("%s\n--- to\n%s\n%s: %s\n%s", oldText, changes(oldText, nextText), got.Widens, got.Why, request.Literal())
		}
	}
	if t.Log(answers); answers[widen.No] < *pairs/5 || answers[widen.Yes] < *pairs/20 {
		t.Error("the pairs are too one-sided to show much")
	}
}
