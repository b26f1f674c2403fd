package expr

import (
	"regexp"

	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/pattern"
)

// stepsPerCost is how many steps of a pattern, each over one byte, CEL counts as a unit of cost.
const stepsPerCost = 40

// boundMatches compiles a written pattern once, among its file's. One that is computed may come
// from the call, so its cost is weighed before it runs, where CEL would weigh it after.
func boundMatches(patterns *pattern.Set, limits intent.Limits) interpreter.InterpretableDecoratorV2 {
	return func(node interpreter.InterpretableV2) (_ interpreter.InterpretableV2, err error) {
		call, ok := node.(interpreter.InterpretableCall)
		if !ok || call.Function() != overloads.Matches || len(call.Args()) != 2 {
			return node, nil
		}
		var written *regexp.Regexp
		if constant, ok := call.Args()[1].(interpreter.InterpretableConst); ok {
			if source, ok := constant.Value().(types.String); ok {
				written, err = patterns.Compile(string(source))
			}
		}
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			text, isText := args[0].(types.String)
			source, isPattern := args[1].(types.String)
			switch {
			case !isText || !isPattern:
				return mismatch()
			case written != nil:
				return types.Bool(written.MatchString(string(text)))
			}
			return matchComputed(string(text), string(source), limits)
		}), err
	}
}

func matchComputed(text, source string, limits intent.Limits) ref.Val {
	size, err := pattern.Size(source, limits)
	if err != nil {
		return types.NewErr("the pattern is not valid RE2, or is too long")
	}
	// Compiling a step takes as long as running it over some dozens of bytes.
	if int64(size)*int64(stepsPerCost+len(text))/stepsPerCost > int64(limits.ExprCost) {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"}) // Eval returns it.
	}
	matched, err := regexp.MatchString(source, text)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(matched)
}
