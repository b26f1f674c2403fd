package widen

import (
	"slices"

	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A problem describes every call at once, as variables, with what each policy makes of it as
// formulas. Each real call has values under which the formulas give its real verdicts, which is
// why finding no values is a proof. The converse need not hold, so what is found is then tried.
type problem struct {
	*sat.Circuit
	work        *int
	flags       map[string]sat.Lit
	fields      []*field
	preferences [ranks][]sat.Lit
}

// A rank says how much an example should have something. The earlier count more.
type rank int

const (
	showable rank = iota
	oneLine
	unambiguous
	wellTyped
	plain
	ranks
)

func newProblem(work *int) *problem {
	return &problem{Circuit: sat.New(work), work: work, flags: map[string]sat.Lit{}}
}

func (p *problem) prefer(r rank, l sat.Lit) { p.preferences[r] = append(p.preferences[r], l) }

// flag returns the variable of that name, which an example would rather have false.
func (p *problem) flag(r rank, name string) sat.Lit {
	if p.flags[name] == sat.False {
		p.flags[name] = p.Var()
		p.prefer(r, p.flags[name].Not())
	}
	return p.flags[name]
}

// raised reports whether a flag is true in the values that were found.
func (p *problem) raised(name string) bool { return p.Holds(p.flags[name]) }

func (p *problem) implies(a, b sat.Lit) { p.Require(a.Not(), b) }

// maxTries bounds how many sets of values are tried for one goal.
const maxTries = 24

// search offers values that meet a goal to try, until that accepts some. It reports whether there were any.
// After a refusal it looks elsewhere, so that no later goal can be proved on this problem.
func (p *problem) search(goal sat.Lit, try func() bool) (possible bool, _ error) {
	for _, f := range p.fields {
		f.settle()
	}
	preferences := slices.Concat(p.preferences[:]...)
	for range maxTries {
		if found, err := p.Solve(goal, preferences); !found {
			return possible, err
		}
		possible = true
		if try() {
			break
		}
		other := slices.DeleteFunc(slices.Clone(preferences), p.Holds)
		for _, f := range p.fields {
			at := f.chosen()
			other = append(other, f.below[at], f.below[at+1].Not())
		}
		p.Require(other...)
	}
	return possible, nil
}

// A truth is a condition's value: yes if it is true, and maybe unless it is false.
type truth struct{ yes, maybe sat.Lit }

var unknown = truth{sat.False, sat.True}

func known(l sat.Lit) truth { return truth{l, l} }

func (t truth) not() truth { return truth{t.maybe.Not(), t.yes.Not()} }

func (p *problem) choose(condition sat.Lit, then, otherwise truth) truth {
	return truth{p.If(condition, then.yes, otherwise.yes), p.If(condition, then.maybe, otherwise.maybe)}
}

func (p *problem) all(truths ...truth) truth {
	yes, maybe := make([]sat.Lit, len(truths)), make([]sat.Lit, len(truths))
	for i, t := range truths {
		yes[i], maybe[i] = t.yes, t.maybe
	}
	return truth{p.All(yes...), p.All(maybe...)}
}

// free returns a truth of that name that may be any of the three.
func (p *problem) free(name string) truth {
	yes := p.flag(plain, name)
	return truth{yes, p.Or(yes, p.flag(wellTyped, "unknown "+name))}
}

// condition follows cond's own evaluation, and asks leaf about what is not a conjunction or disjunction.
func (p *problem) condition(n cond.Node, leaf func(cond.Node) truth) truth {
	var parts []truth
	switch n := n.(type) {
	case nil:
	case cond.All:
		for _, child := range n {
			parts = append(parts, p.condition(child, leaf))
		}
	case cond.Any:
		for _, child := range n {
			parts = append(parts, p.condition(child, leaf).not())
		}
		return p.all(parts...).not()
	default:
		return leaf(n)
	}
	return p.all(parts...)
}
