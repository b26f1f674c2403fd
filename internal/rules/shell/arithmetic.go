package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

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
