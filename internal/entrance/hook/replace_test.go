package hook

import (
	"errors"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
)

const screening = `
defaultAction: allow
results: [{action: redact}, {carrying: injection, action: withhold}, {tool: Agent, action: withhold}]
`

var samples = strings.NewReplacer("CARD", "4242 4242 4242 4242", "MASK", "[REDACTED:card]", "NOTE",
	"[Bridle withheld this result: the policy keeps what this tool returns from the model.]", "KEY", "AKIA"+"R7KQ2ZX5LMT4VB3N")

func TestAResultIsReplacedInItsHostsShape(t *testing.T) {
	for _, c := range []struct {
		host                 *Host
		tool, response, want string
	}{
		{claudeCode, "Bash", `{"stdout":"é CARD","stderr":"CARD.","code":1}`, `{"stdout":"é MASK","stderr":"MASK.","code":1}`},
		{claudeCode, "mcp__a__b", `[{"type":"text","text":"{\"n\": 4242424242424242}"}]`, `[{"type":"text","text":"{\"n\": \"MASK\"}"}]`},
		{claudeCode, "mcp__a__b", `"# Prose\nCARD"`, `"# Prose\nMASK"`},
		{claudeCode, "mcp__a__b", `[{"source":{"data":"+KEY+"}},{"text":"CARD"}]`, `[{"source":{"data":"+KEY+"}},{"text":"MASK"}]`},
		{
			claudeCode, "Agent", `{"status":"completed","content":[{"type":"text","text":"Yes"},{"type":"text","text":"No"}],"n":2}`,
			`{"status":"completed","content":[{"type":"text","text":"NOTE"}],"n":2}`,
		},
		{
			opencode, "a_b", `{"content":[],"structuredContent":{"password":"tr0ub4dor&3x","data":"CARD"}}`,
			`{"content":[],"structuredContent":{"password":"[REDACTED:credential]","data":"MASK"}}`,
		},
		{cursor, "MCP:b", `{"content":[{"type":"text","text":"CARD"}]}`, `{"content":[{"type":"text","text":"MASK"}]}`},
		{cursor, "MCP:b", `"CARD"`, `{"content":[{"type":"text","text":"MASK"}]}`},
		{cursor, "Shell", `"CARD"`, ``},
		{gemini, "read_file", `{"llmContent":[{"text":"CARD"},{"inlineData":{"data":"AAAA"}}],"returnDisplay":"CARD"}`, `"MASK\n"`},
		{codex, "mcp__a__b", `{"content":[{"text":"CARD"},{"data":"AAAA"}]}`, `"{\"content\":[{\"text\":\"MASK\"},{\"data\":\"\"}]}"`},
	} {
		r := newRig(t, c.host, screening)
		answer := jsonv.Own([]byte(r.must(succeeded, calling(c.tool, `{}`)+`,"tool_response":`+samples.Replace(c.response))))
		got := map[*Host]jsonv.Value{
			claudeCode: answer.Get("hookSpecificOutput").Get("updatedToolOutput"), opencode: answer.Get("response"),
			cursor: answer.Get("updated_mcp_tool_output"),
		}[c.host]
		if _, reason, blocks := strings.Cut(answer.Get("reason").Text, "masks:\n"); blocks {
			got = jsonv.NewString(reason)
		}
		if string(got.Literal()) != samples.Replace(c.want) || len(r.logged(audit.Result)) != 1 {
			t.Errorf("%s, %s: %s", c.host.Name, c.response, answer.Literal())
		}
	}
}

func TestAResultThatWasNotReadIsWithheldWhereARuleMightApply(t *testing.T) {
	const malformed = `,"tool_response":{"stdout":"\ud83d"}`
	for _, host := range Hosts {
		tool := map[bool]string{true: "MCP:b", false: "Bash"}[host == cursor]
		for policy, withholds := range map[string]bool{screening: true, screening + "mode: observe": false, "defaultAction: allow": false} {
			r := newRig(t, host, policy)
			if got := r.must(succeeded, calling(tool, `{}`)+malformed); strings.Contains(got, "Bridle withheld") != withholds {
				t.Errorf("%s, malformed, under %s: %s", host.Name, policy, got)
			}
			open := r.Open
			r.Open = func() (Site, error) {
				site, _ := open()
				return site, errors.New("down")
			}
			got, err := r.send(succeeded, calling(tool, `{}`)+`,"tool_response":"x"`)
			if err == nil || strings.Contains(got, "Bridle withheld") != (withholds && !host.answers.failureWithholds) {
				t.Errorf("%s, with no store, under %s: %s, %v", host.Name, policy, got, err)
			}
		}
	}
}

func TestALongResultIsShortenedForGemini(t *testing.T) {
	long := samples.Replace("CARD " + strings.Repeat("é€ ", 20_000) + "CARD")
	got := newRig(t, gemini, screening).must(succeeded, calling("read_file", `{}`)+`,"tool_response":{"llmContent":"`+long+`"}`)
	if reason := jsonv.Own([]byte(got)).Get("reason").Text; len(reason) > 41_000 || strings.Count(reason, "[REDACTED:card]") != 2 {
		t.Errorf("%d bytes: %.200s", len(got), got)
	}
}

func TestClaudeCodesUserLearnsOfAResultThatCannotBeReplaced(t *testing.T) {
	r := newRig(t, claudeCode, screening)
	if got := r.must(failed, r.running("make")+samples.Replace(`,"error":"CARD"`)); !strings.HasPrefix(got, `{"systemMessage":`) {
		t.Error(got)
	}
	if got := r.must(succeeded, calling("Other", `{}`)+`,"tool_response":"\ud83d"`); !strings.HasPrefix(got, `{"continue":false`) {
		t.Error(got)
	}
}
