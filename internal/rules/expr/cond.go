package expr

import (
	"strings"

	"cel.dev/cel-go/common/types"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
)

// Eval implements cond.Node. An expression that fails is unknown.
func (p *Program) Eval(env *cond.Env) cond.Result {
	if env.Vars == nil {
		env.Vars = &vars{args: convert(env.Args, true), source: env.Intent}
	}
	out, _, err := p.program.Eval(env.Vars)
	if value, ok := out.(types.Bool); ok && err == nil {
		return cond.Known(bool(value))
	}
	if TooCostly(err) {
		return cond.Doubt{Cause: cond.TooCostly}.Result()
	}
	// CEL's own errors quote values, so the cause is looked for among the arguments it reads.
	for _, name := range p.Reads {
		v, doubt := cond.Path(name).Get(env.Args)
		if doubt.Cause != 0 {
			return doubt.Result()
		}
		if v.Kind == jsonv.Missing {
			return cond.Doubt{Cause: cond.ExprFailed, Argument: name + ", which is missing"}.Result()
		}
	}
	return cond.Doubt{Cause: cond.ExprFailed, Argument: strings.Join(p.Reads, ", ")}.Result()
}
