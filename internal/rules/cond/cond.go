// Package cond is the condition engine: a tree that evaluates to true, false or unknown.
// Comparisons are open to inspection; expressions and Go functions are opaque leaves.
package cond

import (
	"fmt"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Truth is one of three values, ordered so that "and" is the least and "or" the greatest.
type Truth uint8

// The truths.
const (
	False Truth = iota
	Unknown
	True
)

// A Result is a truth and, if that is Unknown, the cause.
type Result struct {
	Truth Truth
	Doubt Doubt
}

// Known returns True or False.
func Known(b bool) Result {
	if b {
		return Result{Truth: True}
	}
	return Result{}
}

// And keeps the earlier doubt if both are unknown.
func (r Result) And(s Result) Result {
	if s.Truth < r.Truth {
		return s
	}
	return r
}

// Or keeps the earlier doubt if both are unknown.
func (r Result) Or(s Result) Result {
	if s.Truth > r.Truth {
		return s
	}
	return r
}

// A Cause is why something is unknown.
type Cause uint8

// The causes. The zero Cause is no doubt.
const (
	Absent Cause = iota + 1
	WrongType
	Lookalike
	WrongParent
	Imprecise
	Ambiguous
	ExprFailed
	FuncFailed
	Unparsable
	Oversized
	Hidden
	Unresolved
	TooCostly
	Forgotten
	Unseen
	Unanswered
)

// A Doubt says why something is unknown. It names an argument as the policy spells it,
// and never holds anything from the call.
type Doubt struct {
	Argument string
	Cause    Cause
	// Signal says that Argument is a signal of an action policy, and Context that it is in the call's context.
	Signal, Context bool
	got, want       jsonv.Kind
}

// Mistyped is the doubt about an argument of one kind where another is wanted.
func Mistyped(argument string, got, want jsonv.Kind) Doubt {
	return Doubt{Argument: argument, Cause: WrongType, got: got, want: want}
}

// Result returns Unknown for this cause.
func (d Doubt) Result() Result { return Result{Unknown, d} }

func (d Doubt) String() string {
	what := "argument " + d.Argument
	if d.Signal {
		what = "signal " + d.Argument
	} else if d.Context {
		what = "context." + d.Argument
	}
	switch d.Cause {
	case Absent:
		return fmt.Sprintf("%s is missing", what)
	case WrongType:
		return fmt.Sprintf("%s is %s, not %s", what, d.got, d.want)
	case Lookalike:
		return fmt.Sprintf("%s has a key that differs from it only in case or nesting", what)
	case WrongParent:
		return fmt.Sprintf("%s lies inside %s, not an object", what, d.got)
	case Imprecise:
		return fmt.Sprintf("%s has more digits than a float keeps", what)
	case Ambiguous:
		return fmt.Sprintf("the destination in %s can be read in more than one way", d.Argument)
	case Unparsable:
		return fmt.Sprintf("%s is not a shell line that can be read in one way; write it more plainly", what)
	case Oversized:
		return fmt.Sprintf("%s is past the limits on a shell line; split it up", what)
	case Hidden:
		return fmt.Sprintf("only running %s would show what it runs; spell out its programs and words", what)
	case Unresolved:
		return fmt.Sprintf("%s has a path that cannot be resolved beforehand; spell it out", what)
	case TooCostly:
		return "the expression passed the cost limit; send less, or raise --max-expr-cost"
	case Forgotten:
		return "not all that happened before in this session is known; start a new one"
	case Unseen:
		return fmt.Sprintf("this session has seen no such entry for table %s; look it up first", d.Argument)
	case Unanswered:
		return fmt.Sprintf("detector %s gave no answer", d.Argument)
	case FuncFailed:
		return "the rule's function failed"
	}
	if d.Argument == "" {
		return "the expression could not be evaluated"
	}
	return fmt.Sprintf("the expression could not be evaluated on %s", d.Argument)
}

// An Env is the call that conditions look at. It is not safe for concurrent use.
type Env struct {
	Args jsonv.Value
	// Intent returns a fresh copy of the call, for opaque leaves.
	Intent func() intent.Intent
	// Past is nil if nothing is known of the session or the time.
	Past Past
	// Vars is the call as expressions read it. The earliest one that runs sets it.
	Vars interface{ ResolveName(string) (any, bool) }
}

// A Node is a condition.
type Node interface {
	Eval(*Env) Result
}

// All is true if every child is, and false if any is.
type All []Node

// Eval implements Node.
func (all All) Eval(env *Env) Result {
	r := Known(true)
	for i := 0; i < len(all) && r.Truth != False; i++ {
		r = r.And(all[i].Eval(env))
	}
	return r
}

// Any is true if any child is, and false if every one is.
type Any []Node

// Eval implements Node.
func (some Any) Eval(env *Env) Result {
	r := Known(false)
	for i := 0; i < len(some) && r.Truth != True; i++ {
		r = r.Or(some[i].Eval(env))
	}
	return r
}

// A Func is a condition in Go. An error or a panic makes it unknown.
type Func func(intent.Intent) (bool, error)

// Eval implements Node.
func (f Func) Eval(env *Env) (r Result) {
	r = Doubt{Cause: FuncFailed}.Result()
	defer func() { _ = recover() }() // Neither is shown, since either may quote the call.
	if ok, err := f(env.Intent()); err == nil {
		r = Known(ok)
	}
	return r
}
