package policy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/policy"
)

func ExampleDefine() {
	p, err := policy.Define(policy.Spec{
		Agent: "reporter",
		Allow: []policy.Rule{{Tool: []string{"db.*"}}},
		Hold:  []policy.Rule{{Tool: []string{"db.export"}, When: policy.Args{"rows": {Gt: 10_000}}, Approver: "data-owner"}},
		Block: []policy.Rule{{When: policy.Func(func(in intent.Intent) (bool, error) { return len(in.Payload) > 1<<20, nil })}},
	})
	if err != nil {
		panic(err)
	}
	d := p.Decide(intent.Intent{Tool: "db.export", Args: json.RawMessage(`{"rows":50000}`)})
	fmt.Println(d.Action, d.Approver)
	// Output: hold data-owner
}

func ExamplePolicy_Warnings() {
	p, err := policy.Parse("guard.yaml", []byte("holdAbove: 700\nallow: [{tool: crm.read}]"))
	if err != nil {
		panic(err)
	}
	for _, warning := range p.Warnings() {
		fmt.Println(warning)
	}
	// Output: guard.yaml:1:12: no score is above 100, so risk alone will hold nothing
}

func TestAPolicyThatWasNotLoadedBlocks(t *testing.T) {
	for _, p := range []*policy.Policy{nil, {}} {
		if d := p.Decide(intent.Intent{Tool: "t"}); d.Action != intent.Block || d.Code != intent.CodeUnavailable {
			t.Errorf("got %+v", d)
		}
	}
}

func TestGoAndYAMLAreOnePolicy(t *testing.T) {
	inGo, err := policy.Define(policy.Spec{
		Tools:   map[string]policy.Tool{"t": {Reversible: new(false), Cost: new(0.0)}},
		Block:   []policy.Rule{{When: policy.Args{"a": {Eq: false}, "b": {Lte: 0, Ne: ""}}}, {When: policy.Expr("args.a")}},
		Budgets: map[string]policy.Budget{"b": {Limit: 0.3, Per: "day"}},
	})
	testkit.Must(t, err)
	inYAML, err := policy.Parse("p.yaml", []byte(`{tools: {t: {reversible: false, cost: 0}},
  block: [{when: {a: {eq: false}, b: {lte: 0, ne: ""}}}, {when: args.a}], budgets: {b: {limit: 0.3, per: day}}}`))
	testkit.Must(t, err)
	if inGo.Digest() != inYAML.Digest() {
		t.Error("the digests differ")
	}
}

func TestGoCanSayWhoBeforeAndWhen(t *testing.T) {
	inGo, err := policy.Define(policy.Spec{
		Remember: map[string]policy.Table{"orders": {From: []string{"find"}, Key: "result.id", Keep: map[string]string{"of": "result.of"}}},
		Allow: []policy.Rule{
			{Tool: []string{"find"}, When: policy.Expr(`now > timestamp("2020-01-01T00:00:00Z") && size(seen.orders) == 0`)},
			{Tool: []string{"pay"}, After: policy.After{Tool: []string{"find"}, Succeeded: true}},
		},
		Hold:    []policy.Rule{{Context: policy.Args{"seats": {Gt: 5}}, SameSession: true}},
		Budgets: map[string]policy.Budget{"b": {Limit: 1, Per: "week", By: "user", Over: "hold", Approver: "lead"}},
	})
	testkit.Must(t, err)
	inYAML, err := policy.Parse("p.yaml", []byte(`
remember: {orders: {from: [find], key: result.id, keep: {of: result.of}}}
allow:
  - {tool: [find], when: 'now > timestamp("2020-01-01T00:00:00Z") && size(seen.orders) == 0'}
  - {tool: [pay], after: {tool: [find], succeeded: true}}
hold: [{context: {seats: {gt: 5}}, sameSession: true}]
budgets: {b: {limit: 1, per: week, by: user, over: hold, approver: lead}}`))
	testkit.Must(t, err)
	if inGo.Digest() != inYAML.Digest() {
		t.Error("the digests differ")
	}
	few, many := json.RawMessage(`{"seats":5}`), json.RawMessage(`{"seats":6}`)
	for code, in := range map[string]intent.Intent{
		"":                        {Tool: "find", User: "u", Context: few},
		intent.CodeRuleHeld:       {Tool: "find", User: "u", Context: many},
		intent.CodeNoBalance:      {Tool: "find", Context: few},
		intent.CodeBudgetExceeded: {Tool: "find", User: "u", Context: few, Cost: "2"},
		intent.CodeNoRuleMatched:  {Tool: "pay", User: "u", Context: few},
	} {
		if d := inGo.Decide(in); d.Code != code {
			t.Errorf("got %q %q, want %q", d.Code, d.Reasons, code)
		}
	}
}

func TestAFailingFuncNeverGrants(t *testing.T) {
	for _, f := range []policy.Func{
		func(intent.Intent) (bool, error) { return true, errors.New("down") },
		func(intent.Intent) (bool, error) { return false, errors.New("down") },
		func(intent.Intent) (bool, error) { panic("boom") },
	} {
		for _, spec := range []policy.Spec{{Allow: []policy.Rule{{When: f}}}, {DefaultAction: intent.Allow, Block: []policy.Rule{{When: f}}}} {
			p, err := policy.Define(spec)
			testkit.Must(t, err)
			if d := p.Decide(intent.Intent{Tool: "t"}); d.Released() {
				t.Errorf("got %+v", d)
			}
		}
	}
}

func TestDefineNamesTheRule(t *testing.T) {
	_, err := policy.Define(policy.Spec{Allow: []policy.Rule{{Tool: []string{"a"}}, {ID: "open"}}})
	if bad, ok := errors.AsType[*policy.Error](err); !ok || bad.Problems[0].Part != `allow rule "open"` || bad.Problems[0].Line != 0 {
		t.Errorf("got %v", err)
	}
	if _, err := policy.Define(policy.Spec{Allow: []policy.Rule{{Tool: []string{"a"}, When: policy.Func(nil)}}}); err == nil {
		t.Error("a nil Func was taken")
	}
}
