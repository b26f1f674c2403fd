package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

// checkSyntax doubts what the parser and some shell read differently.
func (r *reader) checkSyntax(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		differs := false
		switch n := node.(type) {
		case *syntax.ExtGlob: // To bash !(x) may be a subshell, and to zsh *(e:x:) runs x.
			differs = true
		case *syntax.Comment: // The parser lets a backslash join the next line to the command before.
			differs = strings.HasSuffix(strings.TrimSuffix(n.Text, "\n"), `\`)
		case *syntax.ProcSubst: // An empty one expands to nothing.
			differs = len(n.Stmts) == 0
		case *syntax.Redirect:
			differs = (n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc) && r.endsUnclearly(n)
		case *syntax.SglQuoted: // A POSIX shell ends the quotes there.
			differs = n.Dollar && strings.Contains(n.Value, `\'`)
		case *syntax.CmdSubst: // Backquotes are read twice, by rules that depend on what surrounds them.
			differs = n.Backquotes && strings.ContainsAny(strings.Trim(r.sourceOf(n), "`"), "\\`") || n.TempFile || n.ReplyVar
		}
		if differs {
			r.doubt(cond.Unparsable)
		}
		return r.Doubt != cond.Unparsable
	})
}

// continued joins each line that ends in an unescaped backslash to the next.
var continued = strings.NewReplacer(`\\`, `\\`, "\\\n", "")

// endsUnclearly reports whether a shell may end a here-document elsewhere than the parser has.
// Within $( ), bash ends one at any line that begins with its word and has a parenthesis.
func (r *reader) endsUnclearly(n *syntax.Redirect) bool {
	written := r.sourceOf(n.Word)
	end := strings.Trim(written, `'"\`)
	if end == "" || strings.ContainsAny(end, "'\"\\$`\n\t") {
		return true
	}
	if n.Hdoc == nil {
		return false
	}
	body := r.sourceOf(n.Hdoc)
	if written == end {
		body = continued.Replace(body)
	}
	ended := false
	for line := range strings.Lines(body) {
		if n.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		rest, begins := strings.CutPrefix(line, end)
		if ended || begins && strings.Contains(rest, ")") {
			return true
		}
		ended = begins && rest == "\n"
	}
	return ended
}

func (r *reader) sourceOf(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(r.source))
	return r.source[min(int(n.Pos().Offset()), end):end]
}
