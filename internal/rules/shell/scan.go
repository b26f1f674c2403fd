package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

// scan reads the commands that expanding a word, or evaluating a test, may run.
func (r *reader) scan(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			r.subshell(n.Stmts...)
		case *syntax.ProcSubst:
			r.subshell(n.Stmts...)
		case *syntax.ArithmExp:
			r.arithmetic(n.X)
		case *syntax.ParamExp:
			r.parameter(n)
		case *syntax.BinaryTest:
			if !strings.HasPrefix(n.Op.String(), "-") || n.Op == syntax.TsNewer || n.Op == syntax.TsOlder || n.Op == syntax.TsDevIno {
				return true
			}
			r.number(n.X)
			r.number(n.Y)
		case *syntax.UnaryTest:
			if w, ok := n.X.(*syntax.Word); n.Op == syntax.TsVarSet && (!ok || !syntax.ValidName(w.Lit())) {
				r.doubt(cond.Hidden)
			}
			return true
		default:
			return true
		}
		return false
	})
}

func (r *reader) parameter(n *syntax.ParamExp) {
	r.usesHome = r.usesHome || plainName(n) == "HOME"
	all := false
	if w, ok := n.Index.(*syntax.Word); ok {
		all = w.Lit() == "@" || w.Lit() == "*"
	}
	if !all {
		r.arithmetic(n.Index)
	}
	if n.Slice != nil {
		r.arithmetic(n.Slice.Offset, n.Slice.Length)
	}
	var inner []*syntax.Word
	if n.Repl != nil {
		inner = append(inner, n.Repl.Orig, n.Repl.With)
	}
	if n.Exp != nil {
		inner = append(inner, n.Exp.Word)
		if n.Param != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
			r.Alters = true
			r.set(n.Param.Value, Word{text: gap})
		}
	}
	// ${!name} and ${name@P} evaluate what a variable holds.
	if n.Excl && !all && n.Names == 0 || n.Exp != nil && n.Exp.Op == syntax.OtherParamOps {
		r.doubt(cond.Hidden)
	}
	for _, w := range inner {
		if w == nil {
			continue
		}
		// Single quotes quote here or not, by the operator and the quotes around it, and <( may start a command.
		if text := spell(w.Parts, false).text; strings.ContainsAny(text, "$`") || strings.Contains(text, "<(") || strings.Contains(text, ">(") ||
			strings.Contains(r.sourceOf(w), "'") && strings.ContainsAny(text, `}"`) {
			r.doubt(cond.Unparsable)
		}
		r.scan(w)
	}
}
