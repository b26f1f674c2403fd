package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A ruleSet is one policy in three languages. For each of its services one rule allows the
// tool, and another holds an amount over 250. Anything else is blocked.
type ruleSet struct{ yaml, rego, cedar string }

func writeRules(count int, globs bool) ruleSet {
	var allow, hold []string
	var opa, permits strings.Builder
	opa.WriteString("package guard\ndefault action := \"block\"\naction := \"hold\" if hold else := \"allow\" if allow\n")
	for i := range count / 2 {
		tool := fmt.Sprintf("svc%d.pay", i)
		test, scope, when := fmt.Sprintf("input.tool == %q", tool), fmt.Sprintf("action == Action::%q", tool), ""
		if globs {
			tool = fmt.Sprintf("svc%d.*", i)
			test, scope, when = fmt.Sprintf(`glob.match(%q, ["."], input.tool)`, tool), "action", fmt.Sprintf("when { context.tool like %q }", tool)
		}
		allow, hold = append(allow, fmt.Sprintf("{tool: %q}", tool)), append(hold, fmt.Sprintf("{tool: %q, when: {amount: {gt: 250}}}", tool))
		fmt.Fprintf(&opa, "allow if %s\nhold if { %[1]s; input.args.amount > 250 }\n", test)
		fmt.Fprintf(&permits, "permit (principal, %s, resource) %s;\n", scope, when)
		fmt.Fprintf(&permits, "forbid (principal, %s, resource) %s when { context.amount > 250 };\n", scope, when)
	}
	yaml := fmt.Sprintf("allow: [%s]\nhold: [%s]\n", strings.Join(allow, ", "), strings.Join(hold, ", "))
	return ruleSet{yaml, opa.String(), permits.String()}
}

type sample struct {
	tool   string
	amount int
	want   intent.Action
}

func (s sample) json() string {
	return fmt.Sprintf(`{"tool":%q,"args":{"order":"A-1042","amount":%d}}`, s.tool, s.amount)
}

// samples are timed in turn.
var samples = []sample{
	{"svc3.pay", 40, intent.Allow}, {"svc3.pay", 251, intent.Hold}, {"svc0.pay", 250, intent.Allow}, {"other.pay", 40, intent.Block},
}

// probes are checked beside them: every rule, the service after the last, and a name that fits a glob alone.
func probes(count int, globs bool) []sample {
	all := []sample{{fmt.Sprintf("svc%d.pay", count/2), 40, intent.Block}, {"svc3.other", 40, intent.Block}}
	if globs {
		all[1].want = intent.Allow
	}
	for i := range count / 2 {
		tool := fmt.Sprintf("svc%d.pay", i)
		all = append(all, sample{tool, 250, intent.Allow}, sample{tool, 251, intent.Hold})
	}
	return all
}

// An evaluator has its policy compiled and its inputs parsed, and decides the sample at an index.
type evaluator func(sample int) intent.Action

func (r ruleSet) onBridle(samples []sample) (evaluator, error) {
	p, err := guard.Load(guard.Source{Text: strings.NewReader(r.yaml)})
	if err != nil {
		return nil, err
	}
	calls := make([]*call.Call, len(samples))
	for i, s := range samples {
		v, err := call.ParseJSON([]byte(s.json()), p.Limits.Depth)
		if err == nil {
			calls[i], err = call.Decode(v)
		}
		if err != nil {
			return nil, err
		}
	}
	return func(i int) intent.Action { return p.Inspect(calls[i], nil).Decide().Action }, nil
}

func (r ruleSet) onOPA(samples []sample, options ...rego.EvalOption) (evaluator, error) {
	query, err := rego.New(rego.Query("data.guard.action"), rego.Module("guard.rego", r.rego)).PrepareForEval(context.Background())
	inputs := make([][]rego.EvalOption, len(samples))
	for i, s := range samples {
		inputs[i] = append(slices.Clip(options), rego.EvalParsedInput(ast.MustParseTerm(s.json()).Value))
	}
	return func(i int) intent.Action {
		results, err := query.Eval(context.Background(), inputs[i]...)
		if err != nil || len(results) != 1 {
			return ""
		}
		action, _ := results[0].Expressions[0].Value.(string)
		return intent.Action(action)
	}, err
}

// Cedar has two decisions, so a denial with a rule behind it stands for a hold.
func (r ruleSet) onCedar(samples []sample) (evaluator, error) {
	policies, err := cedar.NewPolicySetFromBytes("guard.cedar", []byte(r.cedar))
	requests := make([]cedar.Request, len(samples))
	for i, s := range samples {
		requests[i] = cedar.Request{
			Principal: cedar.NewEntityUID("Agent", "default"), Action: cedar.NewEntityUID("Action", cedar.String(s.tool)),
			Resource: cedar.NewEntityUID("Order", "A-1042"),
			Context:  cedar.NewRecord(cedar.RecordMap{"tool": cedar.String(s.tool), "amount": cedar.Long(s.amount)}),
		}
	}
	entities := cedar.EntityMap{}
	return func(i int) intent.Action {
		switch decision, why := cedar.Authorize(policies, entities, requests[i]); {
		case decision == cedar.Allow:
			return intent.Allow
		case len(why.Reasons) > 0:
			return intent.Hold
		}
		return intent.Block
	}, err
}

func rules(l *lab) error {
	l.row("RULES\tBRIDLE\tOPA\tTIMES\tOPA WITHOUT METRICS\tTIMES\tCEDAR-GO\tTIMES")
	for _, shape := range []string{"names", "globs"} {
		for _, count := range []int{10, 1000} {
			r, checked := writeRules(count, shape == "globs"), slices.Concat(samples, probes(count, shape == "globs"))
			ours, noBridle := r.onBridle(checked)
			opa, noOPA := r.onOPA(checked)
			lean, noLean := r.onOPA(checked, rego.EvalMetrics(metrics.NoOp()))
			permits, noCedar := r.onCedar(checked)
			if err := errors.Join(noBridle, noOPA, noLean, noCedar); err != nil {
				return err
			}
			for i, s := range checked {
				got := []intent.Action{ours(i), opa(i), lean(i), permits(i)}
				if slices.ContainsFunc(got, func(a intent.Action) bool { return a != s.want }) {
					return fmt.Errorf("%s: Bridle, OPA twice and cedar-go say %v, and should say %s", s.json(), got, s.want)
				}
			}
			times := race(ours.all, opa.all, lean.all, permits.all)
			each := func(side int) float64 { return float64(times[side]) / 1000 / float64(len(samples)) }
			peer := func(side int) string { return fmt.Sprintf("%.1f µs\t%.1f", each(side), ratio(times[side], times[0])) }
			l.row("%d with %s\t%.2f µs\t%s\t%s\t%s", count, shape, each(0), peer(1), peer(2), peer(3))
		}
	}
	return nil
}

func (e evaluator) all() {
	for i := range samples {
		e(i)
	}
}
