package replay

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/decide"
)

var errSecret = Finding{Cause: history.Secret, Why: "its verdict may depend on the value of a secret, which is not stored"}

// readsSecret reports whether a policy may look at a value for which the call has a stand-in.
// Hosts and shell syntax are never concealed, so destinations and commands read as they did.
func readsSecret(e *history.Entry, j *decide.Judged) bool {
	if e.Secrets == nil {
		return false
	}
	name := strings.ToLower(e.Tool)
	concerns := func(tools []glob.Glob) bool { return tools == nil || glob.Any(tools, name) }
	for i := range j.Guard.Guard.Rules {
		if r := &j.Guard.Guard.Rules[i]; r.When != nil && concerns(r.Tools) && tests(r.When, e.Secrets) {
			return true
		}
	}
	var read []cond.Path
	for _, b := range j.Guard.Guard.Budgets {
		if b.Sum != "" && concerns(b.Tools) {
			read = append(read, b.Sum)
		}
	}
	for _, t := range j.Guard.Guard.Tools {
		for _, b := range t.Bindings {
			if t.Glob.Match(name) {
				read = append(read, b.Arguments...)
			}
		}
	}
	return inArgs(e.Secrets, read...) ||
		slices.ContainsFunc(j.Bindings, func(b decide.Binding) bool { return b.Item != nil && requestHides(b.Item.Action, e.Secrets) })
}

func tests(n cond.Node, secrets []call.Hit) bool {
	within := func(n cond.Node) bool { return tests(n, secrets) }
	switch n := n.(type) {
	case cond.All:
		return slices.ContainsFunc(n, within)
	case cond.Any:
		return slices.ContainsFunc(n, within)
	case *cond.Compare:
		return n.Op != cond.Exists && inArgs(secrets, n.Path)
	}
	return true // An expression can read anything.
}

func inArgs(secrets []call.Hit, paths ...cond.Path) bool {
	return slices.ContainsFunc(secrets, func(hit call.Hit) bool {
		return hit.Part == "args" && slices.ContainsFunc(paths, func(p cond.Path) bool { return p.Covers(hit.Path()) })
	})
}

func requestHides(p *action.Policy, secrets []call.Hit) bool {
	in := func(part string) bool {
		return slices.ContainsFunc(secrets, func(hit call.Hit) bool { return hit.Part == part })
	}
	return in("signals") || slices.ContainsFunc(p.Fields(), func(field cond.Path) bool {
		if parameter, ok := strings.CutPrefix(string(field), "parameters."); ok {
			return inArgs(secrets, cond.Path(parameter))
		}
		return in("target")
	})
}
