package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/parser"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Clause is a part of a condition that has no && or || at its top. It is for explaining, never for deciding.
type Clause struct {
	*Program
	tree   ast.NavigableExpr
	info   *ast.SourceInfo
	limits intent.Limits
}

// unparsing keeps macros as they were written, so that a part of a tree can be printed.
var unparsing = sync.OnceValues(func() (*cel.Env, error) { return newEnvironment(cel.EnableMacroCallTracking()) })

// Split returns the same condition as cond.All and cond.Any over Clauses, or p itself if it cannot.
func (p *Program) Split(limits intent.Limits) cond.Node {
	_, parsed, err := read(unparsing, "", p.Source, limits, (*cel.Env).Parse)
	if err != nil {
		return p
	}
	limits.ExprLength = math.MaxInt // Printing adds spaces and escapes.
	whole := Clause{p, ast.NavigateAST(parsed.NativeRep()), parsed.NativeRep().SourceInfo(), limits}
	var split func(ast.NavigableExpr) cond.Node
	split = func(e ast.NavigableExpr) cond.Node {
		switch operands := e.Children(); e.AsCall().FunctionName() {
		case operators.LogicalAnd:
			return cond.All{split(operands[0]), split(operands[1])}
		case operators.LogicalOr:
			return cond.Any{split(operands[0]), split(operands[1])}
		}
		part, failed := Compile(whole.text(e), p.tables, pattern.NewSet(limits), limits)
		if failed != nil {
			err = failed
		}
		return Clause{part, e, whole.info, limits}
	}
	if node := split(whole.tree); err == nil {
		return node
	}
	return p
}

func (c Clause) text(e ast.Expr) string {
	text, _ := parser.Unparse(e, c.info, parser.WrapOnColumn(math.MaxInt)) // Without it, nothing compiles.
	return text
}

// Terms words the values that the clause reads, as in `seen.orders["A1"].total is 80.5`.
// concealed says that one of them is not the call's own, since it held a secret.
func (c Clause) Terms(env *cond.Env) (_ []string, concealed bool) {
	c.Eval(env) // It makes the variables.
	t := &terms{Clause: c, vars: env.Vars.(*vars)}
	for _, e := range ast.MatchDescendants(c.tree, ast.KindMatcher(ast.IdentKind)) {
		switch name := strings.TrimPrefix(e.AsIdent(), "."); {
		case isLoopVariable(e):
		case name == "now":
			t.time(e)
		case name == "args", name == "intent", name == "seen":
			t.chain(e, name)
		}
	}
	if slices.Contains(comparisons, c.tree.AsCall().FunctionName()) {
		for _, side := range c.tree.Children() {
			t.computed(side)
		}
	}
	return t.found[:min(len(t.found), maxTerms)], t.concealed
}

const maxTerms = 8

var comparisons = []string{
	operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
}

type terms struct {
	Clause
	vars *vars
	// keys are the expressions whose values have been shown in brackets.
	keys      []string
	found     []string
	concealed bool
}

func (t *terms) add(format string, args ...any) {
	if term := fmt.Sprintf(format, args...); !slices.Contains(t.found, term) {
		t.found = append(t.found, term)
	}
}

// value returns nil for source that does not compile by itself, as when it names a loop's variable.
func (t *terms) value(source string) ref.Val {
	env, checked, err := read(environment, "", source, t.limits, (*cel.Env).Compile)
	if err != nil {
		return nil
	}
	program, err := env.Program(checked, options(replaceOperators, pattern.NewSet(t.limits), t.limits)...)
	if err != nil {
		return nil
	}
	t.vars.forgot = false
	out, _, err := program.Eval(t.vars)
	if err != nil {
		return types.WrapErr(err)
	}
	return out
}

// chain follows a variable through its fields and indexes, as far as they can be read.
func (t *terms) chain(e ast.NavigableExpr, variable string) {
	source, name := variable, variable
	for outer, field := step(e); outer != nil; outer, field = step(e) {
		written, shown := "."+field, "."+field
		if outer.Kind() == ast.CallKind {
			written, shown = t.index(outer.Children()[1])
		}
		if written == "" {
			break
		}
		e, source, name = outer, source+written, name+shown
		if types.IsError(t.value(source)) {
			break
		}
	}
	if _, isTable := t.value(source).(*table); !isTable {
		t.say(name, source)
		return
	}
	// A table is never shown whole: just the entries that were asked for are known.
	switch outer, _ := e.Parent(); {
	case outer == nil, outer.AsCall().FunctionName() == operators.Index:
	case outer.AsCall().FunctionName() != operators.In:
		t.say("the list of keys in "+name, source+".map(key, key)")
	default:
		if written, shown := t.index(outer.Children()[0]); written != "" {
			t.say(name+shown, source+written)
		}
	}
}

// index returns a key in brackets, as it is written and as its value. Both are empty if it has none.
func (t *terms) index(key ast.Expr) (written, shown string) {
	value := t.value(t.text(key))
	if !isScalar(value) {
		return "", ""
	}
	t.keys = append(t.keys, t.text(key))
	t.concealed = t.concealed || call.IsConcealed(fmt.Sprint(value))
	return "[" + t.text(key) + "]", "[" + show(value) + "]"
}

func (t *terms) say(name, source string) {
	switch value := t.value(source); {
	case value == nil, slices.Contains(t.keys, source):
	case !types.IsError(value):
		whole, _ := export(value) // show says if it cannot be.
		t.concealed = t.concealed || call.IsConcealed(string(whole.Literal()))
		t.add("%s is %s", name, show(value))
	case t.vars.forgot:
		t.add("%s is not known", name)
	case strings.Contains(fmt.Sprint(value), "no such key"):
		t.add("%s is missing", name)
	default:
		t.add("%s cannot be read (%v)", name, value)
	}
}

// time gives it in the zone that the clause asks for, as in now.getHours("Europe/Berlin").
func (t *terms) time(e ast.NavigableExpr) {
	now, known := t.value("now").(types.Timestamp)
	if !known {
		t.add("the time is not known")
		return
	}
	if outer, ok := e.Parent(); ok && outer.AsCall().IsMemberFunction() && len(outer.AsCall().Args()) == 1 {
		name, _ := t.value(t.text(outer.AsCall().Args()[0])).(types.String)
		if zone, err := time.LoadLocation(string(name)); err == nil && name != "" {
			t.add("it is %s in %s, on %s", now.In(zone).Format("15:04"), string(name), now.In(zone).Format("Monday 2 January 2006"))
			return
		}
	}
	t.add("now is %s", show(now))
}

// computed gives the value of one side of a comparison, if that is worked out from the variables.
func (t *terms) computed(side ast.NavigableExpr) {
	if side.Kind() != ast.CallKind || side.AsCall().FunctionName() == operators.Index ||
		len(ast.MatchDescendants(side, ast.KindMatcher(ast.IdentKind))) == 0 {
		return
	}
	if value := t.value(t.text(side)); isScalar(value) {
		t.add("%s is %s", t.text(side), show(value))
	}
}

func isScalar(v ref.Val) bool {
	switch v.(type) {
	case types.Bool, types.String, types.Int, types.Uint, types.Double, types.Timestamp, types.Duration:
		return true
	}
	return false
}

func show(v ref.Val) string {
	switch v := v.(type) {
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339)
	case types.Duration:
		return v.String()
	}
	value, err := export(v)
	if err != nil {
		return "a value that cannot be shown"
	}
	return Show(value)
}

// Show words a value for a person: as JSON, cut short if it is long.
func Show(v jsonv.Value) string {
	if v.Kind == jsonv.Missing {
		return "missing"
	}
	return textio.Clip(string(v.Literal()), 160)
}
