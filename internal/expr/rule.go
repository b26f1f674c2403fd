package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/jsonv"
)

// A Rule is an expression in the dialect of tasks. That is CEL with no static types, in which
// integers mix with doubles and a double prints as in JavaScript. Unlike a guard's condition it
// keeps CEL's equality and its division, so that rules mean what they do in other languages.
type Rule struct {
	// Reads lists the chains of fields that it names, each starting with its variable.
	Reads   [][]string
	program cel.Program
}

var typeNames = []string{"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}

// CompileRule refuses any variable but those given, and any function that does not exist.
func CompileRule(source string, variables []string, limits intent.Limits) (*Rule, error) {
	if utf8.RuneCountInString(source) > limits.ExprLength {
		return nil, fmt.Errorf("it is longer than the limit of %d characters", limits.ExprLength)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, explain(issues.Errors()[0])
	}
	r := new(Rule)
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.AllMatcher()) {
		if err := r.survey(env, e, variables); err != nil {
			return nil, err
		}
	}
	r.program, err = env.Program(parsed, cel.CostTracking(costs{}), cel.CostLimit(uint64(limits.ExprCost)), cel.CustomDecoratorV2(ruleOperators))
	return r, err
}

func (r *Rule) survey(env *cel.Env, e ast.NavigableExpr, variables []string) error {
	switch e.Kind() {
	case ast.IdentKind:
		name := e.AsIdent()
		if boundByLoop(e, name) || slices.Contains(typeNames, name) && !slices.Contains(variables, name) {
			return nil
		}
		if !slices.Contains(variables, name) {
			return fmt.Errorf("unknown variable %q; it can read [%s]", name, strings.Join(variables, ", "))
		}
		r.Reads = append(r.Reads, chainFrom(e))
	case ast.StructKind:
		return errors.New("there are no message types; write a map, as in {'a': 1}")
	case ast.CallKind:
		name, args := e.AsCall().FunctionName(), e.AsCall().Args()
		if !env.HasFunction(name) {
			return fmt.Errorf("unknown function %q", name)
		}
		if !takes(env, e.AsCall()) {
			return fmt.Errorf("%s is not called that way; check its arguments, and whether it goes after a dot", name)
		}
		if name == overloads.Matches && len(args) > 0 && args[len(args)-1].Kind() == ast.LiteralKind {
			_, err := regexp.Compile(fmt.Sprint(args[len(args)-1].AsLiteral()))
			return err
		}
	}
	return nil
}

// chainFrom returns a variable and the fields that are read from it, as a.b or a['b'].
func chainFrom(e ast.NavigableExpr) []string {
	chain := []string{e.AsIdent()}
	for parent, ok := e.Parent(); ok; parent, ok = parent.Parent() {
		if parent.Kind() == ast.SelectKind {
			chain = append(chain, parent.AsSelect().FieldName())
			continue
		}
		if parent.AsCall().FunctionName() != operators.Index {
			break
		}
		key, constant := parent.AsCall().Args()[1].AsLiteral().(types.String)
		if !constant {
			break
		}
		chain = append(chain, string(key))
	}
	return chain
}

// takes reports whether a function has an overload with the call's style and number of arguments.
func takes(env *cel.Env, call ast.CallExpr) bool {
	count := len(call.Args())
	if call.IsMemberFunction() {
		count++
	}
	return slices.ContainsFunc(env.Functions()[call.FunctionName()].OverloadDecls(), func(o *decls.OverloadDecl) bool {
		return o.IsMemberFunction() == call.IsMemberFunction() && len(o.ArgTypes()) == count
	})
}

func boundByLoop(e ast.NavigableExpr, name string) bool {
	for child := e; ; {
		parent, ok := child.Parent()
		if !ok {
			return false
		}
		if loop := parent.AsComprehension(); parent.Kind() == ast.ComprehensionKind && child.ID() != loop.IterRange().ID() &&
			(name == loop.IterVar() || name == loop.AccuVar()) {
			return true
		}
		child = parent
	}
}

func ruleOperators(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok {
		return node, nil
	}
	replace := func(op func(...ref.Val) ref.Val) (interpreter.InterpretableV2, error) {
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), op), nil
	}
	switch name := call.Function(); {
	case name == operators.Add || name == operators.Subtract || name == operators.Multiply:
		return replaceOperators(node)
	case name == operators.Divide:
		return replace(func(args ...ref.Val) ref.Val { return arithmetic(traits.Divider.Divide)(args[0], args[1]) })
	case name == overloads.TypeConvertString && len(call.Args()) == 1:
		return replace(func(args ...ref.Val) ref.Val {
			if v, err := export(args[0]); err == nil && v.Kind == jsonv.Number {
				return types.String(v.Text)
			}
			return args[0].ConvertToType(types.StringType)
		})
	}
	return node, nil
}

// Values are variables, converted once for all the rules that read them.
type Values struct{ values map[string]ref.Val }

// NewValues reads a whole number as an integer, however it is spelled.
func NewValues(variables map[string]jsonv.Value) Values {
	v := Values{make(map[string]ref.Val, len(variables))}
	for name, value := range variables {
		v.values[name] = convert(value, false)
	}
	return v
}

// ResolveName implements interpreter.Activation.
func (v Values) ResolveName(name string) (any, bool) {
	value, ok := v.values[name]
	return value, ok
}

// Parent implements interpreter.Activation.
func (Values) Parent() interpreter.Activation { return nil }

// Eval returns the rule's value. An error may quote the variables, so keep it out of traces.
func (r *Rule) Eval(v Values) (jsonv.Value, error) {
	out, _, err := r.program.Eval(v)
	if err != nil {
		return jsonv.Value{}, err
	}
	return export(out)
}

func export(v ref.Val) (_ jsonv.Value, err error) {
	switch v := v.(type) {
	case types.Null:
		return jsonv.Value{Kind: jsonv.Null, Text: "null"}, nil
	case types.Bool:
		return jsonv.NewBool(bool(v)), nil
	case types.String:
		return jsonv.NewString(string(v)), nil
	case types.Int, types.Uint:
		return jsonv.Value{Kind: jsonv.Number, Text: fmt.Sprint(v.Value())}, nil
	case types.Double:
		if f := float64(v); !math.IsInf(f, 0) && !math.IsNaN(f) {
			return jsonv.Value{Kind: jsonv.Number, Text: jsonv.Value{Text: strconv.FormatFloat(f, 'e', -1, 64)}.Normal()}, nil
		}
	case traits.Lister:
		items := make([]jsonv.Value, v.Size().(types.Int))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = export(v.Get(types.Int(i)))
		}
		return jsonv.NewArray(items), err
	case traits.Mapper:
		members := map[string]jsonv.Value{}
		for it := v.Iterator(); it.HasNext() == types.True && err == nil; {
			key := it.Next()
			members[fmt.Sprint(key.Value())], err = export(v.Get(key))
		}
		keys, items := slices.Sorted(maps.Keys(members)), make([]jsonv.Value, 0, len(members))
		for _, key := range keys {
			items = append(items, members[key])
		}
		return jsonv.NewObject(keys, items), err
	}
	return jsonv.Value{}, errors.New("the value is not one that JSON can hold")
}
