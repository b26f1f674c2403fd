package cond

import (
	"regexp"
	"strings"

	"github.com/bridle/bridle/internal/jsonv"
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
)

// A Compare tests one argument against an operand of the shape that Op needs.
type Compare struct {
	Path    Path
	Op      Op
	Operand jsonv.Value
	// Pattern is the compiled operand of Matches.
	Pattern *regexp.Regexp
}

// Eval implements Node.
func (c *Compare) Eval(env *Env) Result {
	v, doubt := c.Path.Get(env.Args)
	switch {
	case doubt.Cause != 0:
		return doubt.Result()
	case c.Op == Exists:
		return Known((v.Kind != jsonv.Missing) == (c.Operand.Text == "true"))
	case v.Kind == jsonv.Missing:
		return Doubt{Cause: Absent, Argument: string(c.Path)}.Result()
	}
	r := c.test(v)
	if r.Truth == Unknown {
		r.Doubt.Argument = string(c.Path)
	}
	return r
}

func (c *Compare) test(v jsonv.Value) Result {
	switch c.Op {
	case Eq:
		return equal(v, c.Operand)
	case Ne:
		return not(equal(v, c.Operand))
	case In:
		return member(v, c.Operand.Items())
	case NotIn:
		return not(member(v, c.Operand.Items()))
	}
	switch {
	case v.Kind != c.Operand.Kind:
		return wrongType(v, c.Operand)
	case c.Op == StartsWith:
		return Known(strings.HasPrefix(v.Text, c.Operand.Text))
	case c.Op == Matches:
		return Known(c.Pattern.MatchString(v.Text))
	}
	switch order, sure := jsonv.Compare(v, c.Operand); {
	case !sure:
		return Doubt{Cause: Imprecise}.Result()
	case order < 0:
		return Known(c.Op == Lt || c.Op == Lte)
	case order > 0:
		return Known(c.Op == Gt || c.Op == Gte)
	}
	return Known(c.Op == Lte || c.Op == Gte)
}

func not(r Result) Result { return Result{True - r.Truth, r.Doubt} }

func wrongType(v, operand jsonv.Value) Result {
	return Doubt{Cause: WrongType, Got: v.Kind, Want: operand.Kind}.Result()
}

// equal compares v with a scalar or a list of scalars.
func equal(v, operand jsonv.Value) Result {
	switch {
	case v.Kind != operand.Kind:
		return wrongType(v, operand)
	case v.Kind == jsonv.Number:
		order, sure := jsonv.Compare(v, operand)
		if !sure {
			return Doubt{Cause: Imprecise}.Result()
		}
		return Known(order == 0)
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
		return wrongType(v, set[0])
	}
	return r
}
