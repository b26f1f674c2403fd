package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/shell"
)

// grant returns those of some allow rules that between them cover every command, redirect
// and declared path of the call. If they do not, it returns none, and says what is lacking.
func (w *work) grant(rules []*Rule) (used []*Rule, lack string) {
	if w == nil || rules == nil || w.lines == nil && w.files == nil && w.unread.Cause == 0 && w.unnamed.Cause == 0 {
		return nil, ""
	}
	for _, doubt := range []cond.Doubt{w.unread, w.unnamed} {
		if doubt.Cause != 0 {
			return nil, "no allow rule applies, since " + doubt.String()
		}
	}
	use := func(covers func(*Rule) bool) bool {
		at := slices.IndexFunc(rules, covers)
		if at >= 0 {
			used = union(used, rules[at:at+1:at+1])
		}
		return at >= 0
	}
	for _, l := range w.lines {
		if lack := w.grantLine(l, use); lack != "" {
			return nil, lack
		}
	}
	if w.files != nil && !use(func(r *Rule) bool {
		return w.lendsPaths(r) && !slices.ContainsFunc(w.files, func(f file) bool { return !w.frame.Grants(r.Touches, f.Place) })
	}) {
		return nil, "no allow rule's touches covers every path of the call"
	}
	return used, ""
}

func (w *work) grantLine(l line, use func(func(*Rule) bool) bool) (lack string) {
	switch {
	case l.Doubt != 0:
		return "no allow rule applies, since " + cond.Doubt{Cause: l.Doubt, Argument: l.argument}.String()
	case l.Alters:
		return "no allow rule applies, since argument " + l.argument + " may define a function or set a variable; " +
			"quote its expansions, and name loop variables in lower case"
	case l.Commands == nil:
		return "no allow rule applies, since argument " + l.argument + " has no command"
	}
	for i, c := range l.Commands {
		if !use(func(r *Rule) bool { return w.grantsCommand(r, l, c) }) {
			lack = fmt.Sprintf("no allow rule covers command %d of %d in argument %s", i+1, len(l.Commands), l.argument)
			if c.Assigns != nil {
				lack += ", which sets a variable"
			}
			return lack
		}
	}
	for _, f := range l.Redirects {
		if !use(func(r *Rule) bool { return w.frame.Grants(r.Touches, w.place(f)) && w.lendsPaths(r) }) {
			return "no allow rule's touches covers a redirect in argument " + l.argument
		}
	}
	return ""
}

// grantsCommand holds a rule with both runs and touches to both. A command that names no file
// is taken to work on its folder.
func (w *work) grantsCommand(r *Rule, l line, c *shell.Command) bool {
	return slices.ContainsFunc(r.Runs, func(p shell.Pattern) bool {
		files, ok := p.Grants(c)
		if !ok || r.Touches == nil {
			return ok
		}
		files = slices.DeleteFunc(files, shell.File.Unlikely)
		if len(files) == 0 && l.Redirects == nil && w.files == nil {
			files = c.Folders
		}
		return !slices.ContainsFunc(files, func(f shell.File) bool { return !w.frame.Grants(r.Touches, w.place(f)) })
	})
}

// lendsPaths reports whether a rule's touches apply to this call: it has no runs, or they grant one of the commands.
func (w *work) lendsPaths(r *Rule) bool {
	lends, known := w.lending[r]
	if !known {
		lends = r.Runs == nil || slices.ContainsFunc(w.lines, func(l line) bool {
			return slices.ContainsFunc(l.Commands, func(c *shell.Command) bool { return w.grantsCommand(r, l, c) })
		})
		w.lending[r] = lends
	}
	return lends
}
