package hook

import (
	"cmp"
	"fmt"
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
	doubt = cmp.Or(doubt, checkFolder(tool, args, schema))
	if doubt != nil {
		host.Veto = cmp.Or(host.Veto, doubt.Error())
	}
	return intent.Intent{Tool: tool, Args: c.args.Literal(), Cwd: c.cwd, Host: host}
}

// ownFolderArgs gives the argument that moves the command of a tool which may come with no schema.
var ownFolderArgs = map[string]string{"exec_command": "workdir", "local_shell": "working_directory"}

// checkFolder refuses a folder in an argument that the tool is not known to have. Its
// client may ignore that one, and run the command in another folder than was judged.
func checkFolder(tool string, args, schema jsonv.Value) error {
	if !slices.Contains(shellTools, strings.ToLower(tool)) {
		return nil
	}
	for _, name := range folderArgs {
		isOwn := name == ownFolderArgs[tool] || schema.Get("properties").Get(name).Kind != jsonv.Missing
		if dir := args.Get(name); dir.Kind == jsonv.String && dir.Text != "" && !isOwn {
			return fmt.Errorf("the tool has no argument %s, so it is in doubt where the command runs; leave it out, and use cd", name)
		}
	}
	return nil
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
