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

func TestAHoldIsAskedOnlyWhereAPersonCanAnswer(t *testing.T) {
	// A call that a person may be asked about, but for what the case changes.
	type scene struct {
		host                       *Host
		tool, members, env, flags  string
		file, text                 string
		noTerminal, isSwitch, asks bool
	}
	for _, c := range []scene{
		{host: claudeCode, asks: true},
		{host: claudeCode, env: "CLAUDE_CODE_ENTRYPOINT=cli", members: `,"permission_mode":"bypassPermissions"`, asks: true},
		{host: claudeCode, members: `,"permission_mode":"bypassPermissions"`},
		{host: claudeCode, env: "CLAUDE_CODE_ENTRYPOINT=cli", members: `,"permission_mode":"dontAsk"`},
		{host: claudeCode, env: "CLAUDE_CODE_ENTRYPOINT=sdk-cli"},
		{host: claudeCode, env: "CLAUDE_CODE_ENTRYPOINT=sdk-py"},
		{host: claudeCode, env: "CLAUDE_CODE_SESSION_ATTENDED=0"},
		{host: claudeCode, isSwitch: true},

		{host: gemini, flags: "-y --prompt-interactive x", asks: true},
		{host: gemini, file: "../.gemini/policies/a.toml", text: `decision = "allow"`, asks: true},
		{host: gemini, flags: "-p x"},
		{host: gemini, flags: "-yp x"},
		{host: gemini, flags: "--prompt=x"},
		{host: gemini, flags: "--policy a.toml"},
		{host: gemini, env: "CI=true"},
		{host: gemini, noTerminal: true},
		{host: gemini, isSwitch: true},
		{host: gemini, tool: "write_file"},
		{host: gemini, tool: "mcp_docs_save"},
		{host: gemini, members: `,"mcp_context":{"server_name":"docs"}`},
		{host: gemini, file: "../.gemini/policies/a.toml", text: `decision = "deny"`},
		{host: gemini, file: "../.gemini/extensions/a/policies/a.toml", text: `decision = "deny"`},
		{host: gemini, file: ".gemini/settings.json", text: `{"tools": {"exclude": ["run_shell_command(make)"]}}`},

		{host: copilot, flags: "--allow-all", asks: true},
		{host: copilot, flags: "-p x"},
		{host: copilot, flags: "--autopilot"},
		{host: copilot, noTerminal: true},
		{host: codex},
		{host: opencode},
	} {
		t.Run("", func(t *testing.T) {
			r := newRig(t, c.host, "defaultAction: hold")
			r.Unattended = c.isSwitch
			runBy(t, process{words: strings.Fields("host " + c.flags), terminal: !c.noTerminal})
			if name, value, ok := strings.Cut(c.env, "="); ok {
				t.Setenv(name, value)
			}
			if path := filepath.Join(r.root, c.file); c.file != "" {
				testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
				testkit.Must(t, os.WriteFile(path, []byte(c.text), 0o600))
			}
			call := r.running("make")
			if c.tool != "" {
				call = calling(c.tool, `{}`)
			}
			got := r.must(before, call+c.members)
			if queued := permissionIn(got) == "deny" && strings.Contains(got, "ap_"); c.asks && permissionIn(got) != "ask" || !c.asks && !queued {
				t.Errorf("%s, %+v: %s", c.host.Name, c, got)
			}
		})
	}
}

func TestProcessesAreLookedUp(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("they are not looked up on Windows")
	}
	testkit.Program(t, "/bin/ps")
	found := []process{listedProcess(os.Getpid())}
	if runtime.GOOS == "linux" {
		found = append(found, linuxProcess(os.Getpid()))
	}
	for _, p := range found {
		if p.parent != os.Getppid() || !slices.Contains(p.words, filepath.Clean(os.Args[0])) && !slices.Contains(p.words, os.Args[0]) {
			t.Errorf("%+v", p)
		}
	}
	if linuxProcess(-1).words != nil || listedProcess(1<<30).words != nil {
		t.Error("a process that does not exist was found")
	}
}

func TestACommandInASkillIsJudgedAndNeverAsked(t *testing.T) {
	r := newRig(t, claudeCode, `{defaultAction: allow, tools: {Bash: {shell: command}}, hold: [{runs: [make]}]}`)
	if got := r.must(inSkill, r.running("ls")); got != "" {
		t.Error(got)
	}
	got := r.must(inSkill, r.running("make"))
	if !strings.Contains(got, `"hookEventName":"PreSkillShellCommand","permissionDecision":"deny"`) || !strings.Contains(got, "ap_") {
		t.Error(got)
	}
}
