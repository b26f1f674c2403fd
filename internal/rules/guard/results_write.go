package guard

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/does"
)

// writesMask returns why a call is refused if it would put a result's mask into a file, in place of the value that it hides.
func (k *Case) writesMask() (reason string) {
	if k.policy.Results == nil || !k.mayWrite() {
		return ""
	}
	k.call.Args.Rewrite(func(path []jsonv.Step, text string, _ bool) string {
		for rest := text; reason == "" && strings.Contains(rest, maskStart); {
			_, rest, _ = strings.Cut(rest, maskStart)
			kind, _, _ := strings.Cut(rest[:min(len(rest), call.MaxName)], "]")
			if key := strings.ToLower(path[0].Key); k.policy.masks(kind) && !containsAny(key, "pattern", "query", "description") {
				reason = "argument " + call.Shown(path[0].Key) + " has the mask " + maskStart + kind + "], which stands for a value that you were " +
					"not shown, and writing it would destroy that value; edit just the lines around it, or ask the user to make the change"
			}
		}
		return text
	})
	return reason
}

// mayWrite reports whether the call may put its own text into a file.
func (k *Case) mayWrite() bool {
	w := k.work
	if w == nil {
		return containsAny(k.name, "write", "edit", "patch", "replace", "create_file", "update_file") && !strings.Contains(k.name, "todo")
	}
	writes := func(s *does.Step) bool {
		return s.Name != "git" && !s.Only(does.Reads, does.Queries, does.Fetches, does.Builds)
	}
	return w.lines == nil || w.files != nil || w.doubt() != "" || slices.ContainsFunc(w.lines, func(l *line) bool {
		return l.Redirects != nil || slices.ContainsFunc(l.Steps, writes)
	})
}

const maskStart = "[REDACTED:"

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// masks reports whether some rule masks a kind in results.
func (p *Policy) masks(kind string) bool {
	f := intent.Finding{Category: p.category(kind), Kind: kind}
	return f.Category != kind && slices.ContainsFunc(p.Results, func(r ResultRule) bool { return !r.Withhold && named(r.Carrying, f) })
}
