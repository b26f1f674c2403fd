package transcript

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// Claude Code has a line for each message. A result's toolUseResult is what its hook gets.
var claudeCode = &format{
	host: "claude-code", folder: ".claude/projects", variable: "CLAUDE_CONFIG_DIR", moves: ".claude",
	prompted: "UserPromptSubmit", before: "PreToolUse", after: "PostToolUse",
	begins: func(line jsonv.Value) bool {
		return line.Get("sessionId").Kind == jsonv.String && line.Get("message").Kind == jsonv.Object
	},
	read: func(c *conversation, line jsonv.Value) {
		kind, content := line.Get("type").Text, line.Get("message").Get("content")
		if kind != "user" && kind != "assistant" {
			return
		}
		c.session, c.subagent = line.Get("sessionId").Text, line.Get("isSidechain").Text == "true"
		c.enter(line.Get("cwd").Text)
		isPrompt := kind == "user" && line.Get("isMeta").Text != "true" && line.Get("isCompactSummary").Text != "true"
		for _, part := range content.Items() {
			switch part.Get("type").Text {
			case "tool_use":
				c.call(part.Get("id").Text, part.Get("name").Text, part.Get("input"), "")
			case "tool_result":
				c.result(part.Get("tool_use_id").Text, cmp.Or(line.Get("toolUseResult"), part.Get("content")))
				isPrompt = false
			}
		}
		if isPrompt {
			c.prompt(textOf(content))
		}
	},
}

// Gemini CLI writes a message again whenever it changes, and used to keep them all in one object.
var gemini = &format{
	host: "gemini", folder: ".gemini/tmp", variable: "GEMINI_CLI_HOME",
	prompted: "BeforeAgent", before: "BeforeTool", after: "AfterTool",
	begins: func(line jsonv.Value) bool { return line.Get("projectHash").Kind == jsonv.String },
	read: func(c *conversation, line jsonv.Value) {
		if c.session == "" {
			c.session, c.subagent = line.Get("sessionId").Text, line.Get("kind").Text == "subagent"
			c.enter(geminiProject(c.file))
		}
		for _, list := range []jsonv.Value{jsonv.NewArray([]jsonv.Value{line}), line.Get("messages"), line.Get("$set").Get("messages")} {
			for _, message := range list.Items() {
				c.geminiMessage(message)
			}
		}
	},
}

func (c *conversation) geminiMessage(message jsonv.Value) {
	c.at(message.Get("timestamp"))
	if id, text := message.Get("id").Text, textOf(message.Get("content")); message.Get("type").Text == "user" && !c.done[id] {
		c.done[id] = true
		if !strings.HasPrefix(text, "<session_context>") && !strings.HasPrefix(text, "<hook_context>") {
			c.prompt(text)
		}
	}
	for _, call := range message.Get("toolCalls").Items() {
		id := call.Get("id").Text
		c.call(id, call.Get("name").Text, call.Get("args"), "")
		for _, part := range call.Get("result").Items() {
			if response := part.Get("functionResponse").Get("response"); response.Kind == jsonv.Object {
				c.result(id, jsonv.Value{}.With("llmContent", cmp.Or(response.Get("output"), response.Get("error"))))
			}
		}
	}
}

// geminiProject reads the project from the file beside the folder of chats. A subagent's lies one folder deeper.
func geminiProject(file string) string {
	for _, up := range []string{"..", "../.."} {
		if root, err := textio.ReadFile(filepath.Join(filepath.Dir(file), up, ".project_root"), 8<<10); err == nil {
			return strings.TrimSpace(string(root))
		}
	}
	return ""
}
