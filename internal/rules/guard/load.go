package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/pattern"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A Source is the text of a policy and what goes with it.
type Source struct {
	// Name is the file's, for messages.
	Name   string
	Text   io.Reader
	Limits intent.Limits
	// Funcs are conditions in Go. A rule's `when` is the index of one.
	Funcs []cond.Func
}

type loader struct {
	doc.Checker
	policy *Policy
	funcs  []cond.Func
	// ids holds the rules' ids, and known the declared classes and tools' names up to the first dot.
	ids, known map[string]bool
	// namesProvenance says that the policy sets that, if only to off.
	namesProvenance bool
	// An alias may repeat a pattern or an expression, each far larger compiled than written.
	regexps   *pattern.Set
	exprCache map[string]*expr.Program
	tables    map[string]expr.Table
}

// Load reads a policy. If it has faults, the error is a doc.Problems that lists them.
func Load(src Source) (*Policy, error) {
	root, err := doc.ReadOwn(src.Name, src.Text, src.Limits.OrDefault())
	if err != nil {
		return nil, err
	}
	if root.Get("policyId") != nil {
		return nil, doc.Problems{{File: src.Name, Line: root.Line, Column: root.Column,
			Message: "this is an action policy, not a guard policy; bind a tool to it with `policy:`, and name its folder with --policies"}}
	}
	return Compile(root, src)
}

// Compile is Load on a document that has been read.
func Compile(root *doc.Node, src Source) (*Policy, error) {
	p := &Policy{Limits: src.Limits.OrDefault()}
	l := &loader{
		Checker: doc.Checker{File: src.Name}, policy: p, funcs: src.Funcs, ids: map[string]bool{}, known: map[string]bool{},
		regexps: pattern.NewSet(p.Limits), exprCache: map[string]*expr.Program{}, tables: map[string]expr.Table{},
	}
	if l.Object(root, "a policy", "edition", "name", "version", "description", "agent", "mode", "defaultAction", "holdAbove",
		"internal", "provenance", "tools", "remember", "allow", "redact", "hold", "block", "budgets", "waive",
		"results", "detectors") {
		l.settings(root)
		l.sections(root)
	}
	if err := l.Err(); err != nil {
		return nil, err
	}
	p.Content = root.Value().Canonical()
	sum := sha256.Sum256(p.Content)
	p.Digest, p.Warnings = hex.EncodeToString(sum[:]), l.Warnings
	p.Name, p.Version = cmp.Or(p.Name, string(p.Agent)), cmp.Or(p.Version, p.Digest[:12])
	return p, nil
}

func (l *loader) settings(root *doc.Node) {
	p := l.policy
	p.Name, p.Version = l.Label(root.Get("name"), "name"), l.Label(root.Get("version"), "version")
	p.Edition = l.Int(root.Get("edition"), "edition", 1, LatestEdition, 1)
	p.Description = l.Text(root.Get("description"), "description")
	p.Agent = glob.Glob(cmp.Or(l.Label(root.Get("agent"), "agent"), "*"))
	if err := call.CheckAgent(string(p.Agent)); err != nil {
		l.Fail(root.Get("agent"), err.Error())
	}
	p.Observe = l.OneOf(root.Get("mode"), "mode", "enforce", "observe") == "observe"
	p.Default = intent.Action(cmp.Or(l.OneOf(root.Get("defaultAction"), "defaultAction", "block", "hold", "allow"), "block"))
	p.HoldAbove = l.Int(root.Get("holdAbove"), "holdAbove", 0, 1000, DefaultHoldAbove)
	if p.HoldAbove > MaxScore {
		l.Warn(root.Get("holdAbove"), fmt.Sprintf("no score is above %d, so risk alone will hold nothing", MaxScore))
	}
	if n := root.Get("internal"); n != nil && n.Kind != jsonv.Null && (n.Kind != jsonv.Array || len(n.Items) > 0) {
		p.Internal = l.patterns(n, "internal")
	}
	p.Provenance = provenance.Mode(cmp.Or(l.OneOf(root.Get("provenance"), "provenance", "off", "balanced", "strict"), "off"))
}

func (l *loader) sections(root *doc.Node) {
	l.namesProvenance = root.Get("provenance") != nil
	for key, n := range l.Members(root.Get("tools"), "tools") {
		l.tool(key, n)
	}
	l.Part = ""
	for key, n := range l.Members(root.Get("detectors"), "detectors") {
		l.detector(key, n)
	}
	l.Part = ""
	for key, n := range l.Members(root.Get("remember"), "remember") {
		l.table(key, n)
	}
	for _, action := range []intent.Action{intent.Block, intent.Hold, intent.Allow, intent.Redact} {
		l.Part = ""
		for i, n := range l.List(root.Get(string(action)), string(action)) {
			l.rule(action, i, n)
		}
	}
	l.Part = ""
	for key, n := range l.Members(root.Get("budgets"), "budgets") {
		l.budget(key, n)
	}
	l.Part = ""
	for i, n := range l.List(root.Get("waive"), "waive") {
		l.waiver(i, n)
	}
	l.Part = ""
	for i, n := range l.List(root.Get("results"), "results") {
		l.resultRule(i, n)
	}
}

func (l *loader) toolGlobs(n *doc.Node) []glob.Glob {
	var globs []glob.Glob
	for _, item := range l.Texts(n, "tool") {
		if strings.ContainsFunc(item.Text, func(r rune) bool { return r != '*' && !call.IsToolChar(r) }) ||
			len(item.Text)-strings.Count(item.Text, "*") > call.MaxName {
			l.Fail(item, fmt.Sprintf("no tool's name can match %q; use up to %d ASCII letters, digits or any of _.:/- "+
				"with * as the wildcard, and a list for several", item.Text, call.MaxName))
		}
		globs = append(globs, glob.Glob(strings.ToLower(item.Text)))
	}
	return globs
}

func (l *loader) patterns(n *doc.Node, name string) []dest.Pattern {
	var patterns []dest.Pattern
	for _, item := range l.Texts(n, name) {
		pattern, err := dest.ParsePattern(item.Text)
		if err != nil {
			l.Fail(item, fmt.Sprintf("no destination can match %q: %v", item.Text, err))
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func (l *loader) path(n *doc.Node) cond.Path {
	path, err := cond.ParsePath(n.Text)
	if err != nil {
		l.Fail(n, fmt.Sprintf("%q does not name an argument: %v", n.Text, err))
	}
	return path
}

func (l *loader) paths(n *doc.Node, name string) []cond.Path {
	var paths []cond.Path
	for _, item := range l.Texts(n, name) {
		paths = append(paths, l.path(item))
	}
	return paths
}

func (l *loader) tool(key, n *doc.Node) {
	l.Part = fmt.Sprintf("tool %q", key.Text)
	globs := l.toolGlobs(key)
	if !l.Object(n, "a tool", "class", "reversible", "cost", "destinations", "targets", "results",
		"readOnly", "askedWith", "shell", "paths", "ignore", "policy", "signals") || len(globs) == 0 {
		return
	}
	results := l.OneOf(n.Get("results"), "results", "trusted", "untrusted")
	t := Tool{
		Glob:         globs[0],
		Irreversible: l.Is(n.Get("reversible"), "reversible", jsonv.Bool) && n.Get("reversible").Text == "false",
		Cost:         l.Amount(n.Get("cost"), "cost"),
		Destinations: l.paths(n.Get("destinations"), "destinations"),
		Targets:      l.paths(n.Get("targets"), "targets"),
		Shell:        l.paths(n.Get("shell"), "shell"),
		Paths:        l.paths(n.Get("paths"), "paths"),
		Trusted:      results == "trusted",
		Untrusted:    results == "untrusted",
	}
	l.tracing(n, &t)
	t.Bindings, t.Ignore = l.bindings(n), l.ignored(n.Get("ignore"), t)
	if class := strings.ToLower(l.Text(n.Get("class"), "class")); class != "" {
		t.Classes = []string{class}
		if meant := cmp.Or(impliedClass[class], suggest.Near(class, privilegedClasses)); meant != "" && meant != class {
			l.Warn(n.Get("class"), fmt.Sprintf("class %q is not privileged; did you mean %q?", class, meant))
		}
	}
	for _, name := range append([]string{family(string(t.Glob))}, t.Classes...) {
		l.known[name] = true
	}
	l.policy.toolIndex.Add(t.Glob, len(l.policy.Tools))
	l.policy.Tools = append(l.policy.Tools, t)
}

func (l *loader) bindings(n *doc.Node) []*Binding {
	b := &Binding{Policy: l.Text(n.Get("policy"), "policy")}
	for signal, argument := range l.Members(n.Get("signals"), "signals") {
		if l.Text(argument, "the argument of "+signal.Text) != "" {
			b.Signals, b.Arguments = append(b.Signals, signal.Text), append(b.Arguments, l.path(argument))
		}
		if b.Policy == "" {
			l.Fail(signal, "signals are for an action policy; name it with policy")
		}
	}
	if b.Policy == "" {
		return nil
	}
	return []*Binding{b}
}

func (l *loader) waiver(index int, n *doc.Node) {
	l.Part = fmt.Sprintf("waive[%d]", index)
	if !l.Object(n, "a waiver", "tool", "field", "kind", "reason") {
		return
	}
	l.Require(n, "tool", "field", "kind")
	l.Text(n.Get("reason"), "reason")
	w := Waiver{Tools: l.toolGlobs(n.Get("tool")), Kinds: l.kinds(n.Get("kind"), "kind")}
	if l.Text(n.Get("field"), "field") != "" {
		w.Field = string(l.path(n.Get("field")))
	}
	l.policy.Waivers = append(l.policy.Waivers, w)
}
