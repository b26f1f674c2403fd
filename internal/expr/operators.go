package expr

import (
	"slices"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// replaceOperators changes two things in CEL. Equality between different types fails,
// where CEL says false and so would let "9000" past a rule against 9000. And arithmetic
// mixes integers with doubles, since JSON does not tell them apart.
func replaceOperators(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok || len(call.Args()) != 2 {
		return node, nil
	}
	// Comparing with a written null is how CEL asks whether something is null.
	if slices.ContainsFunc(call.Args(), isNullLiteral) {
		return node, nil
	}
	var op functions.BinaryOp
	switch call.Function() {
	case operators.Equals:
		op = equal
	case operators.NotEquals:
		op = notEqual
	case operators.In:
		op = member
	case operators.Add:
		op = arithmetic(traits.Adder.Add)
	case operators.Subtract:
		op = arithmetic(traits.Subtractor.Subtract)
	case operators.Multiply:
		op = arithmetic(traits.Multiplier.Multiply)
	case operators.Divide:
		op = arithmetic(traits.Divider.Divide)
	default:
		return node, nil
	}
	binary := func(args ...ref.Val) ref.Val { return op(args[0], args[1]) }
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), binary), nil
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
	if !sameType(a, b) {
		return mismatch()
	}
	return types.Equal(a, b)
}

func notEqual(a, b ref.Val) ref.Val {
	if same, ok := equal(a, b).(types.Bool); ok {
		return !same
	}
	return mismatch()
}

// member fails if a list has elements, and none of the item's type.
func member(item, set ref.Val) ref.Val {
	container, ok := set.(traits.Container)
	if !ok {
		return mismatch()
	}
	found := container.Contains(item)
	list, isList := set.(traits.Lister)
	if !isList || found != types.False || list.Size() == types.IntZero {
		return found
	}
	for it := list.Iterator(); it.HasNext() == types.True; {
		if sameType(item, it.Next()) {
			return found
		}
	}
	return mismatch()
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
