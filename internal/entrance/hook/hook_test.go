package hook

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/testkit"
)

const policy = `
defaultAction: allow
redact: [{tool: note}]
hold: [{tool: web_fetch}, {tool: deploy, approver: lead}]
block: [{tool: drop}]
`

func TestEachHostIsAnsweredInItsOwnWords(t *testing.T) {
	claude := func(decision, reason, rest string) string {
		return `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"` + decision + `","permissionDecisionReason":"` + reason + `"` + rest + `}}`
	}
	const (
		block, ask, mask = "Bridle blocked …", "Bridle asks…", "Bridle masked …"
		hold, masked     = "Bridle is holding …`bridle approvals approve ap_…", `{"n":9007199254740993,"text":"see [REDACTED:…]"}`
	)
	gemini, cursor := func(reason string) string { return `{"decision":"deny","reason":"` + reason + `"}` }, func(reason string) string {
		return `{"permission":"deny","user_message":"` + reason + `","agent_message":"` + reason + `"}`
	}
	for name, want := range map[string][5]string{
		"claude-code": {"", claude("deny", block, ""), claude("deny", hold, ""), claude("ask", ask, ""), claude("ask", mask, `,"updatedInput":`+masked)},
		"codex":       {"", claude("deny", block, ""), claude("deny", hold, ""), claude("deny", hold, ""), claude("deny", block, "")},
		"gemini": {"", gemini(block), gemini(hold), `{"decision":"ask","reason":"` + ask + `","systemMessage":"` + ask + `"}`,
			`{"systemMessage":"` + mask + `","hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":` + masked + `}}`},
		"cursor": {`{"permission":"allow"}`, cursor(block), cursor(hold), cursor(hold), cursor(block)},
		"copilot": {"", claude("deny", block, ""), claude("deny", hold, ""), claude("ask", ask, ""),
			`{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":` + masked + `}}`},
		"opencode": {`{"decision":"pass"}`, gemini(block), gemini(hold), gemini(hold), `{"decision":"pass","args":` + masked + `}`},
	} {
		host, err := Named(name)
		testkit.Must(t, err)
		r := newRig(t, host, policy)
		for i, tool := range []string{"read", "drop", "deploy", "web_fetch", "note"} {
			got := r.must(before, calling(tool, `{"n":9007199254740993,"text":"see `+testkit.Token()+`"}`))
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want[i]), "…", `[^"]+`) + "$"
			if !regexp.MustCompile(pattern).MatchString(got) || strings.Contains(got, testkit.Token()) {
				t.Errorf("%s, %s:\n got %s\nwant %s", name, tool, got, want[i])
			}
		}
		if records := r.logged(audit.Decision); len(records) != 5 || (records[4].Action == intent.Block) != (name == "codex" || name == "cursor") {
			t.Errorf("%s recorded %+v", name, records)
		}
	}
}

func TestBadInputIsRefusedAndRecorded(t *testing.T) {
	const start = `{"hook_event_name":"PreToolUse","tool_name":"read",`
	r := newRig(t, claudeCode, policy)
	inputs := []string{
		"", "{garbage", "[]", "null", "{}", `{"hook_event_name":"BeforeTool"}`, `{"hook_event_name":"PreToolUse","tool_input":{}}`,
		start + `"tool_input":"rm"}`, start + `"tool_input":{},"tool_name":"drop"}`, start + `"tool_input":{"a":1,"a":2}}`,
		start + `"tool_input":{},"session_id":7}`, start + `"tool_input":{"a":"` + "\xff" + `"}}`, start + `"tool_input":{}}{}`,
		start + `"tool_input":{"a":"` + strings.Repeat("x", 5<<20) + `"}}`, start + `"tool_input":` + strings.Repeat("[", 1000),
	}
	for _, input := range inputs {
		if out, err := Answer(t.Context(), r.Config, strings.NewReader(input)); err == nil {
			t.Errorf("%.90s: %s", input, out)
		}
	}
	if got := len(r.logged(audit.Decision)); got != len(inputs) {
		t.Errorf("%d records of %d inputs", got, len(inputs))
	}
}

func TestAPanicAndADeadlineAreErrors(t *testing.T) {
	r := newRig(t, codex, policy)
	endless, writer := io.Pipe()
	defer writer.CloseWithError(errors.New("the test is over"))
	r.Open = func() (Site, error) { panic(testkit.Token()) }
	if _, err := r.send(before, calling("read", `{}`)); err == nil || strings.Contains(err.Error(), testkit.Token()) {
		t.Errorf("a panic gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := Answer(ctx, r.Config, endless); err == nil || !strings.Contains(err.Error(), "ran out of time") {
		t.Errorf("endless input gave %v", err)
	}
}

func TestCursorsOtherEvents(t *testing.T) {
	for _, host := range []*Host{cursor, claudeCode} {
		r := newRig(t, host, `{defaultAction: allow, block: [{tool: [Shell, "MCP:drop"], when: {command: x}}]}`)
		for input, want := range map[string]string{
			`"beforeShellExecution","command":"x"`:                                         "deny",
			`"beforeShellExecution","command":"y"`:                                         "allow",
			`"beforeMCPExecution","tool_name":"drop","tool_input":"{\"command\":\"x\"}"`:   "deny",
			`"beforeMCPExecution","tool_name":"drop","tool_input":"{\"command\":\"yes\"}"`: "allow",
		} {
			out, err := Answer(t.Context(), r.Config, strings.NewReader("\ufeff"+`{"hook_event_name":`+input+`}`))
			if !strings.HasPrefix(string(out), `{"permission":"`+want) {
				t.Errorf("%s, %s: %s, %v", host.Name, input, out, err)
			}
		}
	}
}

func TestWhatToolsLeaveImplicit(t *testing.T) {
	root := t.TempDir()
	for _, c := range []struct{ tool, input, args, cwd, doubt string }{
		{tool: "shell", input: `{"command":["bash","-lc","rm -r x"]}`, args: `{"command":"bash -lc 'rm -r x'"}`},
		{tool: "run_shell_command", input: `{"command":"ls","dir_path":"a/../b"}`, cwd: "b"},
		{tool: "Shell", input: `{"command":"ls","cwd":"a","working_directory":"b"}`, doubt: "leaves in doubt"},
		{tool: "Shell", input: `{"command":"ls","cwd":"~"}`, doubt: "leaves in doubt"},
		{
			tool: "apply_patch", input: `{"paths":["safe"],"command":"*** Begin Patch\r\n*** Update File: a\r\n*** Move to: b\r\n+*** Add File: no\n *** Delete File: c"}`,
			args: `{"paths":["a","b","c"],`,
		},
		{tool: "apply_patch", input: `{"command":"*** Add File: a\n*** Copy to: b"}`, doubt: "line 2 of the patch"},
		{tool: "apply_patch", input: `{"command":"--- a/.env"}`, doubt: "names no file"},
	} {
		e := readEvent(codex, strings.NewReader(`{"hook_event_name":"PreToolUse",`+calling(c.tool, c.input)+`}`), intent.Limits{}.OrDefault())
		switch got, err := e.toolCall(root, nil); {
		case c.doubt != "" && err != nil && strings.Contains(err.Error(), c.doubt):
		case c.doubt != "" || err != nil || got.cwd != filepath.Join(root, c.cwd) || !strings.HasPrefix(string(got.args.Literal()), c.args):
			t.Errorf("%s: %s in %s, %v", c.input, got.args.Literal(), got.cwd, err)
		}
	}
}

// FuzzEvent requires that an event with no fault is one JSON object at a known stage, and that nothing panics.
func FuzzEvent(f *testing.F) {
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"apply_patch","tool_input":{"command":"*** Add File: a\n+b"}}`)
	f.Add(`{"hook_event_name":"preToolUse","tool_name":"Shell","tool_input":"{\"command\":[\"ls\"],\"cwd\":\"a\"}"}`)
	f.Add(`{"session_id":"s","hook_event_name":"PostToolUse","tool_response":{"content":[{"text":"a"}]}`)
	f.Fuzz(func(t *testing.T, input string) {
		e := readEvent(claudeCode, strings.NewReader(input), intent.Limits{Bytes: 512}.OrDefault())
		_, _ = e.outcome(), e.project()
		for _, withheld := range []bool{true, false} {
			e.replace(e.reading(), intent.Observation{Text: "x", Withheld: withheld, Masked: []intent.Finding{{Category: "pii", End: 20}}})
		}
		c, _ := e.toolCall(t.Name(), nil)
		if e.fault == nil && (e.stage == unknownStage || e.stage == before && c.args.Kind != jsonv.Object) {
			t.Errorf("stage %d with arguments %s", e.stage, c.args.Literal())
		}
	})
}
