package cond

import (
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/expr"
)

// An Expr is a condition in CEL. One that fails is unknown.
type Expr struct{ *expr.Program }

// Eval implements Node.
func (e Expr) Eval(env *Env) Result {
	if env.vars == nil {
		env.vars = expr.NewVars(env.Args, env.Intent)
	}
	if value, ok, tooCostly := e.Run(env.vars); ok {
		return Known(value)
	} else if tooCostly {
		return Doubt{Cause: TooCostly}.Result()
	}
	// CEL's own errors quote values, so the cause is looked for among the arguments it reads.
	for _, name := range e.Reads {
		v, doubt := Path(name).Get(env.Args)
		if doubt.Cause != 0 {
			return doubt.Result()
		}
		if v.Kind == jsonv.Missing {
			return Doubt{Cause: ExprFailed, Argument: name + ", which is missing"}.Result()
		}
	}
	return Doubt{Cause: ExprFailed, Argument: strings.Join(e.Reads, ", ")}.Result()
}
