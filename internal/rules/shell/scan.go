package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

// scan reads the commands that expanding a word, or evaluating a test, may run.
func (r *reader) scan(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			r.substitute(n, n.Stmts)
		case *syntax.ProcSubst:
			r.Tangled = r.Tangled || n.Op == syntax.CmdOut
			r.substitute(n, n.Stmts)
		case *syntax.ArithmExp:
			r.arithmetic(n.X)
			if r.follows {
				r.expansions[n] = []Word{someNumber}
			}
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

func (r *reader) substitute(n syntax.WordPart, stmts []*syntax.Stmt) {
	inherits := r.inherits
	r.inherits = nil
	r.subshell(stmts...)
	r.inherits = append(inherits, r.inherits...)
	if r.follows {
		r.expansions[n] = r.printed
	}
}

func (r *reader) parameter(n *syntax.ParamExp) {
	if r.follows {
		r.expansions[n] = r.valueOf(n)
	}
	showsNothing := n.Length || n.Exp != nil && (n.Exp.Op == syntax.AlternateUnset || n.Exp.Op == syntax.AlternateUnsetOrNull)
	if n.Param != nil && !showsNothing && r.known[n.Param.Value] == nil {
		r.inherits = append(r.inherits, n.Param.Value)
	}
	// What an earlier command printed may have been kept in it.
	settled := r.expansions[n] != nil && r.expansions[n][0].Known()
	r.Tangled = r.Tangled || n.Param != nil && !settled && slices.Contains(r.texts, n.Param.Value)
	r.usesHome = r.usesHome || plainName(n) == "HOME"
	index, isWord := n.Index.(*syntax.Word)
	all := isWord && has("@ *", index.Lit())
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
		text := r.build(w.Parts, false).text
		if strings.ContainsAny(text, "$`") || strings.Contains(text, "<(") || strings.Contains(text, ">(") ||
			strings.Contains(r.sourceOf(w), "'") && strings.ContainsAny(text, `}"`) {
			r.doubt(cond.Unparsable)
		}
		r.scan(w)
	}
}

// arithmetic notes what expressions read and set. Bash evaluates a variable's text as an
// expression, and runs the commands in any subscript there, as in a[$(id)].
func (r *reader) arithmetic(exprs ...syntax.ArithmExpr) {
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		syntax.Walk(expr, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.Word:
				r.number(n)
				return false
			case *syntax.BinaryArithm:
				if op := n.Op.String(); strings.HasSuffix(op, "=") && !has("== != <= >=", op) {
					r.count(n.X, n.Op == syntax.Assgn)
				}
			case *syntax.UnaryArithm:
				if n.Op == syntax.Inc || n.Op == syntax.Dec {
					r.count(n.X, false)
				}
			}
			return true
		})
	}
}

// number reads a word that is evaluated as arithmetic.
func (r *reader) number(node syntax.Node) {
	r.scan(node)
	w, ok := node.(*syntax.Word)
	if !ok {
		r.doubt(cond.Hidden)
		return
	}
	parts := w.Parts
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(parts) == 1 && len(quoted.Parts) > 0 {
		parts = quoted.Parts
	}
	name := w.Lit()
	if p, ok := parts[0].(*syntax.ParamExp); ok && len(parts) == 1 {
		name = plainName(p)
	}
	switch {
	case isNumber(parts):
	case syntax.ValidName(name):
		r.evaluated = append(r.evaluated, name)
	default:
		r.doubt(cond.Hidden)
	}
}

// isNumber reports whether the parts of a word can expand to nothing but a number.
func isNumber(parts []syntax.WordPart) bool {
	if len(parts) != 1 {
		return false
	}
	switch n := parts[0].(type) {
	case *syntax.Lit:
		return isNumeral(n.Value)
	case *syntax.DblQuoted:
		return isNumber(n.Parts)
	case *syntax.ParamExp:
		return n.Length || has("? # $ !", plainName(n))
	case *syntax.ArithmExp:
		return true
	}
	return false
}

func isNumeral(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && strings.Contains(digits, text[:1]) && strings.Trim(text, letters+"#") == ""
}
