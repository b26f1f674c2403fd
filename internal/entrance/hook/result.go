package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/provenance"
)

func (e *event) response() jsonv.Value {
	result := e.fields.Get("tool_result")
	return cmp.Or(e.fields.Get("tool_response"), e.decoded("tool_output"), result.Get("text_result_for_llm"), result,
		e.fields.Get("error"), e.fields.Get("error_message"))
}

// A reading is what the model reads of a response, as an event's text. A lone text is taken out of the host's
// wrapping, and may be data. Anything else is prose, or a command's whole output would count as a field.
type reading struct {
	text string
	// mask returns the response with the masks of the event's answer.
	mask func(shown intent.Observation) jsonv.Value
}

func (e *event) reading() reading {
	response := e.response()
	whole, isLone := loneText(response)
	if !isLone {
		return e.joinedReading(response)
	}
	const opening, closing = "<untrusted_context>\n", "\n</untrusted_context>"
	inner, mark, wrapping := whole, "", [2]string{}
	if rest, wrapped := strings.CutPrefix(whole, opening); wrapped && e.host == gemini && strings.HasPrefix(e.tool(), "mcp_") {
		inner, wrapping = strings.TrimSuffix(rest, closing), [2]string{opening, closing} // What Gemini CLI has wrapped may be data.
	}
	if e.stage == failed {
		mark = provenance.ProseMark
	}
	return reading{mark + inner, func(shown intent.Observation) jsonv.Value {
		return response.Rewrite(func(_ []jsonv.Step, text string, isKey bool) string {
			if isKey || text != whole {
				return text
			}
			return wrapping[0] + strings.TrimPrefix(shown.Text, mark) + wrapping[1]
		})
	}}
}

func loneText(v jsonv.Value) (text string, ok bool) {
	switch {
	case v.Kind == jsonv.String:
		return v.Text, true
	case v.Kind == jsonv.Array && len(v.Items()) == 1:
		return loneText(v.Items()[0])
	case v.Get("llmContent").Kind != jsonv.Missing && v.Get("error").Kind <= jsonv.Null:
		return loneText(v.Get("llmContent"))
	case v.Get("content").Kind == jsonv.Array && len(v.With("isError", jsonv.Value{}).Keys()) == 1:
		return loneText(v.Get("content"))
	case v.Get("text").Kind == jsonv.String && len(v.With("type", jsonv.Value{}).Keys()) == 1:
		return v.Get("text").Text, true
	}
	return "", false
}

func (e *event) joinedReading(response jsonv.Value) reading {
	if e.host == gemini {
		response = response.With("returnDisplay", jsonv.Value{}) // That is for the user.
	}
	// In structured content, a value is read in quotes after its key, which can show all of it to be a secret.
	frame := func(path []jsonv.Step, isKey bool) (head, tail string) {
		if isKey || len(path) < 2 || path[0].Key != "structuredContent" || path[len(path)-1].Index >= 0 {
			return "", ""
		}
		return path[len(path)-1].Key + `: "`, `"`
	}
	var parts gate.Joined
	response.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		if isKey || !isBinary(path) {
			head, tail := frame(path, isKey)
			parts = append(parts, head+text+tail)
		}
		return text
	})
	return reading{parts.Text(), func(shown intent.Observation) jsonv.Value {
		masked := parts.Mask(shown.Masked)
		return response.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
			if isKey || !isBinary(path) {
				head, tail := frame(path, isKey)
				text, masked = strings.TrimSuffix(strings.TrimPrefix(masked[0], head), tail), masked[1:]
			}
			return text
		})
	}}
}

// binaryPlaces are where the hosts have the base64 of a picture, a sound or a document. A * is any place in a list.
var binaryPlaces = []string{
	"file/base64", "*/source/data", "content/*/data", "llmContent/inlineData/data", "llmContent/*/inlineData/data",
}

func isBinary(path []jsonv.Step) bool {
	if len(path) < 2 || len(path) > 4 {
		return false
	}
	return slices.ContainsFunc(binaryPlaces, func(place string) bool {
		return strings.HasSuffix(place, path[len(path)-1].Key) && slices.EqualFunc(strings.Split(place, "/"), path, leadsTo)
	})
}

func leadsTo(key string, step jsonv.Step) bool {
	if key == "*" {
		return step.Index >= 0
	}
	return key == step.Key
}
