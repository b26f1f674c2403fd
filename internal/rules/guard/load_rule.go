package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

var (
	matchers = []string{"tool", "when", "origin", "sendsTo", "carrying", "escalatesTo", "runs", "does", "touches", "context", "after"}
	ruleKeys = append([]string{"id", "reason", "approver", "quorum", "expires", "sameSession", "unless"}, matchers...)
)

func (l *loader) rule(action intent.Action, index int, n *doc.Node) {
	r := Rule{Action: action, Label: fmt.Sprintf("%s[%d]", action, index)}
	l.Part = r.Label
	r.ID = l.id(n, string(action))
	r.Label = cmp.Or(r.ID, r.Label)
	faults := l.Faults()
	if !l.Object(n, "a rule, such as {tool: crm.read},", ruleKeys...) {
		return
	}
	if l.Faults() == faults && !hasMatcher(n) {
		l.Fail(n, `the rule has no matcher; add one such as tool or when, or tool: "*" to match every call`)
	}
	r.Reason = strings.TrimSpace(l.Text(n.Get("reason"), "reason"))
	l.matchers(&r, n)
	l.unless(&r, n.Get("unless"))
	l.approval(&r, n)

	globs := r.Tools
	if globs == nil {
		globs = []glob.Glob{"*"}
	}
	for _, g := range globs {
		l.policy.ruleIndex.Add(g, len(l.policy.Rules))
	}
	l.policy.Rules = append(l.policy.Rules, r)
}

// id reads the name that a rule in some section gives itself, if any, and has faults use it.
func (l *loader) id(rule *doc.Node, section string) string {
	id := l.Label(rule.Get("id"), "id")
	if id == "" {
		return ""
	}
	l.Part = fmt.Sprintf("%s rule %q", section, id)
	if l.ids[id] {
		l.Fail(rule.Get("id"), "another rule has this id; give each its own")
	}
	l.ids[id] = true
	return id
}

// hasPattern reports whether a condition tests an argument with a regular expression.
func hasPattern(n cond.Node) bool {
	switch n := n.(type) {
	case cond.All:
		return slices.ContainsFunc(n, hasPattern)
	case cond.Any:
		return slices.ContainsFunc(n, hasPattern)
	case *cond.Compare:
		return n.Op == cond.Matches
	case *expr.Program:
		return n != nil && strings.Contains(n.Source, "matches(")
	}
	return false
}

func hasMatcher(n *doc.Node) bool {
	return slices.ContainsFunc(matchers, func(key string) bool { return n.Get(key) != nil })
}

func (l *loader) matchers(r *Rule, n *doc.Node) {
	r.Tools = l.toolGlobs(n.Get("tool"))
	if when := n.Get("when"); when != nil {
		r.When = l.when(when)
	}
	if context := n.Get("context"); context != nil {
		r.Context = l.context(context)
	}
	r.After = l.after(n.Get("after"))
	r.Recalls = r.After != nil || recalls(r.When)
	for _, item := range l.Texts(n.Get("origin"), "origin") {
		r.Origins = append(r.Origins, intent.Origin(l.OneOf(item, "origin", "user", "system", "untrusted_content")))
	}
	r.SendsTo = l.patterns(n.Get("sendsTo"), "sendsTo")
	for _, p := range r.SendsTo {
		if p != External && !strings.ContainsAny(string(p), ".#@*") && suggest.Slip(string(p), []string{string(External)}) != "" {
			l.Fail(n.Get("sendsTo"), fmt.Sprintf(`%q would be read as a host's name; write "external", or list the patterns themselves`, p))
		}
	}
	r.Carrying = l.kinds(n.Get("carrying"), "carrying")
	if r.Action == intent.Redact && slices.ContainsFunc(r.Carrying, func(name string) bool { return !l.policy.maskable(name) }) {
		l.Warn(n.Get("carrying"), "code and injections are never masked; use a hold or a block rule for them")
	}
	if r.Action == intent.Redact && r.Carrying == nil && hasPattern(r.When) {
		l.Warn(n.Get("when"), "matches picks the calls, and what it matches is not masked; declare the pattern under detectors, "+
			"as in {badge: {category: pii, pattern: …}}, and write carrying: badge")
	}
	for _, item := range l.Texts(n.Get("escalatesTo"), "escalatesTo") {
		r.EscalatesTo = append(r.EscalatesTo, l.class(item))
	}
	l.runs(r, n.Get("runs"))
	l.does(r, n.Get("does"))
	l.touches(r, n.Get("touches"))
}

func (l *loader) class(n *doc.Node) string {
	name := strings.ToLower(n.Text)
	meant := suggest.Near(name, privilegedClasses)
	undeclared := fmt.Sprintf("no tool is declared with the class or name %q; did you mean %q? If not, declare it under tools", name, meant)
	switch {
	case l.known[name] || impliedClass[name] != "":
	case strings.ContainsAny(name, "*,. "):
		l.Fail(n, "escalatesTo takes a class, or a tool's name up to its first dot, with no wildcard; use a list for several")
	case suggest.Slip(name, privilegedClasses) != "":
		l.Fail(n, undeclared)
	case meant != "":
		l.Warn(n, undeclared)
	}
	return name
}

func (l *loader) approval(r *Rule, n *doc.Node) {
	for _, key := range n.Keys {
		if r.Action != intent.Hold && slices.Contains([]string{"approver", "quorum", "expires", "sameSession"}, key.Text) {
			l.Fail(key, key.Text+" has no effect here; move the rule under hold, or remove it")
		}
	}
	r.Approver, r.Quorum = l.Text(n.Get("approver"), "approver"), l.Int(n.Get("quorum"), "quorum", 1, 100, 1)
	r.SameSession = l.Is(n.Get("sameSession"), "sameSession", jsonv.Bool) && n.Get("sameSession").Text == "true"
	if text := l.Label(n.Get("expires"), "expires"); text != "" {
		r.Expires = textio.Duration(text)
		if r.Expires <= 0 {
			l.Fail(n.Get("expires"), "expires must be a length of time, such as 30m, 4h or 7d")
		}
	}
}

// kinds reads names of the detectors' categories and kinds.
func (l *loader) kinds(n *doc.Node, name string) (names []string) {
	for _, item := range l.Texts(n, name) {
		if l.policy.category(item.Text) != "" {
			names = append(names, item.Text)
			continue
		}
		known := slices.Clone(categories)
		for _, category := range categories {
			known = append(known, detect.Kinds(category)...)
		}
		for _, d := range l.policy.Detectors {
			known = append(known, d.Name)
		}
		// The kinds are too many to list.
		fix := "use secret, pii, code, injection, a kind from docs/detectors.md or one under detectors"
		if near := suggest.Near(item.Text, known); near != "" {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
		l.Fail(item, fmt.Sprintf("unknown category or kind %q; %s", textio.Clip(call.Label(item.Text), 80), fix))
	}
	return names
}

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

func (l *loader) does(r *Rule, n *doc.Node) {
	var names []string
	for _, deed := range does.Deeds {
		names = append(names, string(deed))
	}
	for _, item := range l.Texts(n, "does") {
		r.Does = append(r.Does, does.Deed(l.OneOf(item, "does", names...)))
	}
	switch {
	case r.Does == nil:
	case l.policy.Edition < 2:
		l.Fail(n, "what commands do is known from the second edition on; add edition: 2 at the top of the policy")
	case !l.policy.declares(r, func(t Tool) bool { return t.Shell != nil }):
		l.Fail(n, "does can never match; declare under tools which argument is the command line, as in Bash: {shell: command}")
	}
}

func (l *loader) touches(r *Rule, n *doc.Node) {
	for _, item := range l.Texts(n, "touches") {
		pattern, err := paths.ParsePattern(item.Text)
		if err != nil {
			l.Fail(item, fmt.Sprintf("no path can match %q: %v", item.Text, err))
		}
		if pattern.Anchor == paths.Temporary && r.Action != intent.Allow {
			l.Fail(item, "$TMP is for allow rules and exceptions; here, name the folder itself, as in /tmp/**")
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
