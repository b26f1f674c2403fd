package hook

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

const filePolicy = `
defaultAction: allow
tools:
  Bash: {shell: command, paths: [paths]}
  Monitor: {shell: command, destinations: [url]}
  "*": {paths: [file_path, dir_path, path, paths, glob, include, include_pattern]}
block: [{touches: ["**/.env", "kept/**"]}, {runs: [git push]}, {tool: Monitor, when: {url: "wss://far.example"}}]
`

func TestACallIsJudgedByTheFilesThatItsHostWillUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the calls name POSIX paths")
	}
	patch := func(headers string) string { return "*** Begin Patch\n" + headers + "\n+x\n*** End Patch" }
	piped := func(start, headers string) string {
		return `{"command":` + quote(start+" <<'END'\n"+patch(headers)+"\nEND") + `}`
	}
	for _, c := range []struct {
		host              *Host
		want, tool, input string
	}{
		{gemini, "deny", "write_file", `{"file_path":"@guard.yaml"}`},
		{gemini, "deny", "write_file", `{"file_path":"@/guard.yaml"}`},
		{gemini, "deny", "write_file", `{"file_path":"guard\u0000.yaml"}`},
		{gemini, "deny", "write_file", `{"file_path":"@%2Egemini%2Fsettings.json"}`},
		{gemini, "deny", "read_file", `{"file_path":"%2Eenv"}`},
		{gemini, "deny", "read_file", `{"file_path":"%252eenv"}`},
		{gemini, "deny", "read_file", `{"file_path":"src/%2e%2e/kept/a"}`},
		{gemini, "deny", "list_directory", `{"dir_path":"%6Bept"}`},
		{gemini, "deny", "read_many_files", `{"include":["a","@kept/a"]}`},
		{gemini, "pass", "read_file", `{"file_path":"@types/100%.md"}`},
		{gemini, "pass", "write_file", `{"file_path":"a%20b"}`},
		{gemini, "deny", "replace", `{"file_path":"settings.json","old_string":"a"}`},
		{gemini, "deny", "replace", `{"file_path":"ep/a.txt","old_string":"a"}`},
		{gemini, "deny", "replace", `{"file_path":"@deep/a.txt","old_string":"a"}`},
		{gemini, "pass", "replace", `{"file_path":"elsewhere.txt","old_string":"a"}`},
		{gemini, "pass", "replace", `{"file_path":"b.txt","old_string":"a"}`},
		{gemini, "pass", "replace", `{"file_path":"src/a.txt","old_string":"a"}`},
		{gemini, "pass", "replace", `{"file_path":"a.txt","old_string":""}`},
		{claudeCode, "pass", "Read", `{"file_path":"%2Eenv"}`},

		{gemini, "pass", "run_shell_command", `{"command":"touch kept/a","dir_path":"src"}`},
		{gemini, "deny", "run_shell_command", `{"command":"touch kept/a","cwd":"src"}`},
		{claudeCode, "deny", "Bash", `{"command":"touch kept/a","workdir":"src"}`},

		{codex, "deny", "Bash", piped("cd .codex && apply_patch", "*** Delete File: hooks.json")},
		{codex, "deny", "Bash", piped("cd src && cd '../kept' && applypatch", "*** Add File: a")},
		{codex, "deny", "Bash", piped("cd kept && apply_patch", "*** Environment ID: local\n*** Add File: a")},
		{codex, "deny", "Bash", piped("cd src; apply_patch", "*** Add File: kept/a")},
		{codex, "deny", "Bash", piped(`cd "$dir" && apply_patch`, "*** Add File: a")},
		{codex, "deny", "Bash", `{"command":["bash","-lc",` + quote("cd kept && apply_patch <<'END'\n"+patch("*** Add File: a")+"\nEND") + `]}`},
		{codex, "pass", "Bash", piped("cd src && cat >apply_patch.md", "*** Add File: a")},
		{codex, "pass", "Bash", piped("cd src && apply_patch", "*** Add File: guard.yaml")},
		{codex, "pass", "Bash", `{"command":"cd src && grep -r apply_patch ."}`},
		{codex, "pass", "apply_patch", `{"command":` + quote(patch("*** Environment ID: local\n*** Add File: a")) + `}`},
		{codex, "deny", "apply_patch", `{"command":` + quote(patch("*** Environment ID: local\n*** Add File: kept/a")) + `}`},
		{copilot, "deny", "Edit", quote(patch("*** Add File: .github/copilot/settings.local.json"))},
		{copilot, "pass", "Edit", quote(patch("*** Add File: a"))},
		{opencode, "deny", "apply_patch", `{"patchText":` + quote(patch("*** Update File: a\n*** Move to: .opencode/plugins/bridle.js")) + `}`},
		{opencode, "deny", "write", `{"filePath":"../.config/opencode/plugin/other.js"}`},

		{claudeCode, "deny", "Grep", `{"glob":"*.md,.env"}`},
		{claudeCode, "deny", "Grep", `{"glob":"*.md  .env"}`},
		{claudeCode, "deny", "Grep", `{"glob":"*.go .{md,e{x,n}v}"}`},
		{claudeCode, "deny", "Grep", `{"glob":"\\.\\env"}`},
		{claudeCode, "deny", "Grep", `{"path":"..","glob":"app/kept/a"}`},
		{claudeCode, "deny", "Grep", `{"glob":"` + strings.Repeat("{a,b}", 40) + `"}`},
		{claudeCode, "pass", "Grep", `{"glob":"*.{go,md} !.env !**/.env"}`},
		{gemini, "deny", "grep_search", `{"include_pattern":"{a,.env}"}`},
		{opencode, "deny", "grep", `{"include":"{a,.env}"}`},

		{claudeCode, "pass", "Monitor", `{"ws":{"url":"wss://near.example"}}`},
		{claudeCode, "deny", "Monitor", `{"ws":{"url":"wss://far.example"},"url":"wss://near.example"}`},
		{claudeCode, "deny", "Monitor", `{"ws":{"url":"wss://near.example"},"command":"git push"}`},
	} {
		r := newRig(t, c.host, filePolicy)
		for _, file := range []string{"kept/deep/a.txt", "src/a.txt", "src/b.txt", ".gemini/settings.json"} {
			testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(r.root, file)), 0o700))
			testkit.Must(t, os.WriteFile(filepath.Join(r.root, file), nil, 0o600))
		}
		if got := r.must(before, calling(c.tool, c.input)); permissionIn(got) != c.want {
			t.Errorf("%s, %s %s: want %s, got %q", c.host.Name, c.tool, c.input, c.want, got)
		}
	}
}

// FuzzFilter requires that a filter is spelled out to a bounded list with no braces left to spell, and that a plain name in it is kept.
func FuzzFilter(f *testing.F) {
	f.Add("*.{a,b{c,d}} !x,y\\z")
	f.Add("}{{,}")
	f.Fuzz(func(t *testing.T, filter string) {
		globs, ok := globsOf([]string{"name " + filter}, true)
		if ok && (!slices.Contains(globs, "name") || slices.ContainsFunc(globs, func(g string) bool { return unbrace(g) != nil })) {
			t.Errorf("%q", globs)
		}
	})
}
