package explain_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/explain"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// The cases that pin what policies mean must each be explained as they were decided.
func TestExplanationsAgreeWithDecisions(t *testing.T) {
	files, _ := filepath.Glob("../guard/testdata/decide/*.txtar")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		testkit.Must(t, err)
		for pair := range slices.Chunk(archive.Files, 2) {
			p, err := guard.Load(guard.Source{Text: bytes.NewReader(pair[0].Data)})
			testkit.Must(t, err)
			for line := range strings.Lines(strings.TrimSpace(string(pair[1].Data))) {
				line, _, _ = strings.Cut(line, " => ")
				_, line, _ = strings.Cut(strings.ReplaceAll(line, "$TOKEN", testkit.Token()), " ")
				d, lines := explained(t, p, line)
				if fault := disagreement(d, strings.Join(lines, " ")); fault != "" {
					t.Errorf("%s: %s: %s in %q", pair[0].Name, line, fault, lines)
				}
			}
		}
	}
}

func explained(t *testing.T, p *guard.Policy, line string) (intent.Decision, []string) {
	v, err := call.ParseJSON([]byte(line), 64)
	testkit.Must(t, err)
	c, err := call.Decode(v)
	testkit.Must(t, err)
	memory := decide.Alone(p)
	j := memory.Judge(c, nil)
	d := memory.Decide(j)
	stored, err := json.Marshal(explain.Stored{
		Intent:   j.Conceal(j.Hits, func(string) string { return "mac" }).Value().Canonical(),
		Findings: call.Findings(slices.DeleteFunc(slices.Clone(j.Hits), func(hit call.Hit) bool { return !hit.Carried() })),
	})
	testkit.Must(t, err)
	return d, explain.Decision(explain.Input{Decision: d, Agent: j.Agent, Tool: j.Tool, Stored: stored, Guard: p}).Lines
}

func disagreement(d intent.Decision, text string) string {
	switch {
	case strings.Contains(text, testkit.Token()) || strings.ContainsFunc(text, textio.Invisible):
		return "a secret or an invisible character"
	case strings.Contains(text, "does not show why") || strings.Contains(text, "record alone"):
		return "a rule that does not match again"
	case d.Code == intent.CodeNoRuleMatched && strings.Contains(text, "fits the call too"):
		return "an allow rule that matches now"
	case strings.Contains(text, ": .") || strings.Contains(text, "but .") || strings.Contains(text, "%!"):
		return "a gap"
	case slices.ContainsFunc(d.Rules, func(rule string) bool { return !strings.Contains(text, " rule "+rule+" ") }):
		return "a rule left out"
	}
	return ""
}
