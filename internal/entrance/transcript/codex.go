package transcript

import (
	"cmp"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// Codex keeps what the model asked for, and an item for what then ran, with the same id. A call that the JavaScript of
// its exec tool makes has just the item. Its hook knows every shell tool as Bash.
var codex = &format{
	host: "codex", folder: ".codex/sessions", variable: "CODEX_HOME", moves: ".codex",
	prompted: "UserPromptSubmit", before: "PreToolUse", after: "PostToolUse",
	begins: func(line jsonv.Value) bool { return line.Get("type").Text == "session_meta" },
	read: func(c *conversation, line jsonv.Value) {
		p := line.Get("payload")
		switch id := p.Get("call_id").Text; cmp.Or(p.Get("type").Text, line.Get("type").Text) {
		case "session_meta":
			c.session = cmp.Or(p.Get("session_id").Text, p.Get("id").Text)
			c.subagent = p.Get("source").Get("subagent").Kind != jsonv.Missing
			c.enter(p.Get("cwd").Text)
		case "turn_context":
			c.enter(p.Get("cwd").Text)
		case "user_message":
			c.prompt(p.Get("message").Text)
		case "function_call":
			args, _ := jsonv.Parse([]byte(p.Get("arguments").Text), math.MaxUint8) // The hook refuses what is no object.
			c.codexFunction(id, p.Get("namespace").Text, p.Get("name").Text, args)
		case "custom_tool_call":
			if p.Get("name").Text == "apply_patch" {
				c.call(id, "apply_patch", object("command", p.Get("input").Text), "")
			}
		case "function_call_output", "custom_tool_call_output":
			c.result(id, jsonv.NewString(textOf(p.Get("output"))))
		case "item_completed":
			c.codexItem(p.Get("item"))
		}
	},
}

func (c *conversation) codexFunction(id, namespace, name string, args jsonv.Value) {
	switch {
	case namespace == "" && slices.Contains([]string{"write_stdin", "wait"}, name): // They fire no hook.
	case namespace == "" && slices.Contains([]string{"exec_command", "shell", "shell_command"}, name):
		dir := args.Get("workdir").Text
		if dir != "" && !filepath.IsAbs(dir) {
			dir = filepath.Join(c.cwd, dir)
		}
		c.call(id, "Bash", commandOf(cmp.Or(args.Get("cmd"), args.Get("command"))), dir)
	case strings.HasPrefix(namespace, "mcp__"):
		c.call(id, strings.TrimSuffix(namespace, "__")+"__"+name, args, "")
	default:
		c.call(id, namespace+name, args, "")
	}
}

func (c *conversation) codexItem(item jsonv.Value) {
	switch id := item.Get("id").Text; item.Get("type").Text {
	case "UserMessage":
		c.prompt(textOf(item.Get("content")))
	case "CommandExecution":
		dir := item.Get("cwd").Text
		if u, err := url.Parse(dir); err == nil && u.Scheme == "file" {
			dir = u.Path
		}
		if source := item.Get("source").Text; source != "user_shell" && source != "unified_exec_interaction" {
			c.call(id, "Bash", commandOf(item.Get("command")), dir)
			c.result(id, item.Get("aggregated_output"))
		}
	case "FileChange":
		c.call(id, "apply_patch", object("command", patchOf(item.Get("changes"))), "")
	case "McpToolCall":
		args := item.Get("arguments")
		if args.Kind <= jsonv.Null {
			args = jsonv.NewObject(nil, nil)
		}
		c.call(id, "mcp__"+item.Get("server").Text+"__"+item.Get("tool").Text, args, "")
		c.result(id, item.Get("result"))
	}
}

// commandOf takes the line out of the shell that Codex starts for it.
func commandOf(command jsonv.Value) jsonv.Value {
	if words := command.Items(); command.Kind == jsonv.Array && len(words) == 3 && strings.HasSuffix(words[0].Text, "sh") &&
		(words[1].Text == "-lc" || words[1].Text == "-c") {
		command = words[2]
	}
	return jsonv.Value{}.With("command", command)
}

// patchOf writes a patch that makes some changes.
func patchOf(changes jsonv.Value) string {
	lines := []string{"*** Begin Patch"}
	for i, path := range changes.Keys() {
		change := changes.Items()[i]
		switch change.Get("type").Text {
		case "add":
			lines = append(lines, "*** Add File: "+path, "+"+strings.ReplaceAll(strings.TrimSuffix(change.Get("content").Text, "\n"), "\n", "\n+"))
		case "delete":
			lines = append(lines, "*** Delete File: "+path)
		default:
			lines = append(lines, "*** Update File: "+path)
			if to := change.Get("move_path"); to.Kind == jsonv.String {
				lines = append(lines, "*** Move to: "+to.Text)
			}
			lines = append(lines, strings.TrimSuffix(change.Get("unified_diff").Text, "\n"))
		}
	}
	return strings.Join(append(lines, "*** End Patch"), "\n")
}
