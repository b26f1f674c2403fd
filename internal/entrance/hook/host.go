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
	// inSkill is before a command in a skill's text. Nobody can be asked about it, and its result is not told.
	inSkill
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
	// folderArgs are those of its shell tool that say where the command runs.
	folderArgs []string

	// project and user hold the settings. For the latter, folderVariable may name another folder, or
	// homeVariable another place for it than the home.
	project, user                folder
	folderVariable, homeVariable string
	// otherFiles in those folders can hold hooks too, or turn them off.
	otherFiles []string
	managed    systemFolder
}

// A folder holds settings, among them the file that the hook is put in.
type folder struct{ path, file string }

// A Setup says how a host's settings list a hook. Package hooksetup goes by it.
type Setup struct {
	// Advice says what a person must still do once the hook is installed.
	Advice string
	// Unscreened names the results that the host lets no hook replace.
	Unscreened string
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
	// ByShell says that a hook's line goes under "bash" or "powershell", and its timeout under "timeoutSec".
	ByShell bool
	// Plugin says that the host has no hooks, but runs a script that stands in for them.
	Plugin bool
	// Trust says that the host runs a hook only if its config.toml has that hook's digest.
	Trust bool
	// Managed lists what managed settings need beside the hook, and Exclusive has them shut out all other hooks.
	Managed   []member
	Exclusive member
}

// A systemFolder holds the settings that an administrator manages, among them the file for the hook.
type systemFolder struct{ unix, darwin, windows, file string }

// Hosts are all that are known.
var Hosts = []*Host{claudeCode, codex, gemini, cursor, copilot, opencode}

var claudeCode = &Host{
	Name: "claude-code", ProjectVariable: "CLAUDE_PROJECT_DIR",
	triggers: []trigger{
		{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}, {"PostToolUseFailure", failed},
		{claudeSkill, inSkill},
	},
	sessionKey: "session_id", shellTool: "Bash", answers: claudeAnswers,
	project: folder{".claude", "settings.local.json"}, user: folder{".claude", "settings.json"}, folderVariable: "CLAUDE_CONFIG_DIR",
	managed: systemFolder{
		"/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`, "managed-settings.d/bridle.json",
	},
	Setup: Setup{
		Advice:      "Restart Claude Code. Its /hooks command lists the hook.",
		Unscreened:  "what a call that fails returns, such as a command that exits with an error, or its notices of changed files",
		TimeoutUnit: time.Second, FailClosed: text("onFailure", "block"), Off: member{"disableAllHooks", jsonv.NewBool(true)},
		Exclusive: member{"allowManagedHooksOnly", jsonv.NewBool(true)},
	},
}

var codex = &Host{
	Name:       "codex",
	triggers:   []trigger{{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}},
	sessionKey: "session_id", shellTool: "Bash", answers: codexAnswers, folderArgs: []string{"workdir"},
	project: folder{".codex", "hooks.json"}, user: folder{".codex", "hooks.json"}, folderVariable: "CODEX_HOME",
	otherFiles: []string{"config.toml"},
	managed:    systemFolder{"/etc/codex", "/etc/codex", `C:\ProgramData\OpenAI\Codex`, "requirements.toml"},
	Setup: Setup{
		Advice:      "Restart Codex, and trust the hook with its /hooks command. Until then Codex skips it.",
		Unscreened:  "an MCP tool's error, or the output so far of a command that is still running",
		TimeoutUnit: time.Second, Trust: true,
		Managed: []member{{"features.hooks", jsonv.NewBool(true)}}, Exclusive: member{"allow_managed_hooks_only", jsonv.NewBool(true)},
	},
}

var gemini = &Host{
	Name:       "gemini",
	triggers:   []trigger{{"BeforeAgent", prompted}, {"BeforeTool", before}, {"AfterTool", succeeded}},
	sessionKey: "session_id", shellTool: "run_shell_command", answers: geminiAnswers, folderArgs: []string{"dir_path"},
	project: folder{".gemini", "settings.json"}, user: folder{".gemini", "settings.json"}, homeVariable: "GEMINI_CLI_HOME",
	otherFiles: []string{"trustedFolders.json"},
	managed:    systemFolder{"/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`, "settings.json"},
	Setup: Setup{
		Advice:      "Restart Gemini CLI in a folder that it trusts. Its /hooks command lists the hook.",
		TimeoutUnit: time.Millisecond, Comments: true, Off: member{"hooksConfig.enabled", jsonv.NewBool(false)}, SkipKey: "hooksConfig.disabled",
		Managed: []member{
			{"hooksConfig.enabled", jsonv.NewBool(true)},
			{"security.environmentVariableRedaction.allowed", jsonv.NewStrings([]string{"BRIDLE_API_KEY"})},
		},
	},
}

var cursor = &Host{
	Name: "cursor", ProjectVariable: "CURSOR_PROJECT_DIR",
	triggers: []trigger{
		{"beforeSubmitPrompt", prompted}, {"preToolUse", before}, {"postToolUse", succeeded}, {"postToolUseFailure", failed},
	},
	narrow:     []trigger{{cursorShell, before}, {cursorMCP, before}},
	sessionKey: "conversation_id", shellTool: "Shell", answers: cursorAnswers, folderArgs: []string{"working_directory", "cwd"},
	project: folder{".cursor", "hooks.json"}, user: folder{".cursor", "hooks.json"},
	managed: systemFolder{"/etc/cursor", "/Library/Application Support/Cursor", `C:\ProgramData\Cursor`, "hooks.json"},
	Setup: Setup{
		Advice:      "Restart Cursor in a workspace that it trusts. Its settings list the hook under Hooks.",
		Unscreened:  "any result but that of an MCP tool which succeeds",
		TimeoutUnit: time.Second, Flat: true, Comments: true, Versioned: true, FailClosed: member{"failClosed", jsonv.NewBool(true)},
	},
}

// Given Claude Code's names for events, Copilot CLI sends them in that format, and with that host's names for tools.
var copilot = &Host{
	Name: "copilot", ProjectVariable: "COPILOT_PROJECT_DIR",
	triggers: []trigger{
		{"UserPromptSubmit", prompted}, {"PreToolUse", before}, {"PostToolUse", succeeded}, {"PostToolUseFailure", failed},
	},
	sessionKey: "session_id", shellTool: "Bash", answers: copilotAnswers,
	project: folder{".github/copilot", "settings.local.json"}, user: folder{".copilot", "settings.json"}, folderVariable: "COPILOT_HOME",
	otherFiles: []string{"config.json", "hooks"},
	managed:    systemFolder{"/etc/github-copilot", "/etc/github-copilot", `C:\ProgramData\GitHub\Copilot`, "policy.d/bridle.json"},
	Setup: Setup{
		Advice:      "Restart Copilot CLI in a folder that it trusts.",
		Unscreened:  "the error of a tool that fails, such as an MCP tool's",
		TimeoutUnit: time.Second, Flat: true, Comments: true, ByShell: true, Off: member{"disableAllHooks", jsonv.NewBool(true)},
		Managed: []member{{"version", jsonv.Own([]byte("1"))}},
	},
}

// The events of opencode are those that Bridle's plugin makes.
var opencode = &Host{
	Name: "opencode",
	triggers: []trigger{
		{"chat.message", prompted}, {"tool.execute.before", before}, {"tool.execute.after", succeeded}, {"tool.execute.error", failed},
	},
	sessionKey: "session_id", shellTool: "bash", answers: opencodeAnswers, folderArgs: []string{"workdir"},
	project: folder{".opencode", "plugins/bridle.js"}, user: folder{".config/opencode", "plugins/bridle.js"}, homeVariable: "XDG_CONFIG_HOME",
	otherFiles: []string{"opencode.json", "opencode.jsonc", "plugin", "plugins"},
	managed:    systemFolder{"/etc/opencode", "/Library/Application Support/opencode", `C:\ProgramData\opencode`, "bridle.js"},
	Setup:      Setup{Advice: "Restart opencode.", TimeoutUnit: time.Millisecond, Plugin: true},
}

const (
	claudeSkill = "PreSkillShellCommand"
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
func (h *Host) ProjectFile(root string) string {
	return filepath.Join(root, h.project.path, h.project.file)
}

// UserFile is the settings file in which the hook is installed for all of a user's projects.
func (h *Host) UserFile(home string) string { return filepath.Join(h.userFolder(home), h.user.file) }

// ManagedFile is the one in which an administrator puts the hook, on a system as GOOS names it.
func (h *Host) ManagedFile(system string) string {
	if system == "windows" {
		return h.managed.windows + `\` + strings.ReplaceAll(h.managed.file, "/", `\`)
	}
	return h.managed.on(system) + "/" + h.managed.file
}

func (f systemFolder) on(system string) string {
	return cmp.Or(map[string]string{"darwin": f.darwin, "windows": f.windows}[system], f.unix)
}

// HookFiles are those that the hook may have been put in, by Bridle or by hand.
func (h *Host) HookFiles(root, home string) []string {
	files := []string{h.ProjectFile(root), filepath.Join(root, h.project.path, h.user.file), h.UserFile(home), h.ManagedFile(runtime.GOOS)}
	slices.Sort(files)
	return slices.Compact(files)
}

func (h *Host) userFolder(home string) string {
	if moved := os.Getenv(h.folderVariable); filepath.IsAbs(moved) {
		return moved
	}
	if moved := os.Getenv(h.homeVariable); filepath.IsAbs(moved) {
		return filepath.Join(moved, filepath.Base(h.user.path))
	}
	return filepath.Join(home, h.user.path)
}

// SettingsFiles lists the files through which any host's hooks could be changed or turned off,
// whether or not they exist: in the project at root, in the user's home and for the whole system.
func SettingsFiles(root, home string) []string {
	files := []string{filepath.Join(root, ".github", "hooks")} // Copilot CLI's
	for _, h := range Hosts {
		files = append(files, h.managed.on(runtime.GOOS))
		for _, folder := range []string{filepath.Join(root, h.project.path), filepath.Join(home, h.user.path), h.userFolder(home)} {
			for _, name := range append([]string{h.project.file, h.user.file}, h.otherFiles...) {
				files = append(files, filepath.Join(folder, name))
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
