package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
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

var wildcards = strings.NewReplacer(wild.Any, "*", wild.Star, "*", wild.One, "?")

func pathText(f shell.File) string {
	if f.Unresolved {
		return "a path that only running would show"
	}
	return "the path " + quote(wildcards.Replace(f.Path))
}

// declaredFiles returns the paths in the call's arguments, as they are written.
func (k *Case) declaredFiles() (files []shell.File) {
	for _, argument := range k.tool.Paths {
		argument.Each(k.call.Args, func(v jsonv.Value) {
			if v.Kind == jsonv.String && !wild.Reserved(v.Text) && len(files) < maxFiles {
				files = append(files, shell.File{Path: v.Text})
			}
		})
	}
	return files
}

var fits = map[cond.Truth]string{cond.True: " fits ", cond.Unknown: " may fit "}

// workCheck words a result by what was found, or else by its doubt.
func workCheck(result cond.Result, found []string, none string) Check {
	if result.Truth == cond.Unknown {
		found = append(found, result.Doubt.String())
	}
	return Check{Truth: result.Truth, Text: cmp.Or(some(slices.Compact(found), "; "), none)}
}

func (k *Case) checkRuns(r *Rule) Check {
	result, _ := k.work.find(&Rule{Runs: r.Runs})
	var found []string
	for i := 0; result.Truth != cond.False && i < len(k.work.lines); i++ {
		for _, c := range k.work.lines[i].Commands {
			if at := slices.IndexFunc(r.Runs, func(p shell.Pattern) bool { return p.Finds(c) == result.Truth }); at >= 0 {
				found = append(found, commandText(c)+fits[result.Truth]+r.Runs[at].Text)
			}
		}
	}
	return workCheck(result, found, "it runs none of the rule's commands")
}

func (k *Case) checkTouches(r *Rule) Check {
	w := k.work
	result, _ := w.find(&Rule{Touches: r.Touches})
	if result.Truth == cond.False {
		return Check{Text: "it touches none of the rule's paths"}
	}
	files := k.declaredFiles()
	for _, l := range w.lines {
		files = append(files, l.Redirects...)
		for _, c := range l.Commands {
			files = append(files, c.Operands...)
		}
	}
	var found []string
	for _, p := range r.Touches {
		zone := []paths.Zone{w.frame.Zone(p)}
		if at := slices.IndexFunc(files, func(f shell.File) bool { return inAny(zone, w.place(f)) == result.Truth }); at >= 0 {
			found = append(found, pathText(files[at])+fits[result.Truth]+p.Text)
		}
	}
	return workCheck(result, found, "it touches one of the rule's paths")
}

// Grants is Checks for an allow rule's runs and touches. It leaves out what just the other rules cover.
func (k *Case) Grants(r *Rule, others []*Rule) (checks []Check) {
	w := k.work
	if w == nil {
		return []Check{{Text: k.call.Tool + " declares no command line or path"}}
	}
	for _, l := range w.lines {
		for _, c := range l.Commands {
			covers := func(r *Rule) bool { return w.grantsCommand(r, l, c) }
			if covers(r) || !slices.ContainsFunc(others, covers) {
				checks = append(checks, checkCommand(r, c, covers(r)))
			}
		}
		for _, f := range l.Redirects {
			checks = append(checks, w.checkFiles(r, others, []shell.File{f})...)
		}
	}
	checks = append(checks, w.checkFiles(r, others, k.declaredFiles())...)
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

func checkCommand(r *Rule, c *shell.Command, covered bool) Check {
	if covered {
		return Check{Truth: cond.True, Text: "it covers " + commandText(c)}
	}
	text := "it does not cover " + commandText(c)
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
func (w *work) checkFiles(r *Rule, others []*Rule, files []shell.File) (checks []Check) {
	covers := func(r *Rule, f shell.File) bool { return w.lendsPaths(r) && w.frame.Grants(r.Touches, w.place(f)) }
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
