package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

func (r *reader) list(stmts []*syntax.Stmt) exits {
	out := r.stay()
	for _, s := range stmts {
		r.here = out.either()
		out = r.statement(s)
	}
	return out
}

func (r *reader) subshell(stmts ...*syntax.Stmt) exits {
	out, known := r.stay(), r.known
	r.list(stmts)
	r.here, r.known = out.ok, known
	if len(stmts) != 1 {
		r.printed = nil
	}
	return out
}

func (r *reader) statement(s *syntax.Stmt) exits {
	r.depth++
	defer func() { r.depth-- }()
	before := r.stay()
	if s == nil || !r.spend(1) {
		return before
	}
	outer, known := r.flow, r.known
	r.open(s)
	r.printed = nil
	out := r.compound(s.Cmd)
	r.flow = outer
	if len(s.Redirs) > 0 {
		out.failed = out.failed.or(before.ok)
	}
	if len(s.Redirs) > 0 || s.Background || s.Negated {
		r.keepUnchanged(known)
	}
	if !printsOneList(s) {
		r.printed = nil
	}
	switch {
	case s.Background:
		return before
	case s.Negated:
		return exits{out.failed, out.ok}
	}
	return out
}

// printsOneList reports whether all that a statement prints is what its last command does, with no errors mixed in.
func printsOneList(s *syntax.Stmt) bool {
	n, isBinary := s.Cmd.(*syntax.BinaryCmd)
	_, isCall := s.Cmd.(*syntax.CallExpr)
	mixes := func(to *syntax.Redirect) bool { return to.Op == syntax.DplOut }
	return (isCall || isBinary && n.Op == syntax.Pipe) && !slices.ContainsFunc(s.Redirs, mixes)
}

func (r *reader) compound(node syntax.Command) exits {
	switch n := node.(type) {
	case nil:
	case *syntax.CallExpr:
		return r.call(n)
	case *syntax.BinaryCmd:
		return r.binary(n)
	case *syntax.Block:
		return r.list(n.Stmts)
	case *syntax.Subshell:
		return r.subshell(n.Stmts...)
	case *syntax.TimeClause:
		return r.statement(n.Stmt)
	case *syntax.IfClause:
		r.branches(n)
	case *syntax.CaseClause:
		r.scan(n.Word)
		for _, item := range n.Items {
			for _, pattern := range item.Patterns {
				r.scan(pattern)
			}
			r.maybe(item.Stmts...)
		}
	case *syntax.WhileClause:
		r.loop(func() {
			r.here = r.here.or(r.list(n.Cond).either())
			r.maybe(n.Do...)
		})
	case *syntax.ForClause:
		r.iterate(n)
	case *syntax.FuncDecl:
		r.Alters, r.deferred, r.known = true, true, nil
		r.maybe(n.Body)
	case *syntax.CoprocClause:
		r.Alters, r.Tangled = true, true
		if n.Name != nil {
			r.doubt(cond.Unparsable) // Whether the first word is a name or the program depends on what follows.
		}
		return r.subshell(n.Stmt)
	case *syntax.DeclClause:
		since := len(r.Commands)
		c := &Command{Assigns: r.assigns(n.Assigns), Words: append([]Word{{text: n.Variant.Value}}, r.assigns(n.Args)...)}
		r.feed(since)
		return r.own(c)
	case *syntax.TestClause:
		r.scan(n)
		return r.command(&Command{Words: []Word{{text: "[["}}})
	case *syntax.ArithmCmd:
		r.arithmetic(n.X)
	case *syntax.LetClause:
		r.arithmetic(n.Exprs...)
		return r.command(&Command{Words: []Word{{text: "let"}}})
	default:
		r.doubt(cond.Unparsable)
	}
	return r.stay()
}

// call reads a command with its braces expanded, and also as a POSIX shell leaves them.
func (r *reader) call(n *syntax.CallExpr) exits {
	since := len(r.Commands)
	assigns, words, before := r.assigns(n.Assigns), r.expand(n.Args...), r.here
	r.feed(since)
	out := r.own(&Command{Assigns: assigns, Words: words})
	if literal := r.unexpanded(n.Args...); !slices.Equal(literal, words) {
		printed := r.printed
		r.here = before
		other := r.command(&Command{Assigns: assigns, Words: literal})
		out = exits{out.ok.or(other.ok), out.failed.or(other.failed)}
		r.printed = printed
	}
	return out
}

// own reads a command that this shell runs itself, so that what it assigns lasts.
func (r *reader) own(c *Command) exits {
	out := r.command(c)
	if c.program != nil {
		r.learnFrom(c)
	}
	return out
}

func (r *reader) binary(n *syntax.BinaryCmd) exits {
	if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
		r.pipe(n)
		return r.stay()
	}
	if n.Op == syntax.AndStmt {
		out, known := r.chain(n)
		r.keepUnchanged(known)
		return out
	}
	x := r.statement(n.X)
	known := r.known
	r.here = x.failed
	y := r.statement(n.Y)
	r.keepUnchanged(known)
	return exits{y.ok.or(x.ok), y.failed}
}

// chain reads a && b && c, each with what those before it have set. It returns the variables
// as they are after the first, which always runs.
func (r *reader) chain(n *syntax.BinaryCmd) (out exits, first values) {
	var x exits
	if left, ok := n.X.Cmd.(*syntax.BinaryCmd); ok && left.Op == syntax.AndStmt && n.X.Redirs == nil && !n.X.Negated && r.spend(1) {
		r.depth++
		x, first = r.chain(left)
		r.depth--
	} else {
		x = r.statement(n.X)
		first = r.known
	}
	r.here = x.ok
	y := r.statement(n.Y)
	return exits{y.ok, y.failed.or(x.failed)}, first
}

// maybe reads statements that may or may not run.
func (r *reader) maybe(stmts ...*syntax.Stmt) {
	before, known := r.here, r.known
	r.here = before.or(r.list(stmts).either())
	r.keepUnchanged(known)
}

func (r *reader) branches(n *syntax.IfClause) {
	var after folders
	defer r.keepUnchanged(r.known)
	for ; n != nil; n = n.Else {
		test := r.list(n.Cond)
		known := r.known
		r.here = test.ok
		after = after.or(r.list(n.Then).either())
		r.here = test.failed
		r.keepUnchanged(known)
	}
	r.here = r.here.or(after)
}
