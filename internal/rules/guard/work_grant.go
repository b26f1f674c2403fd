package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A chooser reports whether some allow rule passes a test, and notes the first that does.
type chooser func(covers func(*Rule) bool) bool

func anyOf(rules []*Rule) chooser {
	return func(covers func(*Rule) bool) bool { return slices.ContainsFunc(rules, covers) }
}

// grant returns those of some allow rules that between them cover every command, redirect
// and declared path of the call. If they do not, it returns none, and says what is lacking.
func (w *work) grant(rules []*Rule) (used []*Rule, lack string) {
	if w == nil || rules == nil || w.lines == nil && w.files == nil && w.unread.Cause == 0 && w.unnamed.Cause == 0 {
		return nil, ""
	}
	if doubt := w.doubt(); doubt != "" {
		return nil, "no allow rule applies, since " + doubt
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
	if w.files != nil && !use(w.grantsDeclared) {
		return nil, "no allow rule's touches covers every path of the call"
	}
	return used, ""
}

// doubt says why no rule's commands or paths can cover the call, if none can.
func (w *work) doubt() string {
	for _, doubt := range []cond.Doubt{w.unread, w.unnamed} {
		if doubt.Cause != 0 {
			return doubt.String()
		}
	}
	for _, l := range w.lines {
		switch {
		case l.Doubt != 0:
			return cond.Doubt{Cause: l.Doubt, Argument: l.argument}.String()
		case l.Alters:
			return "argument " + l.argument + " may define a function or set a variable; " +
				"quote its expansions, and name loop variables in lower case"
		case l.Commands == nil:
			return "argument " + l.argument + " has no command"
		}
	}
	return ""
}

func (w *work) grantLine(l *line, use chooser) (lack string) {
	for i, step := range l.Steps {
		act, ok := w.coversStep(l, step, use)
		if ok {
			continue
		}
		lack = fmt.Sprintf("no allow rule covers command %d of %d in argument %s", i+1, len(l.Steps), l.argument)
		if step.Assigns != nil {
			lack += ", which sets a variable"
		}
		if words := w.words(step, act); words != "" {
			lack += ": " + words
			if act.Deed == does.Writes || act.Deed == does.Builds {
				lack += " in a place that no rule lists"
			}
		}
		return lack
	}
	for i, f := range l.Redirects {
		if !use(func(r *Rule) bool { return w.grantsRedirect(r, f, l.redirectDeed(i)) }) {
			return "no allow rule's touches covers a redirect in argument " + l.argument
		}
	}
	return ""
}

// coversStep looks for one rule that grants the whole command, or else for a rule for each thing that it does.
// If there is none it returns the act that lacks one.
func (w *work) coversStep(l *line, step *does.Step, use chooser) (lacking does.Act, ok bool) {
	if use(func(r *Rule) bool { return w.grantsStep(r, l, step) }) {
		return does.Act{}, true
	}
	for _, act := range step.Acts {
		if !use(func(r *Rule) bool { return r.Runs == nil && w.grantsAct(r, act) }) {
			return act, false
		}
	}
	return does.Act{}, step.Acts != nil
}

// grantsStep holds a rule to all of its runs, does and touches.
func (w *work) grantsStep(r *Rule, l *line, step *does.Step) bool {
	if r.Does != nil {
		return !slices.ContainsFunc(step.Acts, func(act does.Act) bool { return !w.grantsAct(r, act) }) &&
			(r.Runs == nil || w.grantsStep(&Rule{Runs: r.Runs}, l, step))
	}
	return slices.ContainsFunc(r.Runs, func(p shell.Pattern) bool {
		files, ok := p.Grants(step.Command)
		if p.Exact { // It spells every operand, so touches say where the command may run, whatever the line redirects.
			return ok && w.within(r, step.Folders)
		}
		return ok && w.grantsFiles(r, l, step, files)
	})
}

// grantsFiles holds a command's operands to a rule's touches. A command that names no file is taken to work on its folder,
// unless its line has some other file for the rule to be about. l is nil where that is no excuse.
func (w *work) grantsFiles(r *Rule, l *line, step *does.Step, files []shell.File) bool {
	files = slices.DeleteFunc(slices.Clone(files), shell.File.Unlikely)
	if len(files) == 0 && (l == nil || l.Redirects == nil && w.files == nil) {
		files = step.Folders
	}
	return w.within(r, files)
}

func (w *work) grantsAct(r *Rule, act does.Act) bool {
	return slices.Contains(r.Does, act.Deed) && w.within(r, act.Files)
}

// within reports whether a rule that grants has no touches, or they cover all of some files.
func (w *work) within(r *Rule, files []shell.File) bool {
	return r.Touches == nil || !slices.ContainsFunc(files, func(f shell.File) bool { return !w.frame.Grants(r.Touches, w.place(f)) })
}

func (w *work) grantsRedirect(r *Rule, f shell.File, deed does.Deed) bool {
	if r.Does != nil {
		return r.Runs == nil && w.grantsAct(r, does.Act{Deed: deed, Files: []shell.File{f}})
	}
	return w.frame.Grants(r.Touches, w.place(f)) && w.lendsPaths(r)
}

func (w *work) grantsDeclared(r *Rule) bool {
	return w.lendsPaths(r) && !slices.ContainsFunc(w.files, func(f file) bool { return !w.frame.Grants(r.Touches, f.Place) })
}

// lendsPaths reports whether a rule's touches apply to this call: it names no commands, or it grants one of the call's.
// Paths that are declared beside a line are those of a patch, so a rule with does must allow writing.
func (w *work) lendsPaths(r *Rule) bool {
	lends, known := w.lending[r]
	if !known {
		lends = !r.onCommands() || slices.ContainsFunc(w.lines, func(l *line) bool {
			return slices.ContainsFunc(l.Steps, func(step *does.Step) bool { return w.grantsStep(r, l, step) })
		})
		lends = lends && (r.Does == nil || slices.Contains(r.Does, does.Writes))
		w.lending[r] = lends
	}
	return lends
}
