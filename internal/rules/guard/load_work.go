package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

func (l *loader) runs(r *Rule, n *doc.Node) {
	for _, item := range l.Texts(n, "runs") {
		pattern, err := shell.ParsePattern(item.Text, r.Action == intent.Allow)
		if err != nil {
			l.Fail(item, fmt.Sprintf("no command can match %q: %v", item.Text, err))
		}
		r.Runs = append(r.Runs, pattern)
	}
	if r.Runs != nil && !l.policy.declares(r, func(t Tool) bool { return t.Shell != nil }) {
		l.Fail(n, "runs can never match; declare under tools which argument is the command line, as in Bash: {shell: command}")
	}
}

func (l *loader) touches(r *Rule, n *doc.Node) {
	for _, item := range l.Texts(n, "touches") {
		pattern, err := paths.ParsePattern(item.Text)
		if err != nil {
			l.Fail(item, fmt.Sprintf("no path can match %q: %v", item.Text, err))
		}
		r.Touches = append(r.Touches, pattern)
	}
	if r.Touches != nil && !l.policy.declares(r, func(t Tool) bool { return t.Shell != nil || t.Paths != nil }) {
		l.Fail(n, "touches can never match; declare under tools which arguments are paths, as in Read: {paths: [file_path]}")
	}
}

// declares reports whether some tool that a rule names has a declaration of some sort.
func (p *Policy) declares(r *Rule, sort func(Tool) bool) bool {
	return slices.ContainsFunc(p.Tools, func(t Tool) bool {
		return sort(t) && (r.Tools == nil || slices.ContainsFunc(r.Tools, t.Glob.Overlaps))
	})
}
