package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/rules/cond"
)

// Describe returns a call that has come by another entrance as a hook would have it judged, so that a coding agent's
// policy means the same there. schema is the tool's, if that is known, and declared lists the arguments that the policy
// takes for command lines.
func Describe(m local.Machine, cwd, tool string, args, schema jsonv.Value, declared []cond.Path) intent.Intent {
	if lines := args.Get("commands"); tool == "shell" && lines.Kind == jsonv.Array {
		all := slices.Clone(lines.Items())
		if line, isList := lineOf(args.Get("command")); isList {
			all = append(all, jsonv.NewString(line))
		} else if args.Get("command").Kind == jsonv.String {
			all = append(all, args.Get("command"))
		}
		args = args.With("command", jsonv.NewString(oneLine(all)))
	}
	e := &event{host: codex, fields: object(text("tool_name", tool), member{"tool_input", args})}
	notOfOperation := func(key string) bool { return key != "type" && key != "path" && key != "diff" }
	if tool == "apply_patch" && args.Get("path").Kind == jsonv.String && !slices.ContainsFunc(args.Keys(), notOfOperation) {
		// The Responses API's own names its file apart.
		e.fields = e.fields.With("tool_name", jsonv.NewString("edit"))
	}
	c, doubt := e.toolCall(cwd, declared)
	host := m.Describe(tool, c.named(e.tool()), c.cwd, c.shell)
	doubt = cmp.Or(doubt, checkFolder(tool, args, schema.Get("properties").Keys()))
	if doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	return intent.Intent{Tool: tool, Args: c.args.Literal(), Cwd: c.cwd, Host: host}
}

// oneLine returns a line that does all that a list of lines may: run each in a shell of its own, or all in one.
func oneLine(lines []jsonv.Value) string {
	var apart, together []string
	for _, line := range lines {
		apart, together = append(apart, "sh -c "+Quote(line.Text)), append(together, line.Text)
	}
	if len(lines) == 1 {
		return together[0]
	}
	return strings.Join(append(apart, together...), "\n")
}
