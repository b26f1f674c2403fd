package spec_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/tasks/spec"
	"github.com/bridle/bridle/internal/testkit"
)

const base = `apiVersion: bridle/v1
kind: Harness
metadata: {name: desk}
models:
  provider: openai.chat
  base_url: http://localhost:1/v1
  api_key_env: KEY
  default: quick
  aliases: {quick: small-1, careful: large-1}
  prices: {small-1: {input_per_mtok: 1, output_per_mtok: 2}}
tasks:
  sort: {prompt: sort@1, input: In, output: "shop.models:Out"}
validation:
  rules:
    - {id: a, when: output.n > 1, message: too many}
    - {id: b, when: input.any == 1, message: odd}
`

type files = map[string]string

// load lays the overlay, if there is one, over a valid spec with some of its files changed.
func load(t *testing.T, overlay string, changed files) (*spec.Spec, string) {
	all := files{
		"h.yaml": base, "h.x.yaml": overlay, "prompts/sort@1.md": "Sort {text}.",
		"schemas/In.json":  `{"type":"object","properties":{"text":{},"who":{"properties":{"age":{}}}}}`,
		"schemas/Out.json": `{"type":"object","properties":{"n":{"type":"integer"}},"additionalProperties":false}`,
	}
	maps.Copy(all, changed)
	dir := testkit.Folder(t, all)
	c := spec.Config{Path: filepath.Join(dir, "h.yaml")}
	if overlay != "" {
		c.Env = "x"
	}
	s, err := spec.Load(c)
	if err != nil {
		return nil, filepath.ToSlash(strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), ""))
	}
	return s, ""
}

func mustLoad(t *testing.T, overlay string, changed files) *spec.Spec {
	t.Helper()
	s, fault := load(t, overlay, changed)
	if fault != "" {
		t.Fatal(fault)
	}
	return s
}

func TestAFaultInAnOverlayIsNamedWithItsLine(t *testing.T) {
	for overlay, want := range map[string]string{
		`memory: {}`:                                  `unknown key "memory"`,
		`apiVersion: bridle/v2`:                       `"bridle/v2"`,
		`metadata: {name: "a\tb"}`:                    `name is the agent's`,
		`validation: {max_repair: 2}`:                 `did you mean "max_repairs"`,
		`validation: {max_repairs: -1}`:               `max_repairs`,
		`validation: {on_failure: allow}`:             `"allow"`,
		`{kind: Harness, kind: Harness}`:              `"kind"`,
		`tasks: {sort: {runner: agent}}`:              `"agent"`,
		`tasks: {sort: {prompt: sort@2}}`:             `there is no prompt sort@2; write prompts/sort@2.md`,
		`tasks: {sort: {output: "m:Gone"}}`:           `write schemas/Gone.json`,
		`tasks: {sort: {model: quik}}`:                `did you mean "quick"`,
		`tasks: {other: {input: str}}`:                `prompt`,
		`tasks: {"a b": {prompt: sort@1, input: In}}`: `a task's name is`,

		`tasks: {more: {prompt: sort@1, input: In, model: careful, budget: {max_usd: 1}}}`: `model "large-1" has no price`,
		`budgets: {per_run: {max_tokens: 1.5}}`:                                            `whole number`,
		`budgets: {per_run: {max_usd: -1}}`:                                                `max_usd`,
		`budgets: {per_run: {deadline: soon}}`:                                             `length of time`,
		`budgets: {per_day: {max_usd: 1}}`:                                                 `"per_day"`,

		`validation: {rules: [{id: a, when: "output.n >"}]}`:    `rule "a": bad expression`,
		`validation: {rules: [{id: a, when: outpt.n > 1}]}`:     `unknown variable "outpt"`,
		`validation: {rules: [{id: a, when: output.m > 1}]}`:    `it reads output.m, which no task's schema allows`,
		`validation: {rules: [{id: a, when: output.n.x > 1}]}`:  `it reads output.n.x`,
		`validation: {rules: [{id: a, when: task.nam == 'a'}]}`: `it reads task.nam`,
		`validation: {rules: [{id: c, when: "true"}]}`:          `message`,
		`validation: {rules: [{id: a}, {id: a}]}`:               `another has this id`,

		`guardrails: {input: [{id: g, use: pii.regex, action: repair}]}`:            `repair is for output`,
		`guardrails: {output: [{id: g, use: pii, action: block}]}`:                  `"pii"`,
		`guardrails: {output: [{id: g, use: injection.heuristic, action: redact}]}`: `never masked`,

		`models: {provider: other}`:                                               `"other"`,
		`models: {base_url: "localhost:1"}`:                                       `base_url must start with`,
		`models: {api_key_env: ` + testkit.Token() + `}`:                          `not the key itself`,
		`models: {replies: [{text: a}]}`:                                          `add provider: scripted`,
		`models: {provider: scripted}`:                                            `needs replies or rules`,
		`models: {provider: scripted, replies: [{text: a, fail: b}]}`:             `exactly one of`,
		`models: {provider: scripted, rules: [{matches: "(", reply: {text: a}}]}`: `missing closing )`,
	} {
		_, fault := load(t, "# one\n"+overlay, nil)
		if !strings.HasPrefix(fault, "h.x.yaml:2:") || !strings.Contains(fault, want) || strings.Contains(fault, testkit.Token()) {
			t.Errorf("%s: got %q, want %s", overlay, fault, want)
		}
	}
}

func TestAFaultInAnotherFileIsNamedWithItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{"h.yaml", strings.Replace(base, "output.n", "output.m", 1), `h.yaml:15:21: rule "a": it reads output.m`},
		{"h.yaml", base + "tasks: {}", `h.yaml:17:1:`},
		{"prompts/sort@1.md", "Sort\né {txt}", `prompts/sort@1.md:2:3: task "sort": {txt} is not a field`},
		{"prompts/sort@1.md", `As {"n": 1}`, `prompts/sort@1.md:1:4:`},
		{"prompts/sort@1.md", " \n", `h.yaml:12:18: task "sort": prompts/sort@1.md is empty`},
		{"schemas/Out.json", "{\n\"type\": \"object\",\n}", `schemas/Out.json:2:`},
		{"schemas/Out.json", "{\n\"type\": \"text\"}", `schemas/Out.json:2:9: task "sort": this is not valid JSON Schema: type`},
		{"schemas/Out.json", "{\n\"requird\": []}", `schemas/Out.json:2:1: task "sort": unknown keyword "requird"`},
		{"schemas/Out.json", "{\n\"pattern\": \"(?=a)\"}", `schemas/Out.json:2:12:`},
		{"schemas/Out.json", `{"$ref": "https://schemas.test/a.json"}`, `h.yaml:12:45:`},
	} {
		if _, fault := load(t, "", files{c[0]: c[1]}); !strings.HasPrefix(fault, c[2]) {
			t.Errorf("%s: got %q, want %s", c[1], fault, c[2])
		}
	}
}

func TestAnOverlayMerges(t *testing.T) {
	s := mustLoad(t, `
models: {api_key_env: null, aliases: {careful: large-2}}
budgets: {per_run: {max_tokens: 10, max_model_calls: 5, deadline: 30}}
tasks: {sort: {budget: {max_tokens: 20, max_model_calls: 0, deadline: 1m}}}
validation:
  rules:
    - {id: c, when: "false", message: new}
    - id: a
      message: |
        far
        too many
`, nil)
	task := s.Tasks["sort"]
	got := fmt.Appendln(nil, s.Provider.(*model.Service).KeyEnv == "", task.Model.Name, task.Budget.Tokens, task.Budget.Calls, task.Budget.Deadline)
	for _, r := range s.Rules {
		got = fmt.Append(got, r.ID, r.When.Reads, r.Message, ";")
	}
	if want := "true small-1 10/1 0/1 30s\na[[output n]]far too many;b[[input any]]odd;c[]new;"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, empty := range []string{"validation:", "validation: {rules: }", "validation: {rules: []}"} {
		if len(mustLoad(t, empty, nil).Rules) != 2 {
			t.Errorf("%q dropped a rule", empty)
		}
	}
}

func TestTheEnvironmentNamesAnOverlayThatMustExist(t *testing.T) {
	overlays := files{"h.one.yaml": "metadata: {name: one}", "h.two.yaml": "metadata: {name: two}", "h.x.yaml": "metadata: {name: x}"}
	t.Setenv("HARNESSWEAVER_ENV", "one")
	got := mustLoad(t, "", overlays).Name
	t.Setenv("BRIDLE_ENV", "two")
	if got += mustLoad(t, "", overlays).Name + mustLoad(t, "{}", overlays).Name; got != "onetwox" {
		t.Error(got)
	}
	t.Setenv("BRIDLE_ENV", "twoo")
	if _, fault := load(t, "", overlays); !strings.Contains(fault, `no overlay h.twoo.yaml; did you mean "two"`) {
		t.Errorf("got %q", fault)
	}
}

func TestPromptsAreFoundAndFilledIn(t *testing.T) {
	input, err := jsonv.Parse([]byte(`{"text":"{who}","who":{"age":7}}`), 2)
	testkit.Must(t, err)
	prompts := files{
		"prompts/sort@1.2.md": "no", "prompts/sort@2.9.0.md": "no", "prompts/sort@20.md": "no",
		"prompts/sort@2.10.0.txt": "\ufeff{{{text}}}\r\n{who.age} {who}\r\n",
	}
	for ref, want := range map[string]string{"sort@1": "1: Sort {who}.", "sort@2": "2.10.0: {{who}}\n7 {\"age\":7}"} {
		task := mustLoad(t, "tasks: {sort: {prompt: "+ref+"}}", prompts).Tasks["sort"]
		if got := task.Version + ": " + task.Prompt.Render(input); got != want {
			t.Errorf("%s: got %q, want %q", ref, got, want)
		}
	}
}
