// Package expr compiles and runs CEL: a guard's conditions over `args`, `intent`, `seen` and `now`,
// and tasks' rules.
//
// Where plain CEL would answer false about something that a tool may read differently,
// a guard's conditions fail instead: see operators.go and values.go.
package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Program is a compiled condition, safe for concurrent use.
type Program struct {
	// Reads lists the arguments that it names, dotted.
	Reads []string
	// Sees lists the fields of intent that it may read.
	Sees []string
	// Recalls says that it reads `seen` or `now`.
	Recalls bool
	Source  string
	tables  map[string]Table
	program cel.Program
}

var objectType = cel.MapType(cel.StringType, cel.DynType)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return newEnvironment(
		cel.Variable("args", objectType), cel.Variable("intent",
			objectType), cel.Variable("seen", objectType), cel.Variable("now", cel.TimestampType))
})

func newEnvironment(variables ...cel.EnvOption) (*cel.Env, error) {
	return cel.NewEnv(append(variables,
		ext.Strings(),
		cel.CrossTypeNumericComparisons(true),
		cel.EnableErrorOnBadPresenceTest(true),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.ParserExpressionSizeLimit(-1), // read applies the caller's.
	)...)
}

// Compile checks source, and refuses what could never give a boolean.
func Compile(source string, tables map[string]Table, patterns *pattern.Set, limits intent.Limits) (*Program, error) {
	env, checked, err := read(environment, "args, intent, seen and now", source, limits, (*cel.Env).Compile)
	if err != nil {
		return nil, err
	}
	if kind := checked.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf("it gives a %s, not true or false; compare it with something", checked.OutputType())
	}
	p := &Program{Source: source, tables: tables}
	if err := cmp.Or(p.survey(checked.NativeRep()), p.surveySeen(checked.NativeRep())); err != nil {
		return nil, err
	}
	p.program, err = env.Program(checked, options(replaceOperators, patterns, limits)...)
	return p, err
}

func options(operators interpreter.InterpretableDecoratorV2, patterns *pattern.Set, limits intent.Limits) []cel.ProgramOption {
	return []cel.ProgramOption{cel.CostTracking(costs{limits}), cel.CostLimit(uint64(limits.ExprCost)),
		cel.CustomDecoratorV2(boundMatches(patterns, limits)), cel.CustomDecoratorV2(operators)}
}

// read parses source, with or without checking its types, and explains the earliest fault.
func read(
	environment func() (*cel.Env, error), variables, source string, limits intent.Limits, parse func(*cel.Env, string) (*cel.Ast, *cel.Issues),
) (*cel.Env, *cel.Ast, error) {
	if utf8.RuneCountInString(source) > limits.ExprLength {
		return nil, nil, fmt.Errorf("it is longer than the limit of %d characters", limits.ExprLength)
	}
	env, err := environment()
	if err != nil {
		return nil, nil, err
	}
	tree, issues := parse(env, source)
	if issues.Err() == nil {
		return env, tree, nil
	}
	e := issues.Errors()[0]
	cause := strings.TrimSuffix(e.Message, " (in container '')")
	cause += advice(cause, source, variables)
	return nil, nil, fmt.Errorf("at %d:%d of it: %s", e.Location.Line(), e.Location.Column()+1, cause)
}

// survey fills in Reads and Sees, and checks the fields of intent, which CEL sees as an open map.
func (p *Program) survey(tree *ast.AST) error {
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		switch parent, nested := e.Parent(); {
		case strings.TrimPrefix(e.AsIdent(), ".") != "intent":
		case nested && parent.Kind() == ast.SelectKind:
			p.Sees = append(p.Sees, parent.AsSelect().FieldName())
		default:
			p.Sees = append(p.Sees, intentFields...)
		}
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.SelectKind)) {
		root, name := dotted(e)
		parent, nested := e.Parent()
		switch field := e.AsSelect().FieldName(); {
		case root == "intent" && name == field && !slices.Contains(intentFields, field):
			return fmt.Errorf("intent has no field %q; %s", field, suggest.Fix(field, intentFields))
		case root == "intent" && name == field && e.AsSelect().IsTestOnly() && field != "user" && field != "context":
			return errors.New(`every field of intent but user and context is always set; compare it with "" in place of has()`)
		case root == "intent" && name == "tool" && nested && hasCapitals(parent):
			return errors.New("intent.tool is in lower case, so that a capital cannot slip past a rule; compare it with lower case")
		case root != "args" || e.AsSelect().IsTestOnly() || nested && parent.Kind() == ast.SelectKind:
		case !slices.Contains(p.Reads, name):
			p.Reads = append(p.Reads, name)
		}
	}
	return nil
}

func hasCapitals(e ast.NavigableExpr) bool {
	return slices.ContainsFunc(ast.MatchDescendants(e, ast.ConstantValueMatcher()), func(c ast.NavigableExpr) bool {
		text, ok := c.AsLiteral().(types.String)
		return ok && string(text) != strings.ToLower(string(text)) && !strings.Contains(string(text), `\`)
	})
}

// dotted splits a chain such as args.a.b into its variable and "a.b".
func dotted(e ast.Expr) (root, name string) {
	var fields []string
	for ; e.Kind() == ast.SelectKind; e = e.AsSelect().Operand() {
		fields = append(fields, e.AsSelect().FieldName())
	}
	slices.Reverse(fields)
	return e.AsIdent(), strings.Join(fields, ".")
}

// TooCostly reports whether an evaluation was stopped at the cost limit.
func TooCostly(err error) bool {
	stopped, ok := errors.AsType[interpreter.EvalCancelledError](err)
	return ok && stopped.Cause == interpreter.CostLimitExceeded
}

// Eval implements cond.Node. An expression that fails is unknown.
func (p *Program) Eval(env *cond.Env) cond.Result {
	if env.Vars == nil {
		env.Vars = &vars{args: convert(env.Args, true), env: env}
	}
	v := env.Vars.(*vars)
	v.tables, v.forgot, v.unseen = p.tables, false, ""
	out, _, err := p.program.Eval(env.Vars)
	if value, ok := out.(types.Bool); ok && err == nil {
		return cond.Known(bool(value))
	}
	if TooCostly(err) {
		return cond.Doubt{Cause: cond.TooCostly}.Result()
	}
	if v.forgot {
		return cond.Doubt{Cause: cond.Forgotten}.Result()
	}
	// CEL's own errors quote values, so the cause is looked for among the arguments it reads.
	for _, name := range p.Reads {
		value, doubt := cond.Path(name).Get(env.Args)
		if doubt.Cause != 0 {
			return doubt.Result()
		}
		if value.Kind == jsonv.Missing {
			return cond.Doubt{Cause: cond.ExprFailed, Argument: name + ", which is missing"}.Result()
		}
	}
	if v.unseen != "" {
		return cond.Doubt{Cause: cond.Unseen, Argument: v.unseen}.Result()
	}
	return cond.Doubt{Cause: cond.ExprFailed, Argument: strings.Join(p.Reads, ", ")}.Result()
}
