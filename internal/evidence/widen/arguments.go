package widen

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
)

// arguments are the fields that either policy reads in one part of a call, each after its parent.
type arguments struct {
	*problem
	// part is "args" or "context".
	part   string
	list   []*argument
	byPath map[cond.Path]*argument
	// alike groups those whose paths differ in case alone.
	alike map[string][]*argument
}

type argument struct {
	*field
	path cond.Path
	// shadowed says that it has a look-alike key, and lost that it cannot be read for that or another cause.
	shadowed, lost sat.Lit
}

func newArguments(p *problem, part string) *arguments {
	return &arguments{problem: p, part: part, byPath: map[cond.Path]*argument{}, alike: map[string][]*argument{}}
}

// get follows cond.Path.Get.
func (args *arguments) get(path cond.Path) *argument {
	if a := args.byPath[path]; a != nil {
		return a
	}
	a := &argument{field: args.field(args.part + "." + string(path)), path: path}
	if lookalike(path) != string(path) || nested(path) {
		a.shadowed = args.flag(unambiguous, "shadowed "+a.name)
	}
	a.lost = a.shadowed
	if dot := strings.LastIndexByte(string(path), '.'); dot >= 0 {
		parent, holders := args.get(path[:dot]), []jsonv.Kind{jsonv.Missing, jsonv.Null, jsonv.Object}
		if cond.Index(string(path[dot+1:])) >= 0 {
			holders = append(holders, jsonv.Array)
			args.prefer(wellTyped, parent.is(jsonv.Array).Not()) // An object does as well, and is easier to fill.
		}
		a.lost = args.Any(a.shadowed, parent.lost, parent.is(holders...).Not())
		args.implies(parent.is(jsonv.Missing, jsonv.Null), a.is(jsonv.Missing))
	}
	folded := jsonv.Fold(string(path))
	for _, other := range args.alike[folded] {
		if !nested(path) {
			a.shadows(other)
			other.shadows(a)
		}
	}
	args.list, args.byPath[path], args.alike[folded] = append(args.list, a), a, append(args.alike[folded], a)
	return a
}

// shadows relates two keys that differ in case alone: each is the other's look-alike, and a third is both's.
func (a *argument) shadows(other *argument) {
	present := a.is(jsonv.Missing).Not()
	a.implies(present, other.lost)
	a.Require(other.lost.Not(), present, a.lost)
}

func nested(path cond.Path) bool { return strings.Contains(string(path), ".") }

// lookalike returns a key that a tool might read in place of a path.
func lookalike(path cond.Path) string {
	text := string(path)
	if upper := strings.ToUpper(text); upper != text {
		return upper
	}
	return strings.ToLower(text)
}

func (a *argument) test(c *cond.Compare) truth { return a.choose(a.lost, unknown, a.compare(c)) }

// example returns arguments like those that were found.
func (args *arguments) example() jsonv.Value {
	v := emptyObject
	for _, a := range args.list {
		if value := a.example(); value.Kind != jsonv.Missing {
			v = put(v, a.path, value)
		}
	}
	for _, a := range args.list {
		if _, doubt := a.path.Get(v); args.Holds(a.shadowed) && doubt.Cause == 0 {
			v = v.With(lookalike(a.path), null)
		}
	}
	return v
}

// put sets a value at a path, unless a scalar or too short a list is in the way.
func put(v jsonv.Value, path cond.Path, value jsonv.Value) jsonv.Value {
	if path == "" {
		return value
	}
	key, rest, _ := strings.Cut(string(path), ".")
	if v.Kind <= jsonv.Null || v.Kind == jsonv.Object {
		return v.With(key, put(v.Get(key), cond.Path(rest), value))
	}
	if i := cond.Index(key); 0 <= i && i < len(v.Items()) {
		items := slices.Clone(v.Items())
		items[i] = put(jsonv.Value{}, cond.Path(rest), value)
		return jsonv.NewArray(items)
	}
	return v
}
