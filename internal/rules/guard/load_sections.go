package guard

import (
	"fmt"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
)

func (l *loader) tool(key, n *doc.Node) {
	l.Part = fmt.Sprintf("tool %q", key.Text)
	globs := l.toolGlobs(key)
	if !l.Object(n, "a tool", "class", "reversible", "cost", "destinations", "targets", "results",
		"shell", "paths", "ignore", "policy", "signals") || len(globs) == 0 {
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
	t.Bindings, t.Ignore = l.bindings(n), l.ignored(n.Get("ignore"), t)
	if class := strings.ToLower(l.Text(n.Get("class"), "class")); class != "" {
		t.Classes = []string{class}
		if meant, ok := impliedClass[class]; ok && meant != class {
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

var windows = map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": LongestWindow}

func (l *loader) budget(key, n *doc.Node) {
	l.Part = fmt.Sprintf("budget %q", key.Text)
	if !l.Object(n, "a budget", "tool", "sum", "limit", "per") {
		return
	}
	l.Require(n, "limit", "per")
	per := l.OneOf(n.Get("per"), "per", "second", "minute", "hour", "day")
	b := Budget{Name: l.Label(key, "a budget's name"), Tools: l.toolGlobs(n.Get("tool")), Window: windows[per]}
	if l.Text(n.Get("sum"), "sum") != "" {
		b.Sum = l.path(n.Get("sum"))
		if b.Tools == nil {
			l.Warn(n, fmt.Sprintf("with no tool, this blocks every call that lacks the argument %s", b.Sum))
		}
	}
	if limit := l.Amount(n.Get("limit"), "limit"); limit.Kind == jsonv.Number {
		b.Limit, b.Terms = limit.Rat(), limit.Normal()+" per "+per
	}
	l.policy.Budgets = append(l.policy.Budgets, b)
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
