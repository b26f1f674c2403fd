// Package action loads and evaluates action policies: ordered rules over declared signals,
// in which an agent's own facts can refuse and only a person can approve. It is pure.
package action

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Policy decides one kind of action. It never changes, so it is safe for concurrent use.
type Policy struct {
	ID, Version, Description string
	// Schema is shown to agents, and not checked on requests.
	Schema    jsonv.Value
	Bound     []Bound
	Approvals []Approval
	Unbound   []string
	Rules     []Rule
	Warnings  []doc.Problem
}

// A Bound signal is a copy of a field of the request: "target", or a path under "parameters".
type Bound struct {
	Name  string
	Field cond.Path
}

// An Approval signal is true only with a person's signature.
type Approval struct {
	Name string
	// Value is empty if approvals cover no amount.
	Resource, Value cond.Path
	// Artifact is the signal that carries an approval signed ahead.
	Artifact string
	// Approver is the role that may sign, or empty for any person.
	Approver string
}

// A Rule decides if its condition holds and no earlier rule has.
type Rule struct {
	ID, Reason string
	Condition  cond.Node
	Approves   bool
}

// A Result is a policy's answer.
type Result struct {
	Approved           bool
	Rule, Reason, Code string
	place              int // of the rule
}

// A Set holds approval signals, a bit for each by its place in Policy.Approvals.
type Set uint8

// maxApprovals keeps the search for the approvals that a request lacks short.
const maxApprovals = 8

// An Input is what a policy is asked about.
type Input struct {
	Target              string
	Parameters, Signals jsonv.Value
}

// Field returns "target", or a path under "parameters".
func (r Input) Field(path cond.Path) (jsonv.Value, cond.Doubt) {
	target := jsonv.Value{}
	if r.Target != "" {
		target = jsonv.NewString(r.Target)
	}
	return path.Get(jsonv.NewObject([]string{"target", "parameters"}, []jsonv.Value{target, r.Parameters}))
}

// Evaluate decides r with the given approval signals true, and the others false whatever r claims.
func (p *Policy) Evaluate(r Input, approved Set) Result {
	names, values := slices.Clone(p.Unbound), []jsonv.Value{}
	for _, name := range p.Unbound {
		values = append(values, r.Signals.Get(name))
	}
	for _, b := range p.Bound {
		v, doubt := r.Field(b.Field)
		if doubt.Cause != 0 {
			return Result{Code: intent.CodeSignalMismatch, Reason: fmt.Sprintf("signal %s cannot be checked, since %s", b.Name, doubt)}
		}
		if v.Kind == jsonv.Missing {
			return Result{Code: intent.CodeSignalMismatch, Reason: fmt.Sprintf("signal %s is bound to %s, which the request lacks", b.Name, b.Field)}
		}
		if claimed := r.Signals.Get(b.Name); claimed.Kind != jsonv.Missing && !jsonv.Equal(claimed, v) {
			return Result{Code: intent.CodeSignalMismatch, Reason: fmt.Sprintf("signal %s must equal %s, and does not", b.Name, b.Field)}
		}
		names, values = append(names, b.Name), append(values, v)
	}
	for i, a := range p.Approvals {
		names, values = append(names, a.Name), append(values, jsonv.NewBool(approved>>i&1 == 1))
	}
	env := cond.Env{Args: jsonv.NewObject(names, values)}
	for i, rule := range p.Rules {
		switch result := rule.Condition.Eval(&env); {
		case result.Truth == cond.True && rule.Approves:
			return Result{true, rule.ID, rule.Reason, "", i}
		case result.Truth == cond.True:
			return Result{false, rule.ID, rule.Reason, intent.CodeRuleRejected, i}
		case result.Truth == cond.Unknown && !rule.Approves:
			return Result{false, rule.ID, fmt.Sprintf("%s (assumed, since %s)", rule.Reason, result.Doubt), intent.CodeRuleRejected, i}
		}
	}
	return Result{Code: intent.CodeNoRuleMatched, Reason: "no rule of policy " + p.ID + " matched"}
}

// Covered returns what an approval for r would have to name. It is not ok if r has no such
// resource, or no amount where the signal needs one: then nothing can be approved.
func (a Approval) Covered(r Input) (resource string, value jsonv.Value, ok bool) {
	v, _ := r.Field(a.Resource)
	resource = v.Text
	if v.Kind == jsonv.Number {
		resource = v.Normal()
	}
	ok = (v.Kind == jsonv.String || v.Kind == jsonv.Number) && resource != ""
	if a.Value != "" {
		value, _ = r.Field(a.Value)
		ok = ok && value.Kind == jsonv.Number
	}
	return resource, value, ok
}

// Lacking returns the fewest further approvals with which r would be approved, by the
// earliest rule among equals, and that answer. It returns none if there are no such.
func (p *Policy) Lacking(r Input, have Set) (lacking Set, then Result) {
	var possible Set
	for i, a := range p.Approvals {
		if _, _, ok := a.Covered(r); ok {
			possible |= 1 << i &^ have
		}
	}
	for more := possible; more != 0; more = (more - 1) & possible {
		result := p.Evaluate(r, have|more)
		fewer := bits.OnesCount8(uint8(lacking)) - bits.OnesCount8(uint8(more))
		if result.Approved && (lacking == 0 || fewer > 0 || fewer == 0 && result.place <= then.place) {
			lacking, then = more, result
		}
	}
	return lacking, then
}

// Fields lists the parts of a request that the policy reads.
func (p *Policy) Fields() []cond.Path {
	var fields []cond.Path
	for _, b := range p.Bound {
		fields = append(fields, b.Field)
	}
	for _, a := range p.Approvals {
		fields = append(fields, a.Resource)
		if a.Value != "" {
			fields = append(fields, a.Value)
		}
	}
	return fields
}

// Assume returns the approval signals that a list names. It goes on past a name that is none.
func (p *Policy) Assume(names jsonv.Value) (assumed Set, err error) {
	for _, name := range names.Items() {
		if at := slices.IndexFunc(p.Approvals, func(a Approval) bool { return a.Name == name.Text }); at >= 0 && name.Kind == jsonv.String {
			assumed |= 1 << at
		} else if err == nil {
			err = fmt.Errorf("assumeApproved names %q, which is not among the policy's approvalSignals", call.Shown(name.Text))
		}
	}
	return assumed, err
}

// Needs returns who must sign for approval signals. Two of one role take two people.
func (p *Policy) Needs(signals Set) (needs []intent.Requirement) {
	for i, a := range p.Approvals {
		if signals>>i&1 == 0 {
			continue
		}
		if at := slices.IndexFunc(needs, func(r intent.Requirement) bool { return r.Role == a.Approver }); at >= 0 {
			needs[at].Quorum++
		} else {
			needs = append(needs, intent.Requirement{Role: a.Approver, Quorum: 1})
		}
	}
	return needs
}
