package hook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// A replacement is what the model may see of a tool's result.
type replacement struct {
	tool   string
	failed bool
	// response has its masks, unless there is a note to take its place. It is the zero Value if it could not be read.
	response jsonv.Value
	note     string
}

// replace answers a result of which the model may see just what is shown. The zero Value says that the host cannot be told so.
func (e *event) replace(read reading, shown intent.Observation) jsonv.Value {
	r := replacement{tool: e.tool(), failed: e.stage == failed}
	if shown.Withheld {
		r.response, r.note = e.response(), shown.Text
	} else {
		r.response = read.mask(shown)
	}
	return e.host.answers.replace(r)
}

// text is the replacement for a host that takes nothing else. Pictures are left out.
func (r replacement) text() string {
	if r.note != "" {
		return r.note
	}
	v := r.response
	if message := v.Get("error").Get("message"); message.Kind == jsonv.String {
		return message.Text
	}
	switch content := cmp.Or(v.Get("llmContent"), v); content.Kind {
	case jsonv.String:
		return content.Text
	case jsonv.Array:
		var texts []string
		for _, part := range content.Items() {
			texts = append(texts, part.Text+part.Get("text").Text)
		}
		return strings.Join(texts, "\n")
	}
	return string(v.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		if !isKey && isBinary(path) {
			return ""
		}
		return text
	}).Literal())
}

// replaceByBlocking is for Codex and Gemini CLI, which show the model the reason of a block in place of the result.
// They show it as an error, and the model must not repeat the call for that.
func replaceByBlocking(r replacement) jsonv.Value {
	lead := "The call ran, so do not repeat it. This is its result, with Bridle's masks:\n"
	if r.note != "" {
		lead = "The call ran. "
	}
	return object(text("decision", "block"), text("reason", lead+shortened(r.text())))
}

// shortened leaves out the middle of a long text. Gemini CLI would do so for an output, but not for a reason.
func shortened(text string) string {
	const half, gap = 20_000, "\n[Bridle left out %d bytes here; ask for a part of the result to see them.]\n"
	if len(text) <= 2*half {
		return text
	}
	return strings.ToValidUTF8(text[:half]+fmt.Sprintf(gap, len(text)-2*half)+text[len(text)-half:], "")
}

func replaceInCopilot(r replacement) jsonv.Value {
	if r.failed {
		return jsonv.Value{}
	}
	return object(member{"modifiedResult", object(text("resultType", "success"), text("textResultForLlm", r.text()))})
}

func replaceInOpencode(r replacement) jsonv.Value {
	if r.note != "" {
		return geminiAnswers.deny(r.note)
	}
	return pluginPass.With("response", r.response)
}

func replaceInCursor(r replacement) jsonv.Value {
	if r.failed || !strings.HasPrefix(r.tool, "MCP:") {
		return jsonv.Value{}
	}
	if r.note != "" || r.response.Kind != jsonv.Object {
		block := object(text("type", "text"), text("text", r.text()))
		r.response = object(member{"content", jsonv.NewArray([]jsonv.Value{block})})
	}
	return object(member{"updated_mcp_tool_output", r.response})
}

// replaceInClaude keeps to the shape of each tool's output, since Claude Code shows the model the original in place of any other.
func replaceInClaude(r replacement) jsonv.Value {
	if r.failed {
		return object(text("systemMessage", "Bridle would mask or withhold what this call returned, but Claude Code lets no hook "+
			"change the result of a call that failed. The model sees it as it is."))
	}
	output := r.response
	if r.note != "" {
		output = claudeNote(r.tool, r.response, r.note)
	}
	if output.Kind == jsonv.Missing {
		return object(member{"continue", jsonv.NewBool(false)}, text("stopReason",
			"Bridle could neither read this result nor replace it. Use /rewind or /clear to keep it from the model."))
	}
	return object(member{"hookSpecificOutput", object(text("hookEventName", "PostToolUse"), member{"updatedToolOutput", output})})
}

// claudeNotes are outputs that show just a note, for the tools that bring in most of what others wrote.
var claudeNotes = map[string]string{
	"Bash":     `{"stdout": NOTE, "stderr": "", "interrupted": false}`,
	"Read":     `{"type": "text", "file": {"filePath": "", "content": NOTE, "numLines": 1, "startLine": 1, "totalLines": 1}}`,
	"Grep":     `{"mode": "content", "numFiles": 0, "filenames": [], "content": NOTE}`,
	"WebFetch": `{"bytes": 0, "code": 200, "codeText": "", "result": NOTE, "durationMs": 0, "url": ""}`,
}

// claudeNote returns the zero Value if it knows neither the tool nor its response.
func claudeNote(tool string, response jsonv.Value, note string) jsonv.Value {
	quoted := jsonv.NewString(note)
	if strings.HasPrefix(tool, "mcp__") {
		return quoted
	}
	if shape, known := claudeNotes[tool]; known {
		return jsonv.Own([]byte(strings.Replace(shape, "NOTE", string(quoted.Literal()), 1)))
	}
	return filledWith(quoted, "text", response)
}

// filledWith returns a value of v's shape that has note for its texts, and at most one item in a list. key is the one that v is under.
// A lone word stays unless its key is one for output, since it may be one of the few that the shape allows.
func filledWith(note jsonv.Value, key string, v jsonv.Value) jsonv.Value {
	items := slices.Clone(v.Items())
	switch v.Kind {
	case jsonv.Array:
		if len(items) > 0 {
			return jsonv.NewArray([]jsonv.Value{filledWith(note, "text", items[0])})
		}
	case jsonv.Object:
		for i, key := range v.Keys() {
			items[i] = filledWith(note, key, items[i])
		}
		return jsonv.NewObject(v.Keys(), items)
	case jsonv.String:
		const longest = 24
		isWord := len(v.Text) <= longest && !strings.ContainsFunc(v.Text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) })
		if !isWord || v.Text != "" && slices.Contains([]string{"text", "content", "result", "output", "stdout", "stderr"}, key) {
			return note
		}
	}
	return v
}
