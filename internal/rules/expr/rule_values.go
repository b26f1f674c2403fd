package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/internal/base/jsonv"
)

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
	case *types.Err: // A member that is ambiguous makes the whole so.
		return jsonv.Value{}, v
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
