package widen

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// An outcome is what a version makes of the call. Where it is blocked, the rest means nothing.
type outcome struct {
	blocked, held sat.Lit
	// masks says for each of the question's findings whether it is masked.
	masks     []sat.Lit
	approvals []approval
	// distrusted says that the call's session gave cause.
	distrusted sat.Lit
	// sameSession says that an approval is good in the call's session alone.
	sameSession sat.Lit
}

// An approval is one that the call may need: some people's, or whatever an action policy asks for.
type approval struct {
	intent.Requirement
	policy string
	when   sat.Lit
}

// outcome follows the engine: the guard's decision, the session, budgets, the mode, and action policies.
func (q *question) outcome(s *side) outcome {
	v := q.decide(s, false)
	if s.Provenance != provenance.Off {
		v.distrusted = q.And(q.distrusts(s), v.blocked.Not())
		u := q.decide(s, true)
		v.blocked, v.held = q.If(v.distrusted, u.blocked, v.blocked), q.Or(v.distrusted, v.held)
		v.sameSession = q.If(v.distrusted, u.sameSession, v.sameSession)
		for i := range v.masks {
			v.masks[i] = q.If(v.distrusted, u.masks[i], v.masks[i])
		}
		for i, d := range u.approvals {
			v.approvals[i].when = q.If(v.distrusted, d.when, v.approvals[i].when)
		}
	}
	q.checkBudgets(s, &v)
	if s.Observe {
		v = outcome{masks: make([]sat.Lit, len(v.masks))}
	}
	for _, b := range s.tool.Bindings {
		name := fmt.Sprintf("%q", *b)
		waits := q.flag(plain, "waits for "+name)
		hides := q.And(q.Any(v.masks...), q.flag(plain, fmt.Sprint("masks for ", name, v.masks)))
		v.blocked, v.held = q.Any(v.blocked, q.flag(plain, "rejected by "+name), hides), q.Or(v.held, waits)
		v.approvals = append(v.approvals, approval{policy: name, when: waits})
	}
	return v
}

// matches are the rules' answers, by what they do.
type matches struct {
	block, unresolved, hold, allow []sat.Lit
	masks, sameSession             []sat.Lit
	approvals                      map[intent.Requirement][]sat.Lit
	// needs are the keys of approvals, in the order of the rules.
	needs []intent.Requirement
}

// decide follows guard.Case.Decide, for the call as it came or as one from an untrusted source.
func (q *question) decide(s *side, distrusted bool) (v outcome) {
	m := q.matchRules(s, distrusted)
	hold := q.Any(m.hold...)
	unmatched := q.All(hold.Not(), q.Any(m.allow...).Not(), sat.Const(s.tool.Bindings == nil))
	v.masks, v.sameSession = m.masks, q.Any(m.sameSession...)
	v.blocked = q.Or(q.Any(m.block...), q.And(unmatched, sat.Const(s.Default == intent.Block)))
	v.held = q.Any(hold, q.And(unmatched, sat.Const(s.Default == intent.Hold)), q.Any(m.unresolved...), q.risky(s, distrusted))
	for i, f := range q.findings {
		if f.steers[q.which(s)] {
			v.blocked = q.Or(v.blocked, v.masks[i])
		}
	}
	for _, n := range m.needs {
		if n != (intent.Requirement{Quorum: 1}) { // Every hold needs that.
			v.approvals = append(v.approvals, approval{Requirement: n, when: q.Any(m.approvals[n]...)})
		}
	}
	return v
}

func (q *question) which(s *side) int {
	if s == q.old {
		return 0
	}
	return 1
}

func (q *question) matchRules(s *side, distrusted bool) matches {
	m := matches{masks: make([]sat.Lit, len(q.findings)), approvals: map[intent.Requirement][]sat.Lit{}}
	var partial []grant
	take := func(r *rule, t truth) {
		switch {
		case r.Action == intent.Allow && r.OnWork():
			partial = append(partial, grant{r, t.yes})
		case r.Action == intent.Allow:
			m.allow = append(m.allow, t.yes)
		default:
			q.restrict(s, r, t.maybe, distrusted, &m)
		}
	}
	for _, r := range s.rules {
		t := q.match(s, r, distrusted)
		if distrusted && r.Action != intent.Allow {
			t.maybe = q.Or(t.maybe, q.match(s, r, false).maybe)
		}
		take(r, t)
	}
	for _, r := range q.sketches {
		take(r, known(q.flag(plain, sketchOf(r, distrusted))))
	}
	m.allow = append(m.allow, q.granted(s, partial))
	return m
}

// restrict notes a rule that does not allow, whose other matchers hold when they may.
func (q *question) restrict(s *side, r *rule, may sat.Lit, distrusted bool, m *matches) {
	found, sure := q.finds(s, r)
	if r.Unless != nil { // An exception may lift the rule, or just what was sure in it.
		name := fmt.Sprint(r.terms, distrusted)
		found = q.And(found, q.flag(plain, "unexcepted "+name))
		sure = q.And(sure, q.Or(sat.Const(r.Touches == nil), q.flag(plain, "surely "+name)))
	}
	switch matched := q.And(may, found); r.Action {
	case intent.Block:
		m.block, m.unresolved = append(m.block, q.And(matched, sure)), append(m.unresolved, matched)
	case intent.Hold:
		if m.approvals[need(r)] == nil {
			m.needs = append(m.needs, need(r))
		}
		m.hold, m.approvals[need(r)] = append(m.hold, matched), append(m.approvals[need(r)], matched)
		m.sameSession = append(m.sameSession, q.And(matched, sat.Const(r.SameSession)))
	default:
		for i, f := range q.findings {
			if f.counts[q.which(s)] && f.maskable() && (r.Carrying == nil || f.among(r.Carrying)) {
				m.masks[i] = q.Or(m.masks[i], q.And(matched, f.present))
			}
		}
	}
}

// match leaves runs and touches aside, as guard's does.
func (q *question) match(s *side, r *rule, distrusted bool) truth {
	*q.work -= 20
	origins := []sat.Lit{sat.Const(r.Origins == nil)}
	for _, o := range r.Origins {
		origins = append(origins, q.origin(o, distrusted))
	}
	t := known(q.And(q.Any(origins...), q.Or(sat.Const(r.Carrying == nil), q.carries(s, r.Carrying))))
	if r.SendsTo != nil {
		t = q.all(t, q.sendsTo(s, r.SendsTo, r.Action == intent.Allow))
	}
	if r.Context != nil {
		t = q.all(t, q.test(s, r.Context, q.context, distrusted))
	}
	if r.After != nil {
		t = q.all(t, q.after(r.After, r.Action == intent.Allow))
	}
	return q.all(t, q.test(s, r.When, q.args, distrusted))
}

// test gives a condition whose comparisons are of some fields.
func (q *question) test(s *side, condition cond.Node, fields *arguments, distrusted bool) truth {
	return q.condition(condition, func(n cond.Node) truth {
		switch n := n.(type) {
		case *cond.Compare:
			return fields.get(n.Path).test(n)
		case *expr.Program:
			return q.opaque(s, n, distrusted)
		}
		return q.free(fmt.Sprint("condition ", q.Var())) // Any other kind may have a new value each time.
	})
}

func (q *question) origin(o intent.Origin, distrusted bool) sat.Lit {
	switch {
	case distrusted:
		return sat.Const(o == intent.UntrustedContent)
	case o == intent.User:
		return q.And(q.origin(intent.System, false).Not(), q.origin(intent.UntrustedContent, false).Not())
	}
	return q.flag(plain, string(o))
}

// opaque gives an expression one value in both versions, unless they show it different intents or tables.
func (q *question) opaque(s *side, e *expr.Program, distrusted bool) truth {
	name := []string{"expression", e.Source}
	shown := map[string]string{"origin": fmt.Sprint(distrusted), "reversible": fmt.Sprint(s.tool.Irreversible), "cost": s.tool.Cost.Text}
	for _, field := range e.Sees {
		name = append(name, shown[field])
	}
	if e.Recalls {
		name = append(name, s.signatures(e.Source))
	}
	if !slices.ContainsFunc(q.expressions, func(other *expr.Program) bool { return other.Source == e.Source }) {
		q.expressions = append(q.expressions, e)
	}
	return q.free(fmt.Sprintf("%q", name))
}

func (q *question) irreversible(s *side) sat.Lit {
	return q.Or(sat.Const(s.tool.Irreversible), q.flag(plain, "irreversible"))
}

func (q *question) risky(s *side, distrusted bool) sat.Lit {
	terms := []sat.Term{
		{Lit: q.irreversible(s), Weight: guard.PointsIrreversible},
		{Lit: q.origin(intent.UntrustedContent, distrusted), Weight: guard.PointsUntrusted},
		{Lit: q.sendsTo(s, external, false).maybe, Weight: guard.PointsExternal},
		{Lit: sat.Const(s.tool.Privileged()), Weight: guard.PointsPrivileged},
	}
	for _, h := range guard.Hazards {
		terms = append(terms, sat.Term{Lit: q.carries(s, []string{h.Name}), Weight: h.Points})
	}
	return q.And(sat.Const(s.HoldAbove <= guard.MaxScore), q.AtLeast(s.HoldAbove, terms))
}
