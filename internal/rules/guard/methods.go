package guard

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
)

// mcpMethods are what the MCP proxy judges as calls besides tools. It lets no tool have one of these names.
var mcpMethods = []string{"resources/read", "prompts/get", "tasks/update", "elicitation/create", "sampling/createmessage"}

// unlistedMethod reports whether the call is for one of those, and no allow rule names it. The default
// action is then not for it: a policy that lists tools alone has always let these through.
func (k *Case) unlistedMethod() bool {
	if !slices.Contains(mcpMethods, k.name) || k.call.Host.Get("source").Text == "" {
		return false
	}
	names := func(g glob.Glob) bool { return strings.Contains(string(g), "/") && g.Match(k.name) }
	return !slices.ContainsFunc(k.policy.Rules, func(r Rule) bool { return r.Action == intent.Allow && slices.ContainsFunc(r.Tools, names) })
}
