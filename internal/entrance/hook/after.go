package hook

import (
	"cmp"
	"context"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// conclude reports a result to its session, and the outcome of the call that it answers.
func (r *run) conclude(ctx context.Context) error {
	var err error
	if r.fault != nil {
		_, err = r.Gate.Unread(ctx, intent.Event{Session: r.session(), Tool: r.tool()}, r.fault)
	} else {
		_, err = r.Gate.Saw(ctx, r.seen())
	}
	if err != nil {
		return err
	}
	record, err := take(r.notes.call(r.event, r.Gate.Store(), r.input()))
	if record == 0 {
		return err
	}
	return r.Gate.Report(ctx, record, r.outcome())
}

// seen is a tool's result, for provenance.
func (e *event) seen() intent.Event {
	seen := intent.Event{Kind: intent.Result, Session: e.session(), Tool: e.tool(), Text: readable(e.response())}
	if args := e.input(); args.Kind == jsonv.Object {
		seen.Args = args.Literal()
	}
	inner, wrapped := strings.CutPrefix(seen.Text, "<untrusted_context>\n")
	if wrapped && e.host == gemini && strings.HasPrefix(e.tool(), "mcp_") {
		seen.Text = strings.TrimSuffix(inner, "\n</untrusted_context>") // What Gemini CLI has wrapped may be data.
	}
	if e.stage == failed {
		seen.Text = provenance.ProseMark + seen.Text
	} else if strings.HasPrefix(seen.Text, provenance.ProseMark) {
		seen.Data = e.data().Literal()
	}
	return seen
}

func (e *event) response() jsonv.Value {
	result := e.fields.Get("tool_result")
	return cmp.Or(e.fields.Get("tool_response"), e.decoded("tool_output"), result.Get("text_result_for_llm"), result,
		e.fields.Get("error"), e.fields.Get("error_message"))
}

// readable returns what the model reads of a response. A lone text is taken out of the host's
// wrapping, and may be data. Anything else is prose, or a command's whole output would count as a field.
func readable(v jsonv.Value) string {
	switch {
	case v.Kind == jsonv.String:
		return v.Text
	case v.Kind == jsonv.Array && len(v.Items()) == 1:
		return readable(v.Items()[0])
	case v.Get("llmContent").Kind != jsonv.Missing && v.Get("error").Kind <= jsonv.Null:
		return readable(v.Get("llmContent"))
	case v.Get("content").Kind == jsonv.Array && len(v.With("isError", jsonv.Value{}).Keys()) == 1:
		return readable(v.Get("content"))
	case v.Get("text").Kind == jsonv.String && len(v.With("type", jsonv.Value{}).Keys()) == 1:
		return v.Get("text").Text
	}
	var all strings.Builder
	v.Rewrite(func(_ []jsonv.Step, text string, _ bool) string {
		all.WriteString(text + "\n")
		return text
	})
	return provenance.ProseMark + all.String()
}

// outcome says how the call ended, as far as the host tells.
func (e *event) outcome() intent.Outcome {
	response := e.response()
	status := response.Get("exitCode")
	switch {
	case e.get("is_interrupt") == "true" || e.get("failure_type") == "timeout" || response.Get("interrupted").Text == "true":
		return intent.Unknown
	case e.stage == failed || response.Get("isError").Text == "true" || status.Kind == jsonv.Number && status.Float() != 0,
		e.host == gemini && response.Get("error").Kind > jsonv.Null,
		e.tool() == gemini.shellTool && strings.Contains(response.Get("llmContent").Text, "\nExit Code: "),
		e.host == copilot && e.tool() == copilot.shellTool && endsInFailure(response.Text):
		return intent.Failed
	case e.fault != nil, e.host == codex && response.Kind == jsonv.String: // Codex sends a failed command's output alike.
		return intent.Unknown
	}
	return intent.Succeeded
}

// endsInFailure reads the line with which Copilot CLI ends a command's output.
func endsInFailure(output string) bool {
	_, status, ended := strings.Cut(output[strings.LastIndexByte(output, '\n')+1:], " completed with exit code ")
	return ended && status != "0>"
}

// data returns the object that an MCP tool's response stands for, if any. The hosts' own tools have no namespace in their names.
func (e *event) data() jsonv.Value {
	v := e.response()
	namespaced := strings.ContainsAny(e.tool(), ".:/") || strings.Contains(e.tool(), "__") || strings.HasPrefix(e.tool(), "mcp_") ||
		e.host == opencode && v.Get("content").Kind == jsonv.Array
	if !namespaced || e.outcome() == intent.Failed {
		return jsonv.Value{}
	}
	if structured := v.Get("structuredContent"); structured.Kind == jsonv.Object {
		return structured
	}
	if content := v.Get("content"); content.Kind == jsonv.Array {
		v, _ = jsonv.Parse([]byte(readable(content)), intent.Limits{}.OrDefault().Depth-1) // What is not JSON is no object.
	}
	if v.Kind != jsonv.Object {
		return jsonv.Value{}
	}
	return v
}
