package explain

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
)

type check struct {
	guard.Check
	// unchecked says that it is unknown now, whatever it was then: it needs what is not stored.
	unchecked bool
}

func unchecked(text string) check { return check{guard.Check{Truth: cond.Unknown, Text: text}, true} }

// checks must all be true.
type checks []check

func plain(found []guard.Check) (all checks) {
	for _, c := range found {
		all = append(all, check{Check: c})
	}
	return all
}

func (cs checks) truth() cond.Truth {
	truth := cond.True
	for _, c := range cs {
		truth = min(truth, c.Truth)
	}
	return truth
}

func (cs checks) where(keep func(check) bool) (kept checks) {
	for _, c := range cs {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (cs checks) with(truth cond.Truth) checks {
	return cs.where(func(c check) bool { return c.Truth == truth })
}

func (cs checks) unchecked() bool {
	return slices.ContainsFunc(cs, func(c check) bool { return c.unchecked })
}

func (cs checks) misses() int { return len(cs) - len(cs.with(cond.True)) }

func (cs checks) closeMisses() int { return len(cs.where(func(c check) bool { return c.Close })) }

func (cs checks) String() string {
	const most = 8
	var texts []string
	for _, c := range cs[:min(len(cs), most)] {
		texts = append(texts, c.Text)
	}
	if len(cs) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(cs)-most))
	}
	return strings.Join(slices.Compact(texts), "; ")
}

// conditions words them, given what the decision read of the past.
type conditions struct {
	past   *recall.Stored
	limits intent.Limits
}

// check returns checks whose truth is the condition's. The prefix goes before the names that comparisons read.
func (s conditions) check(n cond.Node, env *cond.Env, prefix string) (found checks) {
	switch n := n.(type) {
	case cond.All:
		for _, part := range n {
			found = append(found, s.check(part, env, prefix)...)
		}
		return found
	case cond.Any:
		return s.checkAny(n, env, prefix)
	case *cond.Compare:
		return checks{compare(n, env, prefix)}
	case *expr.Program:
		if parts := n.Split(s.limits); parts != cond.Node(n) {
			return s.check(parts, env, prefix)
		}
		return checks{s.expression(n, env, func(*cond.Env) ([]string, bool) { return nil, false })}
	case expr.Clause:
		return checks{s.expression(n.Program, env, n.Terms)}
	}
	return checks{unchecked("its condition is a function in Go, which is not run again")}
}

// checkAny gives the first alternative that holds, or else what kept those that came closest from it.
func (s conditions) checkAny(alternatives cond.Any, env *cond.Env, prefix string) checks {
	var failed checks
	best := cond.False
	for _, n := range alternatives {
		found := s.check(n, env, prefix)
		if found.truth() == cond.True {
			return found
		}
		best = max(best, found.truth())
		failed = append(failed, found.with(found.truth())...)
	}
	failed = failed.with(best)
	return checks{{guard.Check{Truth: best, Text: failed.String()}, failed.unchecked()}}
}

const readsSecret = " reads a secret, which is not stored"

var truths = map[cond.Truth]string{cond.True: " is true", cond.False: " is false", cond.Unknown: " could not be evaluated"}

func (s conditions) expression(p *expr.Program, env *cond.Env, terms func(*cond.Env) ([]string, bool)) check {
	s.past.Missed = false
	result, source := p.Eval(env), "`"+textio.OneLine(p.Source)+"`"
	if s.past.Missed && result.Truth == cond.Unknown {
		return unchecked(source + " needs a fact that the decision did not look up, or could not store")
	}
	values, concealed := terms(env)
	text := source + truths[result.Truth]
	switch {
	case concealed:
		return unchecked(source + readsSecret)
	case result.Doubt.Cause == cond.TooCostly:
		text += " within the cost limit"
	}
	if len(values) > 0 {
		text += " (" + strings.Join(values, "; ") + ")"
	}
	return check{Check: guard.Check{Truth: result.Truth, Text: text}}
}

// phrases has, for each operator, the words for when it is false and when it is true.
var phrases = map[cond.Op][2]string{
	cond.Gt:          {"is not above", "is above"},
	cond.Gte:         {"is below", "is at least"},
	cond.Lt:          {"is not below", "is below"},
	cond.Lte:         {"is above", "is at most"},
	cond.In:          {"is not one of", "is one of"},
	cond.NotIn:       {"is one of", "is not one of"},
	cond.StartsWith:  {"does not start with", "starts with"},
	cond.EndsWith:    {"does not end with", "ends with"},
	cond.Matches:     {"does not match", "matches"},
	cond.Contains:    {"does not contain", "contains"},
	cond.NotContains: {"contains", "does not contain"},
}

func compare(c *cond.Compare, env *cond.Env, prefix string) check {
	result, name := c.Eval(env), prefix+string(c.Path)
	value, _ := c.Path.Get(env.Args)
	if c.Signal {
		value = env.Args.Get(string(c.Path))
	}
	// The operand is masked before it is cut short, or a part of a secret in it could show.
	shown, operand := expr.Show(value), textio.Clip(call.Label(string(c.Operand.Literal())), 300)
	if c.Length && result.Truth != cond.Unknown {
		name, shown = "the length of "+name, fmt.Sprint(len(value.Items())+utf8.RuneCountInString(value.Text))
	}
	text := name + " is " + shown
	phrase, ordinary := phrases[c.Op]
	switch {
	case c.Op != cond.Exists && call.IsConcealed(string(value.Literal())):
		return unchecked("the condition on " + name + readsSecret)
	case result.Doubt.Cause == cond.Absent && result.Truth == cond.Unknown:
	case result.Truth == cond.Unknown:
		result.Doubt.Context = prefix == "context."
		text = result.Doubt.String()
		if value.Kind != jsonv.Missing {
			text += " (it is " + shown + ")"
		}
	case ordinary:
		text = fmt.Sprintf("%s %s %s %s", name, shown, phrase[result.Truth/cond.True], operand)
	case c.Op != cond.Exists && shown != operand && (c.Op == cond.Ne || c.Op == cond.IsNot) == (result.Truth == cond.True):
		text += ", not " + operand
	}
	return check{Check: guard.Check{Truth: result.Truth, Text: text}}
}
