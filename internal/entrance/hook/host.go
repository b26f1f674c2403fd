// Package hook answers the hooks of coding agents, and installs itself in their settings.
// These hosts run a tool when its hook fails, so every failure here ends in a denial.
package hook

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

// A stage is the point in the agent's work at which a hook runs.
type stage uint8

const (
	unknownStage stage = iota
	prompted
	before
	succeeded
	failed
)

// A trigger is an event as a host names it.
type trigger struct {
	name  string
	stage stage
}

// A Host is a coding agent: the events that it sends, the answers that it understands and
// where it keeps its hooks.
type Host struct {
	Name string
	// Advice says what a person must still do once the hook is installed.
	Advice string

	// triggers are installed. Those in narrow are answered too, but cover single tools.
	triggers, narrow []trigger
	sessionKey       string
	// projectVariable names the project's folder, where the host may run a hook in another.
	projectVariable string
	shellTool       string
	answers         dialect

	// folder holds the settings, in the project and in the home, unless folderVariable moves the latter.
	folder, folderVariable string
	projectFile, userFile  string
	// otherFiles in the folder can hold hooks too, or turn them off.
	otherFiles []string
	// flat says that an event lists its hooks with no matcher group around them.
	flat        bool
	timeoutUnit time.Duration
	// closed is the member of a hook that makes the host deny when the hook fails.
	closed member
	// comments says that the host reads settings that have them.
	comments bool
}

var claudeCode = &Host{
	Name:   "claude-code",
	Advice: "Restart Claude Code. Its /hooks command lists the hook.",
	triggers: []trigger{
		{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}, {"PostToolUseFailure", failed},
	},
	sessionKey: "session_id", projectVariable: "CLAUDE_PROJECT_DIR", shellTool: "Bash", answers: claudeAnswers,
	folder: ".claude", folderVariable: "CLAUDE_CONFIG_DIR", projectFile: "settings.local.json", userFile: "settings.json",
	timeoutUnit: time.Second, closed: text("onFailure", "block"),
}

var codex = &Host{
	Name:       "codex",
	Advice:     "Restart Codex, and trust the hook with its /hooks command. Until then Codex skips it.",
	triggers:   []trigger{{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}},
	sessionKey: "session_id", shellTool: "Bash", answers: codexAnswers,
	folder: ".codex", folderVariable: "CODEX_HOME", projectFile: "hooks.json", userFile: "hooks.json", otherFiles: []string{"config.toml"},
	timeoutUnit: time.Second,
}

var gemini = &Host{
	Name:       "gemini",
	Advice:     "Restart Gemini CLI in a folder that it trusts. Its /hooks command lists the hook.",
	triggers:   []trigger{{"BeforeAgent", prompted}, {"BeforeTool", before}, {"AfterTool", succeeded}},
	sessionKey: "session_id", shellTool: "run_shell_command", answers: geminiAnswers,
	folder: ".gemini", projectFile: "settings.json", userFile: "settings.json", otherFiles: []string{"trustedFolders.json"},
	timeoutUnit: time.Millisecond, comments: true,
}

var cursor = &Host{
	Name:   "cursor",
	Advice: "Restart Cursor in a workspace that it trusts. Its settings list the hook under Hooks.",
	triggers: []trigger{
		{"beforeSubmitPrompt", prompted}, {"preToolUse", before}, {"postToolUse", succeeded}, {"postToolUseFailure", failed},
	},
	narrow:     []trigger{{cursorShell, before}, {cursorMCP, before}},
	sessionKey: "conversation_id", projectVariable: "CURSOR_PROJECT_DIR", shellTool: "Shell", answers: cursorAnswers,
	folder: ".cursor", projectFile: "hooks.json", userFile: "hooks.json",
	flat: true, comments: true, timeoutUnit: time.Second, closed: member{"failClosed", jsonv.NewBool(true)},
}

const (
	cursorShell = "beforeShellExecution"
	cursorMCP   = "beforeMCPExecution"
)

// Hosts are all that are known.
var Hosts = []*Host{claudeCode, codex, gemini, cursor}

// Named returns the host with a name.
func Named(name string) (*Host, error) {
	var names []string
	for _, h := range Hosts {
		if h.Name == name {
			return h, nil
		}
		names = append(names, h.Name)
	}
	return nil, fmt.Errorf("host %q is unknown; use one of %s", call.Shown(name), strings.Join(names, ", "))
}

func (h *Host) stageOf(event string) stage {
	for _, t := range slices.Concat(h.triggers, h.narrow) {
		if t.name == event {
			return t.stage
		}
	}
	return unknownStage
}

// eventAt names the event that is installed for a stage.
func (h *Host) eventAt(s stage) string {
	return h.triggers[slices.IndexFunc(h.triggers, func(t trigger) bool { return t.stage == s })].name
}

// A member is a key of a JSON object, with its value.
type member struct {
	key   string
	value jsonv.Value
}

func text(key, value string) member { return member{key, jsonv.NewString(value)} }

// object leaves out a member that has the zero Value.
func object(members ...member) jsonv.Value {
	v := jsonv.NewObject(nil, nil)
	for _, m := range members {
		v = v.With(m.key, m.value)
	}
	return v
}

func list(items ...jsonv.Value) jsonv.Value { return jsonv.NewArray(items) }
