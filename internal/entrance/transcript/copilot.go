package transcript

import (
	"cmp"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// Copilot CLI has a line for each event of a session.
var copilot = &format{
	host: "copilot", folder: ".copilot/session-state", variable: "COPILOT_HOME", moves: ".copilot",
	prompted: "UserPromptSubmit", before: "PreToolUse", after: "PostToolUse",
	begins: func(line jsonv.Value) bool { return line.Get("type").Text == "session.start" },
	read: func(c *conversation, line jsonv.Value) {
		data := line.Get("data")
		switch id := data.Get("toolCallId").Text; line.Get("type").Text {
		case "session.start":
			c.session = data.Get("sessionId").Text
			c.enter(data.Get("context").Get("cwd").Text)
		case "session.context_changed":
			c.enter(data.Get("cwd").Text)
		case "user.message":
			source := data.Get("source").Text
			c.subagent = line.Get("agentId").Text != "" || source != "" && source != "user"
			c.prompt(data.Get("content").Text)
		case "tool.execution_start":
			name := data.Get("toolName").Text
			c.call(id, cmp.Or(copilotNames[name], name), cmp.Or(data.Get("arguments"), jsonv.NewObject(nil, nil)), "")
		case "tool.execution_complete":
			c.result(id, cmp.Or(data.Get("result").Get("content"), data.Get("error").Get("message")))
		}
	},
}

// copilotNames are those of Claude Code, which Copilot CLI gives its hook in place of its own.
var copilotNames = map[string]string{
	"bash": "Bash", "powershell": "Bash", "view": "Read", "create": "Write", "edit": "Edit", "str_replace_editor": "Edit",
	"apply_patch": "Edit", "grep": "Grep", "rg": "Grep", "glob": "Glob", "web_fetch": "WebFetch", "web_search": "WebSearch",
	"ask_user": "AskUserQuestion", "update_todo": "TodoWrite", "task": "Agent",
}
