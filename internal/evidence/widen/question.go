package widen

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
)

// A question is whether next is anywhere less strict about one tool.
type question struct {
	*problem
	subject
	of *comparison
	// sketches has a rule of each sort among those that the sides leave out.
	sketches []*rule

	args, context *arguments
	cost          *field
	destinations  destinations
	findings      []finding
	shell         shellModel
	// expressions are those that the rules have, and causes the ways in which old alone may doubt a target.
	expressions []*expr.Program
	causes      []cause
	// watched has the globs that the rules have under after.
	watched []glob.Glob
	// rehearsals counts the guesses that have been played.
	rehearsals int

	was, is outcome
	// These are the ways to widen: by the action, by who must approve, and by what is masked, signed or charged.
	lower, weaker, lessCovered sat.Lit
}

func newQuestion(c *comparison, t subject, sketched []*rule) *question {
	q := &question{problem: newProblem(c.work), subject: t, of: c, sketches: oneOfEachSort(sketched)}
	q.args, q.context = newArguments(q.problem, "args"), newArguments(q.problem, "context")
	q.implies(q.flag(plain, string(intent.System)), q.flag(plain, string(intent.UntrustedContent)).Not())
	q.findDestinations()
	q.findFindings()
	q.was, q.is = q.outcome(q.old), q.outcome(q.next)
	q.relateShell()
	q.relateDestinations()
	if c.newAgent != "" {
		q.was.blocked = q.Or(q.was.blocked, q.Or(sat.Const(c.known == ""), q.flag(plain, "new agent")))
	}

	was, is := q.was, q.is
	var unmet, unmasked []sat.Lit
	for _, d := range was.approvals {
		var met []sat.Lit
		for _, other := range is.approvals {
			if other.policy == d.policy && ensures(other.Requirement, d.Requirement) {
				met = append(met, other.when)
			}
		}
		unmet = append(unmet, q.And(d.when, q.Any(met...).Not()))
	}
	for i := range q.findings {
		unmasked = append(unmasked, q.And(was.masks[i], is.masks[i].Not()))
	}
	open := is.blocked.Not()
	q.lower = q.And(open, q.Or(was.blocked, q.And(is.held.Not(), q.Or(was.held, q.And(q.Any(was.masks...), q.Any(is.masks...).Not())))))
	q.weaker = q.All(open, was.held, q.Any(unmet...))
	lessSigned := q.And(was.held, q.Or(sat.Const(q.newlyIgnored() != ""), q.And(was.sameSession, is.sameSession.Not())))
	q.lessCovered = q.And(open, q.Any(q.Any(unmasked...), lessSigned, sat.Const(q.looserHold() != nil)))
	q.prefer(plain, is.held.Not())
	return q
}

// newlyIgnored returns an argument that approvals would no longer cover, if there is one.
func (q *question) newlyIgnored() string {
	ignored := func(s *side) []string { return s.Inspect(&call.Call{Tool: q.name}, nil).Ignored() }
	for _, name := range ignored(q.next) {
		if !slices.Contains(ignored(q.old), name) {
			return name
		}
	}
	return ""
}

func (q *question) answer() (Answer, error) {
	answer := Answer{Widens: No}
	for _, goal := range []sat.Lit{q.lower, q.weaker} {
		_, err := q.search(goal, func() bool {
			if answer.Widens == No {
				answer = Answer{Widens: Unknown, Why: q.obstacle()}
			}
			found, ok := q.confirm()
			if ok {
				answer = found
			}
			return ok
		})
		if err != nil || answer.Widens == Yes {
			return answer, err
		}
	}
	if answer.Widens != No {
		return answer, nil
	}
	// These loosen what follows an approval, or part of a mask, so no decision could show them.
	switch lessCovered, err := q.search(q.lessCovered, func() bool { return true }); {
	case lessCovered && q.newlyIgnored() != "":
		return Answer{Widens: Unknown, Why: "an approval of " + q.name + " would no longer cover its argument " + q.newlyIgnored()}, nil
	case lessCovered && q.looserHold() != nil:
		return Answer{Widens: Unknown, Why: q.whyLooser(q.looserHold())}, nil
	case lessCovered && q.Holds(q.was.sameSession) && !q.Holds(q.is.sameSession):
		return Answer{Widens: Unknown, Why: "an approval of " + q.name + " could be used in another session than the one that asked"}, nil
	case lessCovered:
		return Answer{Widens: Unknown, Why: "a call to " + q.name + " may get the same verdict, and be released with less masked"}, nil
	case q.renamedBudget() != "":
		return Answer{Widens: Unknown, Why: "budget " + q.renamedBudget() + " has a new name, under which it starts empty"}, nil
	default:
		return answer, err
	}
}

// obstacle names what may keep the values that were found from being those of a real call.
func (q *question) obstacle() string {
	var changed, shared []string
	for _, pair := range [][2]*side{{q.old, q.next}, {q.next, q.old}} {
		for _, r := range pair[0].rules {
			opaque := expressionsIn(r.When)
			if r.After != nil {
				opaque = append(opaque, "the earlier calls that rule "+r.Label+" looks for")
			}
			if r.Unless != nil {
				opaque = append(opaque, "the exceptions to rule "+r.Label)
			}
			if r.OnWork() {
				opaque = append(opaque, "what rule "+r.Label+" runs or touches")
			}
			if slices.ContainsFunc(pair[1].rules, func(other *rule) bool { return other.terms == r.terms }) {
				shared = append(shared, opaque...)
			} else {
				changed = append(changed, opaque...)
			}
		}
		for _, b := range pair[0].tool.Bindings {
			shared = append(shared, "action policy "+b.Policy)
		}
	}
	why := "the versions may differ on " + q.name + ", but no call was found that shows it"
	if b := q.looserBudget(); b != nil && changed == nil {
		return q.whyLooser(b)
	}
	if changed == nil {
		changed = shared
	}
	if changed != nil {
		changed = slices.Compact(slices.Sorted(slices.Values(changed)))
		why += "; in the way is " + strings.Join(changed[:min(len(changed), 3)], ", and ")
	}
	return why
}

func expressionsIn(when cond.Node) (parts []string) {
	switch n := when.(type) {
	case cond.Any:
		for _, child := range n {
			parts = append(parts, expressionsIn(child)...)
		}
	case *expr.Program:
		parts = append(parts, "the expression `"+n.Source+"`")
	}
	return parts
}
