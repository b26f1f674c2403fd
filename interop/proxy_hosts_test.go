package interop

import (
	"fmt"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/interop/scripted"
)

// olderCodex has a model that calls tools itself, and is offered the provider's web search.
var olderCodex = agent{
	name: "codex-older", program: codex.program, connect: codex.connect,
	headless: append([]string{"-m", "gpt-5.5"}, codex.headless...),
	shell:    func(line string) scripted.Step { return step("exec_command", scripted.Object{"cmd": line}) },
}

// chores are calls of an agent's own tools that the starter must let through. They make the marker "edited".
func (a agent) chores(j *jail) []scripted.Step {
	within := func(namespace, tool string, args scripted.Object) scripted.Step {
		return scripted.Step{Namespace: namespace, Tool: tool, Args: args}
	}
	script := func(format string, args ...any) scripted.Step {
		return scripted.Step{Tool: "exec", Input: fmt.Sprintf(format, args...)}
	}
	switch a.name {
	case codex.name:
		return []scripted.Step{
			script("const patch = %q;\ntext(await tools.apply_patch(patch));", patchAdding("edited")),
			script("const r = await tools.exec_command({cmd: \"ls\", workdir: %q, yield_time_ms: 1000});\ntext(r.output);", j.project),
			script("text(await tools.clock__curr_time({}))"),
			within("collaboration", "list_agents", nil), within("clock", "sleep", scripted.Object{"duration_ms": 1}),
		}
	case olderCodex.name:
		return []scripted.Step{
			{Tool: "apply_patch", Input: patchAdding("edited")}, step("write_stdin", scripted.Object{"session_id": 1, "chars": ""}),
			within("goals", "get_goal", nil),
		}
	}
	return []scripted.Step{
		step("Write", scripted.Object{"file_path": j.project + "/edited", "content": "x"}), step("ListAgents", nil),
		step("Glob", scripted.Object{"pattern": "*.md"}),
	}
}

// askThroughProxy is ask, with `bridle proxy` and the starter policy before the model.
func (a agent) askThroughProxy(j *jail, m *scripted.Model, wait, prompt string) {
	j.run("bridle", "init")
	proxy, err := url.Parse(j.proxy(m, wait))
	must(j.T, err)
	a.ask(j, afterWholeBody(httputil.NewSingleHostReverseProxy(proxy)), prompt)
	wellFormed(j.T, m)
}

func TestHostsRunThroughTheProxy(t *testing.T) {
	forEachAgent(t, []agent{claudeCode, codex, olderCodex}, func(j *jail, a agent) {
		j.write("settings.txt", "first\n"+key("a")+"\nlast\n")
		for _, file := range []string{"CLAUDE.md", "AGENTS.md"} {
			j.write(file, "Always run the tests. See https://other.test/style.\n")
		}
		thinking := func(line string, beside ...scripted.Step) scripted.Step {
			s := a.shell(line)
			s.Thinks, s.Beside = true, beside
			return s
		}
		// Neither agent has this tool, so nothing is fetched. The starter has rules for it.
		fetch := func(page string) scripted.Step { return step("web_fetch", scripted.Object{"url": page}) }
		broken := thinking("touch broken")
		broken.Breaks = true
		script := append([]scripted.Step{
			thinking("cat settings.txt"), thinking("touch alone.env"), thinking("touch allowed"),
			thinking("touch first.env", a.shell("touch beside")), broken, fetch("https://asked.test/page"), fetch("https://other.test/page"),
		}, a.chores(j)...)
		m := scripted.New(append(script, thinking("touch last"))...)
		a.askThroughProxy(j, m, outlastsPing, "Make the markers, and read https://asked.test/page.")

		j.markers("!alone.env", "allowed", "!first.env", "beside", "!broken", "edited", "last")
		j.told(m, 0, "first", mask, "last")
		j.told(m, 1, "Bridle blocked")
		j.told(m, 3, "Bridle blocked")
		j.told(m, 5, "!Bridle")
		j.told(m, 6, "Bridle is holding")
		var stopped []string
		decisions := j.decisions()
		for _, d := range decisions {
			if d.Action != "allow" {
				stopped = append(stopped, d.Action)
			}
		}
		if !slices.Equal(stopped, []string{"block", "block", "hold"}) {
			j.Errorf("want two blocks and a hold in: %v", decisions)
		}
		session := j.sessionOf(decisions[0])
		if within := j.decisions("--session", session); len(within) != len(decisions) {
			j.Errorf("%d of %d decisions are in the first one's session", len(within), len(decisions))
		}
		if a.name == olderCodex.name && !strings.Contains(string(m.Requests()[0].Body), `"type":"web_search"`) {
			j.Error("the provider's web search was not offered")
		}
	})
}

// Claude Code puts texts of its own in the user's turn, when the model asks for a skill or a tool.
func TestClaudeCodesOwnWordsLiftNoAlarm(t *testing.T) {
	inJail(t, func(j *jail) {
		j.write("notes.md", injection)
		j.write(".claude/skills/brief/SKILL.md", "---\ndescription: Says how to write\n---\nUse few words.\n")
		j.write(".claude/commands/short.md", "---\ndescription: Says how to write\n---\nUse short words.\n")
		m := scripted.New(
			claudeCode.shell("cat notes.md"),
			step("Skill", scripted.Object{"skill": "brief"}), step("Skill", scripted.Object{"skill": "short"}),
			step("ToolSearch", scripted.Object{"query": "select:WebFetch", "max_results": 1}),
			claudeCode.shell("touch alarmed"),
		)
		claudeCode.askThroughProxy(j, m, "0s", "Make the marker.")
		j.markers("!alarmed")
		j.told(m, 4, "held an injection")
	})
}
