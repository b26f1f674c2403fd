package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

func commandText(c *shell.Command) string {
	var words []string
	for _, w := range slices.Concat(c.Assigns, c.Words) {
		text := w.String()
		if !w.Known() {
			text = strings.ReplaceAll(text, "$?", "$…") // It stands for any expansion.
		}
		words = append(words, text)
	}
	return "the command " + quote(strings.Join(words, " "))
}

func pathText(f shell.File) string {
	if f.Unresolved {
		return "a path that only running would show"
	}
	return "the path " + quote(paths.Shown(f.Path))
}

var fits = map[cond.Truth]string{cond.True: " fits ", cond.Unknown: " may fit "}

// checkWork words what a rule that restricts found among the commands and paths, or else its doubt.
func (k *Case) checkWork(r *Rule, exceptions []*Rule) Check {
	s := k.work.find(r, exceptions)
	var found []string
	for _, p := range s.parts {
		if p.truth != s.Truth {
			continue
		}
		subject := "a redirect"
		if p.step != nil {
			subject = commandText(p.step.Command)
		}
		if at := slices.IndexFunc(r.Runs, func(pattern shell.Pattern) bool { return pattern.Finds(p.step.Command) >= p.truth }); at >= 0 {
			found = append(found, subject+fits[r.Runs[at].Finds(p.step.Command)]+r.Runs[at].Text)
		}
		if p.act.Deed != "" {
			found = append(found, subject+" "+p.act.Deed.Words())
		}
		found = append(found, s.touchesText(p.touches)...)
	}
	if s.Truth == cond.Unknown {
		found = append(found, s.Doubt.String())
	}
	none := "it touches none of the rule's paths"
	if r.onCommands() {
		none = "it runs none of the rule's commands"
	}
	if r.onCommands() && r.Touches != nil {
		none += " on its paths"
	}
	if exceptions != nil {
		none += ", exceptions aside"
	}
	return Check{Truth: s.Truth, Text: cmp.Or(some(slices.Compact(found), "; "), none)}
}

// touchesText names, for each of the rule's paths, the first file that fits it as surely as any does.
func (s *search) touchesText(touches []touch) (found []string) {
	truth := strongest(touches)
	for i, p := range s.rule.Touches {
		one := search{work: s.work, zones: s.zones[i : i+1]}
		if at := slices.IndexFunc(touches, func(t touch) bool { return one.inZones(t.File) == truth }); at >= 0 {
			found = append(found, pathText(touches[at].File)+fits[truth]+p.Text)
		}
	}
	return found
}

// Grants is Checks for an allow rule's runs and touches. It leaves out what just the other rules cover.
func (k *Case) Grants(r *Rule, others []*Rule) (checks []Check) {
	w := k.work
	if w == nil {
		return []Check{{Text: k.call.Tool + " declares no command line or path"}}
	}
	for _, l := range w.lines {
		for _, step := range l.Steps {
			_, byOthers := w.coversStep(l, step, anyOf(others))
			_, byAll := w.coversStep(l, step, anyOf(append(slices.Clip(others), r)))
			if covered := w.grantsStep(r, l, step) || byAll && !byOthers; covered || !byOthers {
				checks = append(checks, w.checkCommand(r, step, covered))
			}
		}
		for i, f := range l.Redirects {
			covers := func(r *Rule, f shell.File) bool { return w.grantsRedirect(r, f, l.redirectDeed(i)) }
			checks = append(checks, w.checkFiles(r, others, []shell.File{f}, covers)...)
		}
	}
	covers := func(r *Rule, f shell.File) bool { return w.lendsPaths(r) && w.frame.Grants(r.Touches, w.place(f)) }
	checks = append(checks, w.checkFiles(r, others, w.declared(), covers)...)
	// Every part may be covered, and the call as a whole be in doubt.
	used, lack := w.grant(append(slices.Clip(others), r))
	switch {
	case slices.ContainsFunc(checks, func(c Check) bool { return c.Truth == cond.False }):
	case lack != "":
		checks = append(checks, Check{Text: strings.TrimPrefix(lack, "no allow rule applies, since ")})
	case used == nil || checks == nil:
		checks = append(checks, Check{Text: "it covers no command or path of the call"})
	}
	return checks
}

func (w *work) checkCommand(r *Rule, step *does.Step, covered bool) Check {
	c := step.Command
	if covered {
		return Check{Truth: cond.True, Text: "it covers " + commandText(c)}
	}
	text := "it does not cover " + commandText(c)
	for _, act := range step.Acts {
		switch {
		case r.Does == nil || w.grantsAct(r, act):
		case slices.Contains(r.Does, act.Deed):
			return Check{Text: text + ", which " + act.Deed.Words() + " outside " + either(touchTexts(r)), Close: true}
		default:
			return Check{Text: text + ", which " + act.Deed.Words()}
		}
	}
	var alike []string
	for _, p := range r.Runs {
		if _, ok := p.Grants(c); ok {
			return Check{Text: text + ", which has a path outside " + either(touchTexts(r)), Close: true}
		}
		if slices.Contains(p.Words[0], c.Name) {
			alike = append(alike, p.Text)
		}
	}
	if alike != nil {
		text += ", only " + either(alike)
	}
	return Check{Text: text, Close: alike != nil}
}

func touchTexts(r *Rule) (texts []string) {
	for _, p := range r.Touches {
		texts = append(texts, p.Text)
	}
	return texts
}

// checkFiles looks at paths that one rule must cover together.
func (w *work) checkFiles(r *Rule, others []*Rule, files []shell.File, covers func(*Rule, shell.File) bool) (checks []Check) {
	coversAll := func(r *Rule) bool {
		return !slices.ContainsFunc(files, func(f shell.File) bool { return !covers(r, f) })
	}
	if !coversAll(r) && slices.ContainsFunc(others, coversAll) {
		return nil
	}
	for _, f := range files {
		switch {
		case covers(r, f):
			checks = append(checks, Check{Truth: cond.True, Text: "it covers " + pathText(f)})
		case r.Touches != nil && w.lendsPaths(r):
			checks = append(checks, Check{Text: pathText(f) + " is outside " + either(touchTexts(r)), Close: true})
		default:
			checks = append(checks, Check{Text: "it does not cover " + pathText(f)})
		}
	}
	return checks
}
