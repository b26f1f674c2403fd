package expr

import (
	"regexp"
	"slices"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/pattern"
)

// replaceOperators changes two things in CEL. Equality between different types fails,
// where CEL says false and so would let "9000" past a rule against 9000. And arithmetic
// mixes integers with doubles, and divides without rounding, since JSON does not tell them apart.
func replaceOperators(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok || len(call.Args()) != 2 || replacements[call.Function()] == nil {
		return node, nil
	}
	// Comparing with a written null is how CEL asks whether something is null.
	if slices.ContainsFunc(call.Args(), isNullLiteral) {
		return node, nil
	}
	op := replacements[call.Function()]
	binary := func(args ...ref.Val) ref.Val { return op(args[0], args[1]) }
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), binary), nil
}

var replacements = map[string]functions.BinaryOp{
	operators.Equals: equal, operators.NotEquals: notEqual, operators.In: member,
	operators.Add: arithmetic(traits.Adder.Add), operators.Subtract: arithmetic(traits.Subtractor.Subtract),
	operators.Multiply: arithmetic(traits.Multiplier.Multiply), operators.Divide: arithmetic(divide),
}

func isNullLiteral(node interpreter.InterpretableV2) bool {
	constant, ok := node.(interpreter.InterpretableConst)
	return ok && constant.Value() == types.NullValue
}

func mismatch() ref.Val { return types.NewErr("the operands have different types") }

func isNumber(v ref.Val) bool {
	return v.Type() == types.IntType || v.Type() == types.UintType || v.Type() == types.DoubleType
}

func sameType(a, b ref.Val) bool {
	return isNumber(a) && isNumber(b) || a.Type().TypeName() == b.Type().TypeName()
}

func equal(a, b ref.Val) ref.Val {
	if !sameType(a, b) || types.IsError(a) {
		return mismatch()
	}
	left, isContainer := a.(traits.Iterable)
	if !isContainer || a.(traits.Sizer).Size() != b.(traits.Sizer).Size() {
		return types.Equal(a, b)
	}
	result := ref.Val(types.True)
	for it, i := left.Iterator(), 0; it.HasNext() == types.True && result != types.False; i++ {
		key := it.Next()
		if a.Type() == types.ListType {
			key = types.Int(i)
		} else if b.(traits.Container).Contains(key) == types.False {
			return types.False
		}
		if same := equal(a.(traits.Indexer).Get(key), b.(traits.Indexer).Get(key)); same != types.True {
			result = same
		}
	}
	return result
}

func notEqual(a, b ref.Val) ref.Val {
	if same, ok := equal(a, b).(types.Bool); ok {
		return !same
	}
	return mismatch()
}

// member fails if a list has elements, or a map keys, and none of the item's type.
func member(item, set ref.Val) ref.Val {
	if o, ok := set.(*object); ok && item.Type() == types.StringType {
		return o.Contains(item)
	}
	if t, ok := set.(*table); ok {
		return t.Contains(item)
	}
	elements, ok := set.(traits.Iterable)
	if !ok {
		return mismatch()
	}
	result, typed := ref.Val(types.False), set.(traits.Sizer).Size() == types.IntZero
	for it := elements.Iterator(); it.HasNext() == types.True && result != types.True; {
		if element := it.Next(); sameType(item, element) || types.IsError(element) {
			if same := equal(item, element); same != types.False {
				result = same
			}
			typed = true
		}
	}
	if !typed {
		return mismatch()
	}
	return result
}

func divide(a traits.Divider, b ref.Val) ref.Val {
	if whole, ok := a.(traits.Modder); ok {
		if rest := whole.Modulo(b); !types.IsError(rest) && rest.Equal(types.IntZero) != types.True {
			return a.(ref.Val).ConvertToType(types.DoubleType).(traits.Divider).Divide(b.ConvertToType(types.DoubleType))
		}
	}
	return a.Divide(b)
}

// costs charges the replaced operators by the size of their operands. CEL would charge 1
// where it does not know their types, and a loop around one would then have no bound.
type costs struct{ limits intent.Limits }

// CallCost implements interpreter.ActualCostEstimator.
func (c costs) CallCost(function, overload string, args []ref.Val, _ ref.Val) *uint64 {
	switch function {
	case operators.In:
		if _, indexed := args[1].(traits.Mapper); !indexed {
			return new(1 + weight(args[1])/10)
		}
	case operators.Equals, operators.NotEquals:
		return new(1 + (weight(args[0])+weight(args[1]))/10)
	}
	if overload == computedMatch {
		text, _ := args[0].(types.String)
		source, _ := args[1].(types.String)
		cost, _ := matchCost(string(text), string(source), c.limits) // The call has failed with this error.
		return &cost
	}
	if overload != "" {
		return nil
	}
	cost := uint64(1)
	for _, arg := range args {
		if text, ok := arg.(types.String); ok {
			cost += uint64(len(text) / 64)
		}
	}
	return &cost
}

func weight(v ref.Val) uint64 {
	total := uint64(1)
	if text, ok := v.(types.String); ok {
		total += uint64(len(text) / 16)
	}
	if container, ok := v.(traits.Iterable); ok {
		for it := container.Iterator(); it.HasNext() == types.True; {
			next := it.Next()
			if m, ok := v.(traits.Mapper); ok {
				next, _ = m.Find(next)
			}
			total += weight(next)
		}
	}
	return total
}

func arithmetic[Trait comparable](apply func(Trait, ref.Val) ref.Val) functions.BinaryOp {
	return func(a, b ref.Val) ref.Val {
		if isNumber(a) && isNumber(b) && a.Type() != b.Type() {
			a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
		}
		if left, ok := a.(Trait); ok {
			return apply(left, b)
		}
		return mismatch()
	}
}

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
