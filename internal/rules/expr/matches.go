package expr

import (
	"regexp"

	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/pattern"
)

// stepsPerCost is how many steps of a pattern, each over one byte, CEL counts as a unit of cost.
const stepsPerCost = 40

// computedMatch is the overload that costs charges by a pattern's steps, where CEL would go by its length.
const computedMatch = "matches_computed"

// boundMatches compiles a written pattern once, among its file's. One that is computed may come
// from the call, so its cost is weighed before it runs, where CEL would weigh it after.
func boundMatches(patterns *pattern.Set, limits intent.Limits) interpreter.InterpretableDecoratorV2 {
	return func(node interpreter.InterpretableV2) (_ interpreter.InterpretableV2, err error) {
		call, ok := node.(interpreter.InterpretableCall)
		if !ok || call.Function() != overloads.Matches || len(call.Args()) != 2 {
			return node, nil
		}
		var written *regexp.Regexp
		overload := computedMatch
		if constant, ok := call.Args()[1].(interpreter.InterpretableConst); ok {
			if source, ok := constant.Value().(types.String); ok {
				overload = call.OverloadID()
				written, err = patterns.Compile(string(source))
			}
		}
		return interpreter.NewCall(call.ID(), call.Function(), overload, call.Args(), func(args ...ref.Val) ref.Val {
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

// matchCost is at least the pattern's length, since one that is refused may have been read.
func matchCost(text, source string, limits intent.Limits) (uint64, error) {
	size, err := pattern.Size(source, limits)
	// Compiling a step takes as long as running it over some dozens of bytes.
	return max(uint64(size)*uint64(stepsPerCost+len(text))/stepsPerCost, uint64(len(source))), err
}

func matchComputed(text, source string, limits intent.Limits) ref.Val {
	cost, err := matchCost(text, source, limits)
	if err != nil {
		return types.NewErr("the pattern is not valid RE2, or is too long")
	}
	if cost > uint64(limits.ExprCost) {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"}) // Eval returns it.
	}
	matched, err := regexp.MatchString(source, text)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(matched)
}
