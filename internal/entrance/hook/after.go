package hook

import (
	"cmp"
	"context"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// conclude reports a result to its session, and the outcome of the call that it answers. With an error, the answer
// is the result's replacement, or else the zero Value.
func (r *run) conclude(ctx context.Context) (answer jsonv.Value, err error) {
	read := r.reading()
	shown, err := r.show(ctx, read)
	if err != nil {
		return answer, err
	}
	if shown.Text != "" {
		answer = r.replace(read, shown)
	}
	record, err := take(r.notes.call(r.event, r.Gate.Store(), r.input()))
	if record != 0 {
		err = r.Gate.Report(ctx, record, r.outcome())
	}
	if err != nil {
		return answer, err
	}
	return cmp.Or(answer, r.answers().noted), nil
}

func (r *run) show(ctx context.Context, read reading) (intent.Observation, error) {
	seen := intent.Event{Kind: intent.Result, Session: r.session(), Tool: r.tool(), Text: read.text}
	if r.fault != nil {
		return r.Gate.Unread(ctx, seen, r.fault)
	}
	if args := r.input(); args.Kind == jsonv.Object {
		seen.Args = args.Literal()
	}
	if r.stage != failed && strings.HasPrefix(seen.Text, provenance.ProseMark) {
		seen.Data = r.data().Literal()
	}
	shown, err := r.Gate.Saw(ctx, seen)
	return shown[0], err
}

// unrecorded withholds a result on which the hook failed, if a rule might apply and the failure alone would not do so.
func (r *run) unrecorded() jsonv.Value {
	if r.stage != succeeded || r.answers().failureWithholds || !Screens(r.Policy) {
		return jsonv.Value{}
	}
	const note = "[Bridle withheld this result: the call ran, but its hook failed. Ask the user to run `bridle hook doctor`.]"
	return r.replace(reading{}, intent.Observation{Withheld: true, Text: note})
}

// Screens reports whether a policy may mask or withhold results. It is nil if it is a server's, or did not load.
func Screens(p *guard.Policy) bool { return p == nil || p.Results != nil && !p.Observe }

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
		text, _ := loneText(content)
		v, _ = jsonv.Parse([]byte(text), intent.Limits{}.OrDefault().Depth-1) // What is not JSON is no object.
	}
	if v.Kind != jsonv.Object {
		return jsonv.Value{}
	}
	return v
}
