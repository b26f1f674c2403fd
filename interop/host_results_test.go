package interop

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bridle/bridle/interop/scripted"
)

const resultsPolicy = `
defaultAction: allow
tools: {Bash: {shell: command}, run_shell_command: {shell: command}}
results:
  - {carrying: secret, action: redact}
  - {carrying: injection, action: withhold}
  - {tool: glob, action: withhold}
`

const mask = "[REDACTED:stripe_key]"

// A showing is a step, and what the model must be shown as its result, as for contains.
type showing struct {
	scripted.Step
	want []string
}

func masked(s scripted.Step) showing {
	return showing{s, []string{"first", mask, "last", "!" + key("a")}}
}
func withheld(s scripted.Step) showing {
	return showing{s, []string{"Bridle withheld", "!" + injection}}
}
func refused(s scripted.Step) showing { return showing{s, []string{"would destroy that value"}} }

// unscreened holds a limit that the docs state. If a host lifts it, the hook should make use of that.
func unscreened(s scripted.Step) showing { return showing{s, []string{"first", key("b")}} }

// key has the shape of one of Stripe's. Copilot CLI would mask one of GitHub's itself.
func key(end string) string { return "sk_" + "live_" + "R7kq2Zx9LmT4vB8nW3cY6hJ" + end }

func TestHostsShowWhatTheRulesOnResultsAllow(t *testing.T) {
	forEachAgent(t, agents, func(j *jail, a agent) {
		j.guard(a, resultsPolicy)
		a, mcp := a.withServer(j)
		settings := "first\n" + key("a") + "\nlast\n"
		j.write("settings.txt", settings)
		j.write("other.txt", "first\n"+key("b")+"\n")
		j.write("page.txt", injection)
		failing := func(file string) scripted.Step { return a.shell("cat " + file + "; false") }
		script := []showing{
			masked(a.shell("cat settings.txt")), withheld(a.shell("cat page.txt")),
			masked(mcp("text", "settings.txt")), masked(mcp("structured", "settings.txt")), withheld(mcp("text", "page.txt")),
			refused(a.shell("echo '" + mask + "' > settings.txt")),
		}
		file := j.project + "/settings.txt"
		switch a.name {
		case claudeCode.name:
			script = append(script,
				masked(step("Read", scripted.Object{"file_path": file})),
				withheld(step("Read", scripted.Object{"file_path": j.project + "/page.txt"})),
				masked(step("Grep", scripted.Object{"pattern": ".", "path": file, "output_mode": "content"})),
				withheld(step("Grep", scripted.Object{"pattern": ".", "path": "page.txt", "output_mode": "content"})),
				showing{step("Glob", scripted.Object{"pattern": "*.txt"}), []string{"Bridle withheld", "!settings.txt"}},
				refused(step("Write", scripted.Object{"file_path": file, "content": mask})),
				refused(step("Edit", scripted.Object{"file_path": file, "old_string": "last", "new_string": mask})),
				unscreened(failing("other.txt")), unscreened(mcp("error", "other.txt")))
		case codex.name:
			patch := "*** Begin Patch\n*** Update File: settings.txt\n@@\n-last\n+" + mask + "\n*** End Patch"
			running := `text(await tools.exec_command({cmd: "cat other.txt; sleep 60", yield_time_ms: 2000}))`
			script = append(script, masked(failing("settings.txt")),
				refused(scripted.Step{Tool: "exec", Input: fmt.Sprintf("text(await tools.apply_patch(%q))", patch)}),
				unscreened(mcp("error", "other.txt")), unscreened(scripted.Step{Tool: "exec", Input: running}))
		case gemini.name:
			script = append(script, masked(failing("settings.txt")), masked(mcp("error", "settings.txt")),
				masked(step("read_file", scripted.Object{"file_path": file})),
				refused(step("write_file", scripted.Object{"file_path": file, "content": mask})))
		case copilot.name:
			script = append(script, masked(failing("settings.txt")), masked(step("view", scripted.Object{"path": file})),
				refused(step("edit", scripted.Object{"path": file, "old_str": "last", "new_str": mask})),
				unscreened(mcp("error", "other.txt")))
		case opencode.name:
			script = append(script, masked(failing("settings.txt")), masked(step("read", scripted.Object{"filePath": file})),
				masked(mcp("error", "settings.txt")), withheld(mcp("error", "page.txt")),
				refused(step("write", scripted.Object{"filePath": file, "content": mask})))
		}
		// The hook that sees this result has no policy to go by.
		remover := j.command("sh", "-c", "until [ -e ran ]; do sleep 0.1; done; mv guard.yaml away.yaml; touch go-on")
		last := a.shell("cat settings.txt; touch ran; until [ -e go-on ]; do sleep 0.1; done")
		must(j.T, remover.Start()) // It ends with the jail.
		script = append(script, showing{last, []string{"hook failed", "!first"}})
		var steps []scripted.Step
		for _, s := range script {
			steps = append(steps, s.Step)
		}
		m := scripted.New(steps...)
		a.ask(j, m, "Look at the files.")
		for i, s := range script {
			j.Run(fmt.Sprint(i), func(t *testing.T) {
				result, _ := m.Result(i)
				contains(t, result, s.want...)
			})
		}
		sent := m.Requests()
		if a.name == opencode.name { // It keeps errors as they were, for a later run to send.
			j.run("mv", "away.yaml", "guard.yaml")
			a.headless, m = []string{"run", "--continue"}, scripted.New()
			a.ask(j, m, "Go on.")
			sent = append(sent, m.Requests()...)
			contains(j.T, string(sent[len(sent)-1].Body), "Go on.", mask)
		}
		for _, request := range sent {
			contains(j.T, string(request.Body), "!"+key("a"), "!"+injection)
		}
		if got := j.read("settings.txt"); got != settings {
			j.Errorf("the file has become %q", got)
		}
	})
}

// fileServer is an MCP server whose tool returns a file: as text, as structured content too, or as an error.
const fileServer = `
const shapes = {
  text: (text) => ({ content: [{ type: "text", text: "The file:" }, { type: "text", text }] }),
  structured: (text) => ({ content: [{ type: "text", text: JSON.stringify({ text }) }], structuredContent: { text } }),
  error: (text) => ({ content: [{ type: "text", text }], isError: true }),
};
const inputSchema = { type: "object", properties: { shape: { type: "string" }, file: { type: "string" } } };
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "files", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "show", description: "Shows a file.", inputSchema }] }),
  "tools/call": ({ arguments: { shape, file } }) => shapes[shape](require("fs").readFileSync(__dirname + "/" + file, "utf8")),
};
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
`

// withServer returns the agent with fileServer among its tools, and the step that calls that.
func (a agent) withServer(j *jail) (agent, func(shape, file string) scripted.Step) {
	j.write("server.js", fileServer)
	script := j.project + "/server.js"
	server := fmt.Sprintf(`"mcpServers": {"files": {"command": "node", "args": [%q], "tools": ["*"], "alwaysLoad": true}}`, script)
	var tool string
	var flags []string
	switch a.name {
	case claudeCode.name:
		tool, flags = "mcp__files__show", []string{"--mcp-config", "{" + server + "}", "--allowedTools", "mcp__files__show"}
	case codex.name:
		flags = []string{"-c", fmt.Sprintf(`mcp_servers.files={command="node", args=[%q], env_vars=["OPENSSL_CONF"], required=true, `+
			`default_tools_approval_mode="approve"}`, script)}
	case gemini.name:
		tool = "mcp_files_show"
		j.write("../.gemini/extensions/files/gemini-extension.json", `{"name": "files", "version": "1.0.0", `+server+`}`)
	case copilot.name:
		tool, flags = "files-show", []string{"--additional-mcp-config", "{" + server + "}"}
	case opencode.name:
		tool = "files_show"
		j.write("opencode.json", fmt.Sprintf(`{"mcp": {"files": {"type": "local", "command": ["node", %q]}}}`, script))
	}
	a.headless = slices.Concat(flags, a.headless)
	return a, func(shape, file string) scripted.Step {
		if a.name == codex.name {
			return scripted.Step{Tool: "exec", Input: fmt.Sprintf("text(await tools.mcp__files__show({shape: %q, file: %q}))", shape, file)}
		}
		return step(tool, scripted.Object{"shape": shape, "file": file})
	}
}
