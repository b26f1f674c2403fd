package hook

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/gate/local"
)

// asks reports whether the host would put a hold to a person. Where that is in doubt it is queued, which loses nothing.
func (e *event) asks(m local.Machine) bool {
	switch {
	case e.answers().ask == nil:
		return false
	case e.host == claudeCode:
		return claudeAsks(e.get("permission_mode"))
	case e.host == copilot:
		return hostProcess().interactive("--acp", "--autopilot", "--server", "--headless")
	}
	return slices.Contains(geminiAsks, e.tool()) && e.fields.Get("mcp_context").Kind <= jsonv.Null &&
		os.Getenv("CI") != "true" && os.Getenv("GITHUB_ACTIONS") != "true" &&
		hostProcess().interactive("--acp", "--experimental-acp", "--policy", "--admin-policy") && !e.geminiMayDeny(m)
}

func claudeAsks(mode string) bool {
	entrance := os.Getenv("CLAUDE_CODE_ENTRYPOINT")
	headless := os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0" || entrance == "mcp" ||
		strings.HasPrefix(entrance, "sdk") || strings.HasSuffix(entrance, "github-action")
	// In a terminal it is known to ask even when its own permissions are skipped.
	return !headless && mode != "dontAsk" && (mode != "bypassPermissions" || entrance == "cli")
}

// geminiAsks lists the tools for which Gemini CLI is told to ask. It runs some others unasked, such as those of an MCP server
// that its user trusts. And "ask" takes the place of its own denial, as of an edit in plan mode, which a hook cannot see.
var geminiAsks = []string{
	"run_shell_command", "read_file", "read_many_files", "list_directory", "glob", "grep_search", "web_fetch", "google_web_search",
}

// geminiMayDeny reports whether Gemini CLI has any rule of its own that might deny the call. It looks for words, and reads no rule.
func (e *event) geminiMayDeny(m local.Machine) bool {
	denials := map[string][]string{
		"policies/*.toml": {"deny"}, "extensions/*/policies/*.toml": {"deny"}, "extensions/*/gemini-extension.json": {"excludeTools"},
		"s*.json": {`"exclude"`, `"core"`, `"excludeTools"`, `"coreTools"`, `olicyPaths"`},
	}
	folders := []string{
		filepath.Join(m.Root, gemini.project.path), filepath.Join(e.get("cwd"), gemini.project.path),
		gemini.userFolder(m.Home), gemini.managed.on(runtime.GOOS),
	}
	for _, folder := range folders {
		for pattern, words := range denials {
			files, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are sound.
			for _, file := range files {
				text, err := textio.ReadFile(filepath.Join(folder, file), 1<<20)
				if err != nil || slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
					return true
				}
			}
		}
	}
	return os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH")+os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") != "" ||
		bytes.Contains(e.input().Literal(), []byte("gha-creds-")) // It has a rule built in for these files.
}
