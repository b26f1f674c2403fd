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
	out := r.stay()
	r.list(stmts)
	r.here = out.ok
	return out
}

func (r *reader) statement(s *syntax.Stmt) exits {
	r.depth++
	defer func() { r.depth-- }()
	before := r.stay()
	if s == nil || !r.spend(1) {
		return before
	}
	for _, to := range s.Redirs {
		r.redirect(to, s)
	}
	out := r.compound(s.Cmd)
	if len(s.Redirs) > 0 {
		out.failed = out.failed.or(before.ok)
	}
	switch {
	case s.Background:
		return before
	case s.Negated:
		return exits{out.failed, out.ok}
	}
	return out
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
		r.loop(func() { r.maybe(n.Cond...); r.maybe(n.Do...) })
	case *syntax.ForClause:
		r.loop(func() { r.iterate(n); r.maybe(n.Do...) })
	case *syntax.FuncDecl:
		r.Alters, r.deferred = true, true
		r.maybe(n.Body)
	case *syntax.CoprocClause:
		r.Alters = true
		if n.Name != nil {
			r.doubt(cond.Unparsable) // Whether the first word is a name or the program depends on what follows.
		}
		return r.subshell(n.Stmt)
	case *syntax.DeclClause:
		return r.command(&Command{Assigns: r.assigns(n.Assigns), Words: append([]Word{{text: n.Variant.Value}}, r.assigns(n.Args)...)})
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
	assigns, words, before := r.assigns(n.Assigns), r.expand(n.Args...), r.here
	out := r.command(&Command{Assigns: assigns, Words: words})
	if literal := unexpanded(n.Args...); !slices.Equal(literal, words) {
		r.here = before
		other := r.command(&Command{Assigns: assigns, Words: literal})
		out = exits{out.ok.or(other.ok), out.failed.or(other.failed)}
	}
	return out
}

func (r *reader) binary(n *syntax.BinaryCmd) exits {
	if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
		r.subshell(n.X)
		r.maybe(n.Y) // zsh runs the last command of a pipe itself.
		return r.stay()
	}
	x := r.statement(n.X)
	if n.Op == syntax.AndStmt {
		r.here = x.ok
		y := r.statement(n.Y)
		return exits{y.ok, y.failed.or(x.failed)}
	}
	r.here = x.failed
	y := r.statement(n.Y)
	return exits{y.ok.or(x.ok), y.failed}
}

// maybe reads statements that may or may not run.
func (r *reader) maybe(stmts ...*syntax.Stmt) {
	before := r.here
	r.here = before.or(r.list(stmts).either())
}

func (r *reader) branches(n *syntax.IfClause) {
	var after folders
	for ; n != nil; n = n.Else {
		test := r.list(n.Cond)
		r.here = test.ok
		after = after.or(r.list(n.Then).either())
		r.here = test.failed
	}
	r.here = r.here.or(after)
}
