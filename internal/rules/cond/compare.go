package cond

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// An Op is an operator.
type Op string

// The operators.
const (
	Eq         Op = "eq"
	Ne         Op = "ne"
	Gt         Op = "gt"
	Gte        Op = "gte"
	Lt         Op = "lt"
	Lte        Op = "lte"
	In         Op = "in"
	NotIn      Op = "notIn"
	StartsWith Op = "startsWith"
	Matches    Op = "matches"
	Exists     Op = "exists"
	EndsWith   Op = "endsWith"
	// Contains and NotContains look for a scalar in a list.
	Contains    Op = "contains"
	NotContains Op = "notContains"
	// Is and IsNot compare with true, false or null. They are false, not unknown, for what is missing.
	Is    Op = "is"
	IsNot Op = "isNot"
)

// A Compare tests one argument against an operand of the shape that Op needs.
type Compare struct {
	Path Path
	// Signal makes Path one exact key: signals go to no tool that could misread them.
	Signal bool
	// Length compares the count of a list's elements, or of a string's code points.
	Length  bool
	Op      Op
	Operand jsonv.Value
	// Pattern is the compiled operand of Matches.
	Pattern *regexp.Regexp
}

// Eval implements Node.
func (c *Compare) Eval(env *Env) Result {
	var v jsonv.Value
	var doubt Doubt
	if c.Signal {
		v = env.Args.Get(string(c.Path))
	} else {
		v, doubt = c.Path.Get(env.Args)
	}
	if doubt.Cause != 0 {
		return doubt.Result()
	}
	r := c.Test(v)
	if r.Truth == Unknown {
		r.Doubt.Argument, r.Doubt.Signal = string(c.Path), c.Signal
	}
	return r
}

// Test compares a value that has been found.
func (c *Compare) Test(v jsonv.Value) Result {
	switch present := v.Kind != jsonv.Missing; {
	case c.Op == Exists:
		return Known(present == (c.Operand.Text == "true"))
	case c.Op == Is || c.Op == IsNot:
		return Known(present && (v == c.Operand) == (c.Op == Is))
	case !present:
		return Doubt{Cause: Absent}.Result()
	case c.Length && v.Kind != jsonv.String && v.Kind != jsonv.Array:
		return wrongType(v, jsonv.Array)
	case c.Length:
		v = jsonv.Value{Kind: jsonv.Number, Text: strconv.Itoa(len(v.Items()) + utf8.RuneCountInString(v.Text))}
	}
	switch c.Op {
	case Eq:
		return equal(v, c.Operand)
	case Ne:
		return not(equal(v, c.Operand))
	case In:
		return member(v, c.Operand.Items())
	case NotIn:
		return not(member(v, c.Operand.Items()))
	case Contains:
		return contains(v, c.Operand)
	case NotContains:
		return not(contains(v, c.Operand))
	}
	switch {
	case v.Kind != c.Operand.Kind:
		return wrongType(v, c.Operand.Kind)
	case c.Op == StartsWith:
		return Known(strings.HasPrefix(v.Text, c.Operand.Text))
	case c.Op == EndsWith:
		return Known(strings.HasSuffix(v.Text, c.Operand.Text))
	case c.Op == Matches:
		return Known(c.Pattern.MatchString(v.Text))
	}
	return order(v, c.Op, c.Operand)
}

// order compares numbers. It doubts a blurred one whatever the operand, so that rules which mean the same treat it alike.
func order(v jsonv.Value, op Op, operand jsonv.Value) Result {
	switch sign, sure := jsonv.Compare(v, operand); {
	case !sure || v.Blurred():
		return Doubt{Cause: Imprecise}.Result()
	case sign < 0:
		return Known(op == Lt || op == Lte)
	case sign > 0:
		return Known(op == Gt || op == Gte)
	}
	return Known(op == Eq || op == Lte || op == Gte)
}

func not(r Result) Result { return Result{True - r.Truth, r.Doubt} }

func wrongType(v jsonv.Value, want jsonv.Kind) Result { return Mistyped("", v.Kind, want).Result() }

// equal compares v with a scalar or a list of scalars.
func equal(v, operand jsonv.Value) Result {
	switch {
	case v.Kind != operand.Kind:
		return wrongType(v, operand.Kind)
	case v.Kind == jsonv.Number:
		return order(v, Eq, operand)
	case v.Kind == jsonv.Array:
		r := Known(len(v.Items()) == len(operand.Items()))
		for i := 0; i < len(v.Items()) && r.Truth != False; i++ {
			r = r.And(equal(v.Items()[i], operand.Items()[i]))
		}
		return r
	}
	return Known(v.Text == operand.Text)
}

// member is unknown if no element of the set, which is not empty, has v's type.
func member(v jsonv.Value, set []jsonv.Value) Result {
	r, comparable := Known(false), false
	for i := 0; i < len(set) && r.Truth != True; i++ {
		if set[i].Kind == v.Kind {
			r, comparable = r.Or(equal(v, set[i])), true
		}
	}
	if !comparable {
		return wrongType(v, set[0].Kind)
	}
	return r
}

func contains(list, item jsonv.Value) Result {
	if list.Kind != jsonv.Array {
		return wrongType(list, jsonv.Array)
	}
	r := Known(false)
	for _, element := range list.Items() {
		if element.Kind == item.Kind {
			r = r.Or(equal(element, item))
		}
	}
	return r
}
