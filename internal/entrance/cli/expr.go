package cli

import (
	"errors"
	"fmt"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/expr"
)

type exprCmd struct {
	Expr string `arg:"" help:"An expression, as in a task's rule."`
	Vars string `default:"{}" placeholder:"JSON" help:"An object of its variables."`
}

func (c *exprCmd) Run(a *app) error {
	vars, err := call.ParseJSON([]byte(c.Vars), a.limits().Depth)
	if err == nil && vars.Kind != jsonv.Object {
		err = errors.New("it must be an object")
	}
	if err != nil {
		return fmt.Errorf("--vars: %w", err)
	}
	rule, err := expr.CompileRule(c.Expr, vars.Keys(), pattern.NewSet(a.limits()), a.limits())
	if err != nil {
		return fmt.Errorf("bad expression: %w", err)
	}
	named := map[string]jsonv.Value{}
	for i, name := range vars.Keys() {
		named[name] = vars.Items()[i]
	}
	value, err := rule.Eval(expr.NewValues(named))
	if err != nil {
		a.notef("bridle: the expression failed: %s", call.Label(err.Error()))
		return exitFailed
	}
	a.rawJSON(value.Literal())
	return nil
}
