package hook

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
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
// where it keeps its hooks. To add one, describe it below and list it in Hosts.
type Host struct {
	Name string
	// ProjectVariable names the project's folder, where the host may run a hook in another.
	ProjectVariable string
	Setup           Setup

	// triggers are installed. Those in narrow are answered too, but cover single tools.
	triggers, narrow      []trigger
	sessionKey, shellTool string
	answers               dialect

	// folder holds the settings, in the project and in the home. For the latter,
	// folderVariable may name another folder, or homeVariable another home.
	folder, folderVariable, homeVariable string
	projectFile, userFile                string
	// otherFiles in the folder can hold hooks too, or turn them off.
	otherFiles []string
	managed    systemFolder
}

// A Setup says how a host's settings list a hook. Package hooksetup goes by it.
type Setup struct {
	// Advice says what a person must still do once the hook is installed.
	Advice string
	// Flat says that an event lists its hooks with no matcher group around them.
	Flat bool
	// Comments says that the host reads settings that have them, and Versioned that it needs "version": 1.
	Comments, Versioned bool
	TimeoutUnit         time.Duration
	// FailClosed is the member of a hook that makes the host deny when the hook fails.
	FailClosed member
	// Off turns all hooks off, and SkipKey lists those that are not run. In both, a dot leads into an object.
	Off     member
	SkipKey string
}

// A systemFolder holds the settings that an administrator manages.
type systemFolder struct{ unix, darwin, windows string }

// Hosts are all that are known.
var Hosts = []*Host{claudeCode, codex, gemini, cursor}

var claudeCode = &Host{
	Name: "claude-code", ProjectVariable: "CLAUDE_PROJECT_DIR",
	triggers: []trigger{
		{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}, {"PostToolUseFailure", failed},
	},
	sessionKey: "session_id", shellTool: "Bash", answers: claudeAnswers,
	folder: ".claude", folderVariable: "CLAUDE_CONFIG_DIR", projectFile: "settings.local.json", userFile: "settings.json",
	managed: systemFolder{"/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`},
	Setup: Setup{
		Advice:      "Restart Claude Code. Its /hooks command lists the hook.",
		TimeoutUnit: time.Second, FailClosed: text("onFailure", "block"), Off: member{"disableAllHooks", jsonv.NewBool(true)},
	},
}

var codex = &Host{
	Name:       "codex",
	triggers:   []trigger{{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}},
	sessionKey: "session_id", shellTool: "Bash", answers: codexAnswers,
	folder: ".codex", folderVariable: "CODEX_HOME", projectFile: "hooks.json", userFile: "hooks.json", otherFiles: []string{"config.toml"},
	managed: systemFolder{"/etc/codex", "/etc/codex", `C:\ProgramData\OpenAI\Codex`},
	Setup: Setup{
		Advice:      "Restart Codex, and trust the hook with its /hooks command. Until then Codex skips it.",
		TimeoutUnit: time.Second,
	},
}

var gemini = &Host{
	Name:       "gemini",
	triggers:   []trigger{{"BeforeAgent", prompted}, {"BeforeTool", before}, {"AfterTool", succeeded}},
	sessionKey: "session_id", shellTool: "run_shell_command", answers: geminiAnswers,
	folder: ".gemini", homeVariable: "GEMINI_CLI_HOME", projectFile: "settings.json", userFile: "settings.json",
	otherFiles: []string{"trustedFolders.json"},
	managed:    systemFolder{"/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`},
	Setup: Setup{
		Advice:      "Restart Gemini CLI in a folder that it trusts. Its /hooks command lists the hook.",
		TimeoutUnit: time.Millisecond, Comments: true, Off: member{"hooksConfig.enabled", jsonv.NewBool(false)}, SkipKey: "hooksConfig.disabled",
	},
}

var cursor = &Host{
	Name: "cursor", ProjectVariable: "CURSOR_PROJECT_DIR",
	triggers: []trigger{
		{"beforeSubmitPrompt", prompted}, {"preToolUse", before}, {"postToolUse", succeeded}, {"postToolUseFailure", failed},
	},
	narrow:     []trigger{{cursorShell, before}, {cursorMCP, before}},
	sessionKey: "conversation_id", shellTool: "Shell", answers: cursorAnswers,
	folder: ".cursor", projectFile: "hooks.json", userFile: "hooks.json",
	managed: systemFolder{"/etc/cursor", "/Library/Application Support/Cursor", `C:\ProgramData\Cursor`},
	Setup: Setup{
		Advice:      "Restart Cursor in a workspace that it trusts. Its settings list the hook under Hooks.",
		TimeoutUnit: time.Second, Flat: true, Comments: true, Versioned: true, FailClosed: member{"failClosed", jsonv.NewBool(true)},
	},
}

const (
	cursorShell = "beforeShellExecution"
	cursorMCP   = "beforeMCPExecution"
)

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

// CallEvent names the event that comes before every call.
func (h *Host) CallEvent() string { return h.eventAt(before) }

// Events names those that the hook must be installed for.
func (h *Host) Events() (names []string) {
	for _, t := range h.triggers {
		names = append(names, t.name)
	}
	return names
}

// IsEvent reports whether Bridle answers an event of this name for any host.
func IsEvent(name string) bool {
	return slices.ContainsFunc(Hosts, func(h *Host) bool { return h.stageOf(name) != unknownStage })
}

// ProjectFile is the settings file in which the hook is installed for one project.
func (h *Host) ProjectFile(root string) string { return filepath.Join(root, h.folder, h.projectFile) }

// UserFile is the settings file in which the hook is installed for all of a user's projects.
func (h *Host) UserFile(home string) string { return filepath.Join(h.userFolder(home), h.userFile) }

// HookFiles are those that the hook may have been put in, by Bridle or by hand.
func (h *Host) HookFiles(root, home string) []string {
	files := []string{h.ProjectFile(root), filepath.Join(root, h.folder, h.userFile), h.UserFile(home)}
	slices.Sort(files)
	return slices.Compact(files)
}

func (h *Host) userFolder(home string) string {
	if moved := os.Getenv(h.folderVariable); filepath.IsAbs(moved) {
		return moved
	}
	if moved := os.Getenv(h.homeVariable); filepath.IsAbs(moved) {
		home = moved
	}
	return filepath.Join(home, h.folder)
}

// SettingsFiles lists the files through which any host's hooks could be changed or turned off,
// whether or not they exist: in the project at root, in the user's home and for the whole system.
func SettingsFiles(root, home string) []string {
	var files []string
	for _, h := range Hosts {
		files = append(files, cmp.Or(map[string]string{"darwin": h.managed.darwin, "windows": h.managed.windows}[runtime.GOOS], h.managed.unix))
		for _, folder := range []string{filepath.Join(root, h.folder), filepath.Join(home, h.folder), h.userFolder(home)} {
			for _, name := range append([]string{h.projectFile, h.userFile}, h.otherFiles...) {
				files = append(files, filepath.Join(folder, name))
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
