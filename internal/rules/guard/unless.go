package guard

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/shell"
)

// unless reads a rule's exceptions, each as an allow rule.
func (l *loader) unless(r *Rule, n *doc.Node) {
	if n == nil {
		return
	}
	if r.Action == intent.Allow {
		l.Fail(n, "unless is for hold, block and redact rules; to leave something out here, write a hold or a block rule for it")
		return
	}
	entries := []*doc.Node{n}
	if n.Kind == jsonv.Array && len(n.Items) > 0 {
		entries = n.Items
	}
	for _, entry := range entries {
		e := &Rule{Action: intent.Allow, Label: r.Label}
		if l.Object(entry, "an exception, such as {tool: crm.read},", append([]string{"reason"}, matchers...)...) {
			e.Reason = l.Text(entry.Get("reason"), "reason")
			l.matchers(e, entry)
			if !hasMatcher(entry) {
				l.Fail(entry, "the exception has no matcher, so it would lift the rule for every call; add one such as runs or when")
			}
			r.Unless, r.Recalls = append(r.Unless, e), r.Recalls || e.Recalls
		}
	}
}

// exceptions returns those of a rule's that turn on commands or paths, and are sure to apply in all else.
// lifted says that they, or one that turns on neither, take the whole call out of the rule.
func (k *Case) exceptions(r *Rule) (partial []*Rule, lifted bool) {
	for _, e := range r.Unless {
		applies := (e.Tools == nil || glob.Any(e.Tools, k.name)) && k.match(e).Truth == cond.True &&
			(k.trusted == nil || k.trusted.match(e).Truth == cond.True)
		if applies && !e.OnWork() {
			return nil, true
		}
		if applies {
			partial = append(partial, e)
		}
	}
	if !r.OnWork() {
		used, _ := k.work.grant(partial)
		return nil, used != nil
	}
	return partial, false
}

// exceptsCommand reports whether an exception covers a command, or with no step the redirect in act.
func (w *work) exceptsCommand(e *Rule, l *line, step *does.Step, act does.Act) bool {
	switch {
	case l.Alters:
		return false
	case step == nil:
		return w.grantsRedirect(e, act.Files[0], act.Deed)
	case e.onCommands():
		return w.grantsStep(e, nil, step)
	case act.Deed != "":
		return len(act.Files) > 0 && w.within(e, act.Files)
	}
	return w.grantsFiles(e, nil, step, step.Operands)
}

// unexcepted leaves out the files that some exception covers. One that names commands must cover the step too.
func (s *search) unexcepted(l *line, step *does.Step, touches []touch) []touch {
	for _, e := range s.exceptions {
		if l != nil && l.Alters || e.onCommands() && (step == nil || !s.grantsStep(&Rule{Runs: e.Runs, Does: e.Does}, l, step)) {
			continue
		}
		touches = slices.DeleteFunc(slices.Clone(touches), func(t touch) bool { return s.within(e, []shell.File{t.File}) })
	}
	return touches
}

// WithExceptions returns the rule, and then those.
func (r *Rule) WithExceptions() []*Rule { return append([]*Rule{r}, r.Unless...) }
