package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// Roles returns those that people hold, if that is known. It is called only for a policy that names one.
type Roles func() (held []string, known bool)

type linter struct {
	doc.Checker
	policy   *Policy
	roles    Roles
	mentions []mention
	// pairs counts those of rules that have been compared.
	pairs int
}

// maxPairs keeps the time linear in a policy with thousands of rules for one tool. Past it, no rule is reported as beaten.
const maxPairs = 4 << 20

// Lint warns of what cannot do what its author meant. root is the document that p was compiled from.
func (p *Policy) Lint(file string, root *doc.Node, roles Roles) []doc.Problem {
	l := &linter{Checker: doc.Checker{File: file}, policy: p, roles: roles}
	for key := range l.Members(root.Get("tools"), "") {
		l.mention(key, false)
	}
	for key, n := range l.Members(root.Get("remember"), "") {
		l.Part = fmt.Sprintf("remember %q", key.Text)
		l.mention(n.Get("from"), true)
	}
	places := map[intent.Action]int{}
	for i := range p.Rules {
		r := &p.Rules[i]
		l.rule(r, root.Get(string(r.Action)).Items[places[r.Action]])
		places[r.Action]++
	}
	for key, n := range l.Members(root.Get("budgets"), "") {
		l.Part = fmt.Sprintf("budget %q", key.Text)
		l.mention(n.Get("tool"), true)
		l.approver(n.Get("approver"))
	}
	for _, n := range l.List(root.Get("waive"), "") {
		l.mention(n.Get("tool"), false)
	}
	l.misspeltTools()
	slices.SortStableFunc(l.Warnings, func(a, b doc.Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return l.Warnings
}

func (l *linter) rule(r *Rule, n *doc.Node) {
	l.Part = r.Label
	if r.ID != "" {
		l.Part = fmt.Sprintf("%s rule %q", r.Action, r.ID)
	}
	l.mention(n.Get("tool"), r.Action != intent.Allow)
	if after := n.Get("after"); after != nil {
		l.mention(cmp.Or(after.Get("tool"), after), true)
	}
	if unless := n.Get("unless"); unless != nil {
		for _, exception := range append([]*doc.Node{unless}, unless.Items...) {
			l.mention(exception.Get("tool"), false)
		}
	}
	l.approver(n.Get("approver"))
	if r.Action != intent.Allow {
		return
	}
	if by := l.beating(r); by != nil {
		l.Warn(n, fmt.Sprintf("this rule never allows a call, since %s rule %s matches whenever it does and comes first; "+
			"narrow that rule, or remove this one", by.Action, by.Label))
	}
}

func (l *linter) approver(n *doc.Node) {
	if n == nil {
		return
	}
	held, known := l.roles()
	if !known || slices.Contains(held, n.Text) {
		return
	}
	fix := "give it to someone with `bridle keys add NAME --human --role ROLE`"
	if meant := suggest.Near(n.Text, held); meant != "" {
		fix = fmt.Sprintf("did you mean %q?", meant)
	}
	l.Warn(n, fmt.Sprintf("nobody holds the role %q, so nobody could approve; %s", n.Text, fix))
}

// beating returns a rule that holds or blocks whatever an allow rule matches, if each of its tools has one.
func (l *linter) beating(allow *Rule) (by *Rule) {
	p, tools := l.policy, allow.Tools
	if tools == nil {
		tools = []glob.Glob{"*"}
	}
	for _, tool := range tools {
		if l.pairs > maxPairs {
			return nil
		}
		// A glob that matches another's text, stars and all, matches all that the other does.
		rules := p.ruleIndex.Find(string(tool), nil)
		l.pairs += len(rules)
		at := slices.IndexFunc(rules, func(i int) bool { return p.beats(&p.Rules[i], allow, tool) })
		if at < 0 {
			return nil
		}
		by = cmp.Or(by, &p.Rules[rules[at]])
	}
	return by
}

// beats says no in doubt.
func (p *Policy) beats(r, allow *Rule, tool glob.Glob) bool {
	if r.Action != intent.Hold && r.Action != intent.Block || r.Unless != nil {
		return false
	}
	escalates := narrower(allow.EscalatesTo, r.EscalatesTo, same) || tool.Literal() && r.Escalates(string(tool), new(p.Facts(string(tool))))
	after := r.After == nil ||
		allow.After != nil && narrower(allow.After.Tools, r.After.Tools, same) && (allow.After.Succeeded || !r.After.Succeeded)
	touches := r.Touches == nil || !allow.onCommands() && narrower(allow.Touches, r.Touches, paths.Pattern.Covers)
	return escalates && after && touches && implies(allow.When, r.When) && implies(allow.Context, r.Context) &&
		narrower(allow.Origins, r.Origins, same) && narrower(allow.Carrying, r.Carrying, same) &&
		narrower(allow.SendsTo, r.SendsTo, same) && narrower(allow.Runs, r.Runs, findsAll) && narrower(allow.Does, r.Does, same)
}

func same[T comparable](a, b T) bool { return a == b }

// narrower compares two lists of alternatives, of which nil stands for anything.
func narrower[T any](narrow, wide []T, covers func(wide, narrow T) bool) bool {
	return wide == nil || narrow != nil && !slices.ContainsFunc(narrow, func(n T) bool {
		return !slices.ContainsFunc(wide, func(w T) bool { return covers(w, n) })
	})
}

// findsAll reports whether a pattern that grants begins with all the words of one that restricts.
func findsAll(restricts, grants shell.Pattern) bool {
	n := len(restricts.Words)
	return n <= len(grants.Words) &&
		slices.EqualFunc(grants.Words[:n], restricts.Words, func(g, r []string) bool { return narrower(g, r, same) })
}

// implies reports whether b is sure not to be false when a is true. A nil condition is always true.
func implies(a, b cond.Node) bool {
	if alternatives, ok := a.(cond.Any); ok {
		return !slices.ContainsFunc(alternatives, func(n cond.Node) bool { return !implies(n, b) })
	}
	switch b := b.(type) {
	case nil:
		return true
	case cond.All:
		return !slices.ContainsFunc(b, func(n cond.Node) bool { return !implies(a, n) })
	case cond.Any:
		return slices.ContainsFunc(b, func(n cond.Node) bool { return implies(a, n) })
	case *expr.Program:
		other, ok := a.(*expr.Program)
		return ok && other.Source == b.Source
	case *cond.Compare:
		all, _ := a.(cond.All)
		return slices.ContainsFunc(all, func(n cond.Node) bool {
			c, ok := n.(*cond.Compare)
			return ok && c.Path == b.Path && comparisonImplies(c, b)
		})
	}
	return false
}

func comparisonImplies(a, b *cond.Compare) bool {
	passes := func(v jsonv.Value) bool { return b.Test(v).Truth != cond.False }
	above := func(c *cond.Compare) bool { return c.Op == cond.Gt || c.Op == cond.Gte }
	below := func(c *cond.Compare) bool { return c.Op == cond.Lt || c.Op == cond.Lte }
	switch {
	case a.Op == b.Op && jsonv.Equal(a.Operand, b.Operand):
		return true
	case a.Op == cond.In:
		return !slices.ContainsFunc(a.Operand.Items(), func(v jsonv.Value) bool { return !passes(v) })
	case a.Op == cond.Eq, above(a) && above(b), below(a) && below(b), a.Op == cond.StartsWith && b.Op == cond.StartsWith:
		return passes(a.Operand)
	}
	return false
}
