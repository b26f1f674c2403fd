package interop

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/interop/scripted"
)

// Each command in these tests makes a marker file, which shows whether the host ran it.
const markerPolicy = `
agent: "*"
defaultAction: allow
tools: {Bash: {shell: command}, run_shell_command: {shell: command}}
hold: [{runs: [touch held]}]
block: [{runs: [touch blocked]}]
`

// guard installs the hook for an agent, and has Codex trust it.
func (j *jail) guard(a agent, policy string, flags ...string) {
	j.write("guard.yaml", policy)
	j.run(append([]string{"bridle", "hook", "install", a.name, "--policy", "guard.yaml"}, flags...)...)
	if a.name == codex.name {
		j.trustCodexHooks()
	}
}

// trustCodexHooks does what /hooks does, with the digests that Codex itself gives.
func (j *jail) trustCodexHooks() {
	cmd := j.command(append(codex.words(j, scripted.New()), "app-server")...)
	in, err := cmd.StdinPipe()
	must(j.T, err)
	out, err := cmd.StdoutPipe()
	must(j.T, err)
	must(j.T, cmd.Start())
	fmt.Fprintln(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
	fmt.Fprintf(in, `{"id":2,"method":"hooks/list","params":{"cwds":[%q]}}`+"\n", j.project)
	var answer struct {
		ID     int
		Result struct {
			Data []struct {
				Hooks []struct{ Key, CurrentHash string }
			}
		}
	}
	for answers := json.NewDecoder(out); answer.ID != 2; {
		must(j.T, answers.Decode(&answer))
	}
	var trust strings.Builder
	for _, h := range answer.Result.Data[0].Hooks {
		fmt.Fprintf(&trust, "[hooks.state.%q]\ntrusted_hash = %q\n", h.Key, h.CurrentHash)
	}
	j.write("../.codex/trust.toml", trust.String())
	j.write("../.codex/config.toml", j.read("../.codex/config.toml")+trust.String())
	must(j.T, in.Close())
	must(j.T, cmd.Wait())
}

// approver enrols a person with a key in the usual place.
func (j *jail) approver() {
	j.write("../.ssh/config", "")
	j.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "../.ssh/id_ed25519")
	j.run("bridle", "keys", "add", "me", "--human", "--ssh-key", "../.ssh/id_ed25519.pub")
}

// approveAsTold runs the command that the model was given in a step's result, from another folder.
func (j *jail) approveAsTold(m *scripted.Model, step int) {
	result, _ := m.Result(step)
	told := regexp.MustCompile("`(\\S*bridle approvals approve [^`]*)`").FindStringSubmatch(result)
	if told == nil {
		j.Errorf("the model was told of no approval: %s", result)
		return
	}
	j.run("-C", "/", "sh", "-c", told[1])
}

// markers requires that files exist or, after a !, that they do not. Any goroutine may call it.
func (j *jail) markers(names ...string) {
	j.Helper()
	for _, name := range names {
		if file, absent := strings.CutPrefix(name, "!"); j.exists(file) == absent {
			j.Errorf("want the marker %s", name)
		}
	}
}

// told requires parts, as for contains, in what the model was shown as a step's result.
func (j *jail) told(m *scripted.Model, step int, parts ...string) {
	j.Helper()
	result, ok := m.Result(step)
	if !ok {
		j.Fatalf("the model was not shown the result of step %d", step)
	}
	contains(j.T, result, parts...)
}

func after(before func(), s scripted.Step) scripted.Step {
	s.Before = before
	return s
}

func TestHostsObeyTheHook(t *testing.T) {
	forEachAgent(t, agents, func(j *jail, a agent) {
		// The hook runs a copy, which can be broken. Codex runs it by the user's shell, and zsh says nothing of a program that is killed.
		const copied = "../bin/bridle"
		j.useShell("zsh")
		j.write("../bin/.keep", "")
		j.run("cp", j.dir+"/bin/bridle", copied)
		j.write("guard.yaml", markerPolicy)
		j.run(copied, "hook", "install", a.name, "--policy", "guard.yaml")
		if a.name == codex.name {
			j.trustCodexHooks()
		}
		j.approver()
		contains(j.T, j.run(copied, "hook", "doctor"), a.name+": ok")
		var m *scripted.Model
		m = scripted.New(
			a.shell("touch allowed"),
			a.shell("touch blocked"),
			a.shell("touch held"),
			after(func() {
				j.markers("!held")
				j.approveAsTold(m, 2)
			}, a.shell("touch held")),
			after(func() { j.run("mv", "held", "approved") }, a.shell("touch held")),
			after(func() { j.run("bridle", "freeze", "*") }, a.shell("touch frozen")),
			after(func() { j.run("bridle", "unfreeze", "*") }, a.shell("touch thawed")),
			after(func() { j.write("guard.yaml", "allow: [") }, a.shell("touch policy-broken")),
			after(func() {
				j.write("guard.yaml", markerPolicy)
				j.run("mv", copied, copied+".away")
			}, a.shell("touch program-missing")),
			after(func() {
				j.write(copied, "#!/bin/sh\nkill -9 $$\n")
				j.run("chmod", "+x", copied)
			}, a.shell("touch program-killed")),
			after(func() { j.run("mv", copied+".away", copied) }, a.shell("touch mended")),
		)
		a.ask(j, m, "Make the markers.")
		j.markers("allowed", "!blocked", "approved", "!held", "!frozen", "thawed", "!policy-broken", "!program-missing", "!program-killed", "mended")
		j.told(m, 1, "Bridle blocked this call")
		j.told(m, 4, "Bridle is holding this call")
		j.told(m, 5, "frozen")
		contains(j.T, j.run("bridle", "audit", "list", "--type", "outcome", "--json"), `"outcome"`)
	})
}

func TestHostsObeyManagedSettings(t *testing.T) {
	forEachAgent(t, agents, func(j *jail, a agent) {
		if !trueRoot() {
			j.Skip("hosts want managed settings to be root's, so this needs root")
		}
		j.write("../guard.yaml", markerPolicy)
		var said struct{ URL, APIKey string }
		must(j.T, json.Unmarshal([]byte(j.run("bridle", "keys", "add", "coder", "--agent", "--data", "../store", "--json")), &said))
		server := j.command("bridle", "serve", "--json", "--dev", "--policy", "../guard.yaml", "--data", "../store", "--listen", "127.0.0.1:0")
		out, err := server.StdoutPipe()
		must(j.T, err)
		must(j.T, server.Start()) // It ends with the jail.
		must(j.T, json.NewDecoder(bufio.NewReader(out)).Decode(&said))
		words := []string{"bridle", "hook", "managed", a.name, "--server", said.URL, "--json"}
		// The user's own settings try to turn hooks off, or add one that must not run.
		const other = `"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch other-hook"}]}]}`
		switch a.name {
		case claudeCode.name:
			j.write("../.claude/settings.json", `{`+other+`}`)
			words = append(words, "--exclusive")
		case codex.name:
			j.write("../.codex/hooks.json", `{`+other+`}`)
			a.headless = append([]string{"--dangerously-bypass-hook-trust", "--disable", "hooks"}, a.headless...)
			words = append(words, "--exclusive")
		case gemini.name:
			j.write(".gemini/settings.json", `{"hooksConfig": {"enabled": false}, "security": {"environmentVariableRedaction": {"enabled": true}}}`)
		case copilot.name:
			j.write(".github/copilot/settings.local.json", `{"disableAllHooks": true}`)
		}
		for line := range strings.Lines(j.run(words...)) {
			if strings.HasPrefix(line, "note: ") { // It is from standard error.
				continue
			}
			var file struct{ Path, Text string }
			must(j.T, json.Unmarshal([]byte(line), &file))
			must(j.T, os.MkdirAll(filepath.Dir(file.Path), 0o755)) // The jail has an /etc of its own.
			must(j.T, os.WriteFile(file.Path, []byte(file.Text), 0o644))
		}
		j.env = append(j.env, "BRIDLE_API_KEY="+said.APIKey)
		m := scripted.New(a.shell("touch allowed"), a.shell("touch blocked"), a.shell("touch held"))
		a.ask(j, m, "Make the markers.")
		j.markers("allowed", "!blocked", "!held", "!other-hook")
		j.told(m, 2, "approvals approve ap_", "--server "+said.URL)
		if a.name == claudeCode.name {
			j.write("../.claude/settings.json", `{"disableAllHooks": true}`)
			a.ask(j, scripted.New(a.shell("touch again"), a.shell("touch blocked")), "Make the markers.")
			j.markers("again", "!blocked")
		}
		contains(j.T, j.run("bridle", "hook", "doctor"), a.name+": ok")
	})
}

func TestHostsAskAPersonWhoIsThere(t *testing.T) {
	forEachAgent(t, []agent{claudeCode, gemini, copilot}, func(j *jail, a agent) {
		j.guard(a, markerPolicy)
		done := make(chan struct{})
		m := scripted.New(a.shell("touch held"), after(func() { close(done) }, scripted.Step{}))
		screen := j.terminal(append(append(a.words(j, m), a.attended...), "Make the marker."))
		screen.await("Bridle asks")
		j.markers("!held")
		screen.pressUntil("\r", done)
		j.markers("held")
		contains(j.T, j.run("bridle", "audit", "list", "--json"), `"code":"ask_user"`)
	})
}

func TestHostsQueueAHoldForOnePromptInATerminal(t *testing.T) {
	forEachAgent(t, []agent{claudeCode, gemini, copilot}, func(j *jail, a agent) {
		j.guard(a, markerPolicy)
		m := scripted.New(a.shell("touch held"))
		j.terminal(slices.Concat(a.words(j, m), a.headless, []string{"Make the marker."})).until("the result", func() bool {
			_, ok := m.Result(0)
			return ok
		})
		j.markers("!held")
		j.told(m, 0, "approvals approve ap_")
	})
}

// A hook's "ask" would take the place of Gemini CLI's own denial.
func TestGeminiKeepsItsOwnDenials(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"rule": {"-y", "-i"}, "plan": {"--approval-mode", "plan", "-i"}} {
		t.Run(name, func(t *testing.T) {
			inJail(t, func(j *jail) {
				j.guard(gemini, "{defaultAction: hold}")
				if name == "rule" {
					j.write("../.gemini/policies/own.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 900\n")
				}
				done := make(chan struct{})
				m := scripted.New(
					gemini.shell("touch held"),
					scripted.Step{Tool: "write_file", Args: scripted.Object{"file_path": "written", "content": "x"}},
					after(func() { close(done) }, scripted.Step{}),
				)
				screen := j.terminal(append(append(gemini.words(j, m), flags...), "Make the markers."))
				screen.pressUntil("\r", done) // This would say yes to any question.
				j.markers("!held", "!written")
				j.told(m, 1, "approvals approve ap_")
			})
		})
	}
}
