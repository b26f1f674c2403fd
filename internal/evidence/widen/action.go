package widen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
)

// An anyInput stands for every input that two action policies could be asked about.
type anyInput struct {
	*problem
	next       *action.Policy
	parameters *arguments
	target     *argument
	// claims are the signals that it declares, in the order of names.
	claims map[string]*field
	names  []string
}

// compareActions looks for a request that next approves with some signatures, and that old
// would not with whatever the same people could sign.
func compareActions(old, next *action.Policy, work *int) (Answer, error) {
	for signed := range 1 << len(next.Approvals) {
		signed, p := action.Set(signed), newProblem(work)
		target := &argument{field: p.field("target")}
		r := &anyInput{problem: p, next: next, parameters: newArguments(p, "args"), target: target, claims: map[string]*field{}}
		p.Require(r.target.is(jsonv.Missing), r.target.names(jsonv.String))
		goal, equals := r.approves(next, signed), signable(old, needs(next, signed))
		for _, set := range equals {
			goal = p.And(goal, r.approves(old, set).Not())
		}
		answer := Answer{Widens: Unknown, Why: "the versions may differ on a list or a nested parameter, but no request was found that shows it"}
		possible, err := p.search(goal, func() bool {
			example := r.example()
			if !approves(next, example, signed) || slices.ContainsFunc(equals, func(set action.Set) bool { return approves(old, example, set) }) {
				return false
			}
			answer = describeRequest(next, example, signed)
			return true
		})
		if possible || err != nil {
			return answer, err
		}
	}
	for _, a := range next.Approvals {
		for _, was := range old.Approvals {
			renamed := !hasApproval(old, a.Name) && !hasApproval(next, was.Name)
			if (was.Name == a.Name || renamed) && (was.Resource != a.Resource || was.Value != "" && was.Value != a.Value) {
				return Answer{Widens: Unknown, Why: "an approval signed ahead for " + a.Name + " would cover another resource or amount"}, nil
			}
		}
	}
	return Answer{Widens: No}, nil
}

func hasApproval(p *action.Policy, name string) bool {
	return slices.ContainsFunc(p.Approvals, func(a action.Approval) bool { return a.Name == name })
}

// needs is what the queue asks for to make some approval signals true.
func needs(p *action.Policy, set action.Set) (all []intent.Requirement) {
	signers := map[string]int{}
	for i, a := range p.Approvals {
		if set>>i&1 == 1 {
			signers[a.Approver]++
			all = append(all, intent.Requirement{Role: a.Approver, Quorum: signers[a.Approver]})
		}
	}
	return all
}

// signable lists the sets of a policy's approvals that any people who meet some requirements could give.
func signable(p *action.Policy, met []intent.Requirement) (sets []action.Set) {
	for set := range 1 << len(p.Approvals) {
		if !weaker(met, needs(p, action.Set(set))) {
			sets = append(sets, action.Set(set))
		}
	}
	return sets
}

// names says whether the argument is of one of these kinds, and not empty.
func (a *argument) names(kinds ...jsonv.Kind) sat.Lit {
	return a.All(a.lost.Not(), a.is(kinds...), a.where("filled", func(c cell) bool { return c.Text != "" }))
}

func (r *anyInput) part(path cond.Path) *argument {
	if rest, ok := strings.CutPrefix(string(path), "parameters."); ok {
		return r.parameters.get(cond.Path(rest))
	}
	return r.target
}

func boundTo(p *action.Policy, name string) cond.Path {
	if i := slices.IndexFunc(p.Bound, func(b action.Bound) bool { return b.Name == name }); i >= 0 {
		return p.Bound[i].Field
	}
	return ""
}

// claim returns what the request declares, if it declares anything. Where next binds a signal, it
// approves no claim but a copy of the field.
func (r *anyInput) claim(name string) (f *field, made sat.Lit) {
	if r.claims[name] == nil {
		if path := boundTo(r.next, name); path != "" {
			r.claims[name] = r.part(path).field
		} else {
			r.claims[name] = r.field("signal " + name)
		}
		r.names = append(r.names, name)
	}
	made = r.claims[name].is(jsonv.Missing).Not()
	if boundTo(r.next, name) != "" {
		made = r.And(made, r.flag(plain, "claims "+name))
	}
	return r.claims[name], made
}

// approves follows action.Policy.Evaluate.
func (r *anyInput) approves(p *action.Policy, signed action.Set) sat.Lit {
	var valid []sat.Lit
	for _, b := range p.Bound {
		a := r.part(b.Field)
		valid = append(valid, a.lost.Not(), a.is(jsonv.Missing).Not())
		if boundTo(r.next, b.Name) != b.Field {
			_, made := r.claim(b.Name)
			valid = append(valid, made.Not()) // The claim can be made to differ from this field.
		}
	}
	for i, a := range p.Approvals {
		if signed>>i&1 == 1 {
			valid = append(valid, r.part(a.Resource).names(jsonv.String, jsonv.Number))
			if a.Value != "" {
				valid = append(valid, r.part(a.Value).names(jsonv.Number))
			}
		}
	}
	approved := sat.False
	for _, rule := range slices.Backward(p.Rules) {
		if t := r.condition(rule.Condition, func(n cond.Node) truth { return r.signal(p, signed, n.(*cond.Compare)) }); rule.Approves {
			approved = r.Or(t.yes, approved)
		} else {
			approved = r.And(t.maybe.Not(), approved)
		}
	}
	return r.And(approved, r.All(valid...))
}

func (r *anyInput) signal(p *action.Policy, signed action.Set, c *cond.Compare) truth {
	fixed := func(v jsonv.Value) truth {
		t := c.Test(v).Truth
		return truth{sat.Const(t == cond.True), sat.Const(t != cond.False)}
	}
	name := string(c.Path)
	if i := slices.IndexFunc(p.Approvals, func(a action.Approval) bool { return a.Name == name }); i >= 0 {
		return fixed(jsonv.NewBool(signed>>i&1 == 1))
	}
	if path := boundTo(p, name); path != "" {
		return r.part(path).compare(c)
	}
	f, made := r.claim(name)
	return r.choose(made, f.compare(c), fixed(jsonv.Value{}))
}

func (r *anyInput) example() action.Input {
	signals := emptyObject
	for _, name := range r.names {
		if boundTo(r.next, name) == "" || r.raised("claims "+name) {
			signals = signals.With(name, r.claims[name].example())
		}
	}
	return action.Input{Target: r.target.example().Text, Parameters: r.parameters.example(), Signals: signals}
}

func approves(p *action.Policy, r action.Input, signed action.Set) bool {
	for i, a := range p.Approvals {
		if _, _, possible := a.Covered(r); signed>>i&1 == 1 && !possible {
			return false
		}
	}
	return p.Evaluate(r, signed).Approved
}

func describeRequest(next *action.Policy, r action.Input, signed action.Set) Answer {
	example := emptyObject.With("target", text(r.Target)).With("parameters", r.Parameters).With("signals", r.Signals)
	why := fmt.Sprintf("rule %s approves this request, and the old version does not", next.Evaluate(r, signed).Rule)
	if signed != 0 {
		var names []jsonv.Value
		for i, a := range next.Approvals {
			if signed>>i&1 == 1 {
				names = append(names, jsonv.NewString(a.Name))
			}
		}
		example = example.With("assumeApproved", jsonv.NewArray(names))
		why += ", once it is signed by " + guard.Approvers(needs(next, signed))
	}
	return Answer{Yes, example, why}
}

// text returns nothing for "".
func text(s string) jsonv.Value {
	if s == "" {
		return jsonv.Value{}
	}
	return jsonv.NewString(s)
}
