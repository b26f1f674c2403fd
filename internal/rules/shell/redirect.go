package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bridle/bridle/internal/rules/cond"
)

// A redirect is a file that the shell opens.
type redirect struct {
	word  Word
	place *place
}

func (r *reader) redirect(n *syntax.Redirect, s *syntax.Stmt) {
	if n.N != nil && strings.HasPrefix(n.N.Value, "{") {
		r.Alters = true
	}
	switch n.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if n.Hdoc != nil {
			r.scan(n.Hdoc)
		}
		return
	case syntax.WordHdoc:
		r.scan(n.Word)
		return
	case syntax.RdrAll, syntax.AppAll:
		if s.Cmd != nil && s.Cmd.End().After(n.OpPos) {
			r.doubt(cond.Unparsable) // To a POSIX shell, the words after &> are a command.
		}
	}
	for _, w := range slices.Compact(append(r.expand(n.Word), unexpanded(n.Word)...)) {
		copies := (n.Op == syntax.DplIn || n.Op == syntax.DplOut) && w.text != "" && strings.Trim(w.text, digits+"-") == ""
		if !copies && !isStream(w.text) {
			r.redirects = append(r.redirects, redirect{w, r.mark()})
		}
	}
}

// pipeName is what a process substitution expands to.
const pipeName = "/dev/fd/63"

func isStream(path string) bool {
	switch path {
	case "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", pipeName:
		return true
	}
	return false
}
