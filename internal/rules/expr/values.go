package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
)

var intentFields = []string{
	"agent", "args", "context", "cost", "cwd", "destination", "origin", "payload", "reversible", "session", "target", "tool", "user",
}

// vars is one call as CEL values, shared by all the expressions that judge it.
type vars struct {
	args, intent ref.Val
	env          *cond.Env
	// tables are those of the running expression, and forgot says that something it asked of them was not known.
	tables map[string]Table
	forgot bool
	// unseen names a table that lacked an entry which was asked for.
	unseen string
}

// ResolveName implements interpreter.Activation.
func (v *vars) ResolveName(name string) (any, bool) {
	if name == "seen" || name == "now" {
		return v.recall(name), true
	}
	if name != "intent" {
		return v.args, name == "args"
	}
	if v.intent == nil {
		in := v.env.Intent()
		fields := map[ref.Val]ref.Val{
			types.String("args"):       v.args,
			types.String("cost"):       convert(jsonv.Value{Kind: jsonv.Number, Text: string(in.Cost)}, true),
			types.String("reversible"): types.Bool(*in.Reversible),
		}
		for key, text := range map[string]string{
			"agent": in.Agent, "cwd": in.Cwd, "destination": in.Destination, "origin": string(in.Origin),
			"payload": in.Payload, "session": in.Session, "target": in.Target, "tool": strings.ToLower(in.Tool),
		} {
			fields[types.String(key)] = types.String(text)
		}
		if in.User != "" {
			fields[types.String("user")] = types.String(in.User)
		}
		if in.Context != nil {
			fields[types.String("context")] = convert(jsonv.Own(in.Context), true)
		}
		v.intent = types.NewRefValMap(types.DefaultTypeAdapter, fields)
	}
	return v.intent, true
}

// Parent implements interpreter.Activation.
func (*vars) Parent() interpreter.Activation { return nil }

var errAmbiguous = errors.New("a number has more digits than a double keeps, or a key differs from another only in case")

// convert reads a whole number as an integer however it is spelled, and others as doubles.
// If it is strict, what a tool might read differently is an error to read.
func convert(v jsonv.Value, strict bool) ref.Val {
	switch v.Kind {
	case jsonv.Null:
		return types.NullValue
	case jsonv.Bool:
		return types.Bool(v.Text == "true")
	case jsonv.String:
		return types.String(v.Text)
	case jsonv.Number:
		text := v.Normal()
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(i)
		}
		if u, err := strconv.ParseUint(text, 10, 64); err == nil {
			return types.Uint(u)
		}
		f := v.Float()
		if !strict || f != math.Trunc(f) {
			return types.Double(f)
		}
		if kept, _ := export(types.Double(f)); kept.Text == text {
			return types.Double(f)
		}
		return types.WrapErr(errAmbiguous) // A double would drop its fraction, or make it equal to another id.
	case jsonv.Array:
		items := make([]ref.Val, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = convert(item, strict)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	}
	members := make(map[ref.Val]ref.Val, len(v.Keys()))
	for i, key := range v.Keys() {
		members[types.String(key)] = convert(v.Items()[i], strict)
	}
	if !strict {
		return types.NewRefValMap(types.DefaultTypeAdapter, members)
	}
	spellings := make(map[string]int, len(v.Keys()))
	for _, key := range v.Keys() {
		spellings[jsonv.Fold(key)]++
		if parent, _, flattened := strings.Cut(key, "."); flattened {
			spellings[jsonv.Fold(parent)]++
		}
	}
	return &object{types.NewRefValMap(types.DefaultTypeAdapter, members), spellings}
}

// An object is a map in which looking a key up fails if one differing only in case or nesting is there.
type object struct {
	traits.Mapper
	spellings map[string]int
}

// Find implements traits.Mapper.
func (o *object) Find(key ref.Val) (ref.Val, bool) {
	value, found := o.Mapper.Find(key)
	if name, ok := key.(types.String); ok {
		if n := o.spellings[jsonv.Fold(string(name))]; n > 1 || n == 1 && !found {
			return types.WrapErr(errAmbiguous), true
		}
	}
	return value, found
}

// Get implements traits.Indexer.
func (o *object) Get(key ref.Val) ref.Val {
	if value, found := o.Find(key); found {
		return value
	}
	return types.NewErr("no such key")
}

// Contains implements traits.Container.
func (o *object) Contains(key ref.Val) ref.Val {
	value, found := o.Find(key)
	if found && types.IsError(value) {
		return value
	}
	return types.Bool(found)
}
