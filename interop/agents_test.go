package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/bridle/bridle/interop/scripted"
)

// An agent is a real coding agent, as it is driven offline. Its version is pinned in hosts/package.json.
type agent struct {
	// name is Bridle's for it.
	name string
	// program is a pattern within node_modules.
	program string
	// connect points it at a model, and returns its environment.
	connect func(j *jail, url string) []string
	// headless has it answer one prompt, which follows, and ask for no permission of its own.
	headless []string
	// attended is the same for a terminal, where the hook may ask.
	attended []string
	// shell is the step that runs a command line.
	shell func(line string) scripted.Step
}

const (
	dummyKey   = "not-a-key"
	noRelaunch = "GEMINI_CLI_NO_RELAUNCH=true"
)

var agents = []agent{claudeCode, codex, gemini, copilot, opencode}

func shellTool(name string) func(string) scripted.Step {
	return func(line string) scripted.Step {
		return scripted.Step{Tool: name, Args: scripted.Object{"command": line, "description": "A step of the test"}}
	}
}

var claudeCode = agent{
	name: "claude-code", program: "@anthropic-ai/claude-code-linux-*/claude",
	connect: func(j *jail, url string) []string {
		j.write("../.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]},
			"projects": {%q: {"hasTrustDialogAccepted": true}}}`, dummyKey, j.project))
		return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	},
	headless: []string{"--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Write,Grep,Skill", "-p"},
	attended: []string{"--settings", `{"skipDangerousModePermissionPrompt": true}`, "--dangerously-skip-permissions"},
	shell:    shellTool("Bash"),
}

var codex = agent{
	name: "codex", program: "@openai/codex-linux-*/vendor/*/bin/codex",
	connect: func(j *jail, url string) []string {
		j.write("../.codex/config.toml", fmt.Sprintf(`model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
[projects.%q]
trust_level = "trusted"
`, url, j.project)+j.read("../.codex/trust.toml"))
		return []string{"SCRIPTED_KEY=" + dummyKey}
	},
	headless: []string{"exec", "--sandbox", "danger-full-access"},
	shell: func(line string) scripted.Step { // Its default model has one tool, whose JavaScript calls the others.
		return scripted.Step{Tool: "exec", Input: fmt.Sprintf("text(await tools.exec_command({cmd: %q}))", line)}
	},
}

var gemini = agent{
	name: "gemini", program: "@google/gemini-cli/bundle/gemini.js",
	connect: func(j *jail, url string) []string {
		j.write("../.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"},
			"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
		j.write("../.gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, j.project))
		return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + dummyKey, noRelaunch}
	},
	headless: []string{"-y", "-p"},
	attended: []string{"-y", "-i"},
	shell:    shellTool("run_shell_command"),
}

var copilot = agent{
	name: "copilot", program: "@github/copilot-linux-*/copilot",
	connect: func(j *jail, url string) []string {
		j.write("../.copilot/config.json", fmt.Sprintf(`{"trustedFolders": [%q]}`, j.project))
		return []string{"COPILOT_PROVIDER_BASE_URL=" + url + "/v1", "COPILOT_MODEL=scripted", "COPILOT_OFFLINE=true"}
	},
	headless: []string{"--allow-all", "-p"},
	attended: []string{"--allow-all", "-i"},
	shell:    shellTool("bash"),
}

var opencode = agent{
	name: "opencode", program: "opencode-linux-*/bin/opencode",
	connect: func(j *jail, url string) []string {
		j.write("../.config/opencode/opencode.json", fmt.Sprintf(`{"model": "scripted/scripted", "provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": %q}, "models": {"scripted": {}}}}}`, url, dummyKey))
		// It would wait for the npm registry before loading any plugin.
		return []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_offline=true"}
	},
	headless: []string{"run"},
	shell:    shellTool("bash"),
}

// forEachAgent runs body for each, in a jail of its own.
func forEachAgent(t *testing.T, agents []agent, body func(*jail, agent)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) { inJail(t, func(j *jail) { body(j, a) }) })
	}
}

// words returns the start of the agent's command, with model as its model's API.
func (a agent) words(j *jail, model http.Handler) []string {
	server := httptest.NewServer(model)
	j.Cleanup(server.Close)
	programs, _ := filepath.Glob(filepath.Join(j.modules, a.program))
	if programs == nil {
		j.Fatalf("%s is missing; run `npm ci --ignore-scripts` in interop/hosts", a.program)
	}
	return append(a.connect(j, server.URL), programs[0])
}

// ask has the agent work on a prompt with nobody there.
func (a agent) ask(j *jail, model http.Handler, prompt string) {
	j.Helper()
	j.run(append(append(a.words(j, model), a.headless...), prompt)...)
}
