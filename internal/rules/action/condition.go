package action

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A shape is what an operator's value must be.
type shape uint8

const (
	nothing shape = iota
	anything
	scalar
	number
	count
	text
	list
	pair
)

// An operator compiles to the guard's comparisons.
type operator struct {
	op    cond.Op
	value shape
	// fits names the types in signalsSchema that it makes sense on, or is empty for all.
	fits string
	// fixed is the operand of one that takes no value.
	fixed jsonv.Value
}

var (
	yes, no = jsonv.NewBool(true), jsonv.NewBool(false)
	null    = jsonv.Value{Kind: jsonv.Null, Text: "null"}
)

const numbers, sized = "number integer", "string array"

var operators = map[string]operator{
	"eq": {op: cond.Eq, value: anything}, "neq": {op: cond.Ne, value: anything},

	"gt": {op: cond.Gt, value: number, fits: numbers}, "gte": {op: cond.Gte, value: number, fits: numbers},
	"lt": {op: cond.Lt, value: number, fits: numbers}, "lte": {op: cond.Lte, value: number, fits: numbers},
	"between": {value: pair, fits: numbers},

	"in": {op: cond.In, value: list}, "not_in": {op: cond.NotIn, value: list},
	"contains": {op: cond.Contains, value: scalar, fits: "array"}, "not_contains": {op: cond.NotContains, value: scalar, fits: "array"},
	"contains_all": {op: cond.Contains, value: list, fits: "array"}, "contains_any": {op: cond.Contains, value: list, fits: "array"},

	"starts_with": {op: cond.StartsWith, value: text, fits: "string"}, "ends_with": {op: cond.EndsWith, value: text, fits: "string"},
	"matches": {op: cond.Matches, value: text, fits: "string"},

	"exists": {op: cond.Exists, fixed: yes}, "not_exists": {op: cond.Exists, fixed: no},
	"is_null": {op: cond.Is, fixed: null}, "is_not_null": {op: cond.IsNot, fixed: null},
	"is_true": {op: cond.Is, fixed: yes, fits: "boolean"}, "is_false": {op: cond.Is, fixed: no, fits: "boolean"},

	"length_eq": {op: cond.Eq, value: count, fits: sized},
	"length_gt": {op: cond.Gt, value: count, fits: sized}, "length_gte": {op: cond.Gte, value: count, fits: sized},
	"length_lt": {op: cond.Lt, value: count, fits: sized}, "length_lte": {op: cond.Lte, value: count, fits: sized},
}

func (l *loader) condition(n *doc.Node) cond.Node {
	if !l.Object(n, "a condition", "fact", "operator", "value", "all", "any", "always") {
		return nil
	}
	forms := slices.DeleteFunc([]string{"fact", "all", "any", "always"}, func(key string) bool { return n.Get(key) == nil })
	if len(forms) != 1 || forms[0] != "fact" && (n.Get("operator") != nil || n.Get("value") != nil) {
		l.Fail(n, "a condition has exactly one of fact (with its operator and value), all, any and always; nest them to combine them")
		return nil
	}
	form, body := forms[0], n.Get(forms[0])
	switch form {
	case "fact":
		return l.comparison(n)
	case "always":
		if body.Kind != jsonv.Bool || body.Text != "true" {
			l.Fail(body, "always must be true")
		}
		return cond.All{}
	}
	if l.Is(body, form, jsonv.Array) && len(body.Items) == 0 {
		l.Fail(body, form+" is an empty list; add a condition")
	}
	var children []cond.Node
	for i := 0; i < len(body.Items) && body.Kind == jsonv.Array; i++ {
		children = append(children, l.condition(body.Items[i]))
	}
	if form == "any" {
		return cond.Any(children)
	}
	return cond.All(children)
}

func (l *loader) comparison(n *doc.Node) cond.Node {
	l.Require(n, "operator")
	fact := l.Text(n.Get("fact"), "fact")
	if _, ok := l.declared[fact]; !ok && fact != "" {
		l.declared[fact], l.undeclared = "", append(l.undeclared, n.Get("fact"))
	}
	name := l.OneOf(n.Get("operator"), "operator", slices.Sorted(maps.Keys(operators))...)
	o, known := operators[name]
	if !known || !l.operand(n, name, o.value) {
		return nil
	}
	l.checkFit(n, fact, name, o)
	compare := func(op cond.Op, operand jsonv.Value) *cond.Compare {
		return &cond.Compare{Path: cond.Path(fact), Signal: true, Length: o.value == count, Op: op, Operand: operand}
	}
	if o.value == nothing {
		return compare(o.op, o.fixed)
	}
	value := n.Get("value").Value()
	var each []cond.Node
	for _, item := range value.Items() {
		each = append(each, compare(o.op, item))
	}
	switch name {
	case "between":
		return cond.All{compare(cond.Gte, value.Items()[0]), compare(cond.Lte, value.Items()[1])}
	case "contains_all":
		return cond.All(each)
	case "contains_any":
		return cond.Any(each)
	}
	c := compare(o.op, value)
	if name == "matches" {
		var err error
		c.Pattern, err = l.patterns.Compile(value.Text)
		if err != nil {
			l.Fail(n.Get("value"), err.Error())
		}
	}
	return c
}

// operand reports whether a comparison's value has the shape that its operator takes.
func (l *loader) operand(comparison *doc.Node, name string, want shape) bool {
	n := comparison.Get("value")
	if want == nothing && n != nil {
		l.Fail(n, name+" takes no value; remove it")
	} else if want != nothing && n == nil {
		l.Fail(comparison, name+" needs a value")
	}
	if want == nothing || n == nil {
		return want == nothing && n == nil
	}
	flat := n.Kind == jsonv.Array && !slices.ContainsFunc(n.Items, func(item *doc.Node) bool { return item.Kind >= jsonv.Array })
	var ok bool
	var must string
	switch want {
	case anything:
		ok, must = n.Kind < jsonv.Array || flat, "a scalar, or a list of scalars"
	case scalar:
		ok, must = n.Kind < jsonv.Array, "a scalar; for several, use contains_all or contains_any"
	case number:
		ok, must = n.Kind == jsonv.Number, "a number, with no quotes"
	case count:
		ok, must = n.Kind == jsonv.Number && n.Value().Float() >= 0 && n.Value().Rat().IsInt(), "a whole number of at least 0"
	case text:
		ok, must = n.Kind == jsonv.String, "a string"
	case list:
		ok, must = flat && len(n.Items) > 0, "a list of at least one scalar"
	default:
		ok = flat && len(n.Items) == 2 && n.Items[0].Kind == jsonv.Number && n.Items[1].Kind == jsonv.Number &&
			n.Items[0].Value().Rat().Cmp(n.Items[1].Value().Rat()) <= 0
		must = "[low, high], two numbers in that order"
	}
	if !ok {
		l.Fail(n, fmt.Sprintf("the value of %s must be %s", name, must))
	}
	return ok
}

var schemaKinds = map[string]jsonv.Kind{
	"boolean": jsonv.Bool, "number": jsonv.Number, "integer": jsonv.Number,
	"string": jsonv.String, "array": jsonv.Array, "object": jsonv.Object,
}

// checkFit warns of a comparison that a signal of its declared type could never pass.
func (l *loader) checkFit(n *doc.Node, fact, name string, o operator) {
	declared := l.policy.Schema.Get(fact).Text
	kind, known := schemaKinds[declared]
	fits := o.fits == "" || slices.Contains(strings.Fields(o.fits), declared)
	switch value := n.Get("value"); o.op {
	case cond.Eq, cond.Ne:
		fits = fits && (o.value == count || value.Kind == kind)
	case cond.In, cond.NotIn:
		fits = slices.ContainsFunc(value.Items, func(item *doc.Node) bool { return item.Kind == kind })
	}
	if known && !fits {
		l.Warn(n.Get("operator"), fmt.Sprintf("%s with this value cannot fit %s, which signalsSchema says is of type %s", name, fact, declared))
	}
}
