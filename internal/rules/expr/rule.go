package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/pattern"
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
func CompileRule(source string, variables []string, patterns *pattern.Set, limits intent.Limits) (*Rule, error) {
	env, parsed, err := read(environment, "its variables", source, limits, (*cel.Env).Parse)
	if err != nil {
		return nil, err
	}
	r := new(Rule)
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.AllMatcher()) {
		if err := r.survey(env, e, variables); err != nil {
			return nil, err
		}
	}
	r.program, err = env.Program(parsed, options(ruleOperators, patterns, limits)...)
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
		name := e.AsCall().FunctionName()
		if !env.HasFunction(name) {
			return fmt.Errorf("unknown function %q", name)
		}
		if !takes(env, e.AsCall()) {
			return fmt.Errorf("%s is not called that way; check its arguments, and whether it goes after a dot", name)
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
