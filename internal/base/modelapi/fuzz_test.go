package modelapi

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
)

var formats = []Format{Chat, Responses, Messages, Gemini}

var requests = []string{
	`{"messages":[{"role":"user","content":"a"},{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"t","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c","content":[{"type":"text","text":"b"}]}],"tools":[{"type":"new"}],"web_search_options":{}}`,
	`{"input":[{"role":"user","content":[{"type":"input_text","text":"a"}]},{"type":"function_call","call_id":"c","name":"t"},{"id":"msg_bridle1"},
		{"type":"shell_call_output","call_id":"c","output":[{"stdout":"b"}]}],"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]}`,
	`{"messages":[{"role":"user","content":[{"type":"document","source":{"type":"text","data":"a"}},{"type":"tool_result","content":"b"}]}],
		"mcp_servers":[{"name":"s"}],"tools":[{"type":"mcp_toolset","mcp_server_name":"s"}]}`,
	`{"contents":[{"parts":{"text":"a"}},{"role":"model","parts":[{"functionCall":{"name":"t"}}]},
		{"parts":[{"function_response":{"name":"t","response":{"output":{"n":1}}}}]}],"tools":[{"googleSearch":{}}]}`,
}

// Whatever a request looks like, masking or withholding all that it shows leaves none of that, and withdrawing every offer leaves none.
func FuzzRequest(f *testing.F) {
	for i, text := range requests {
		f.Add(uint8(i), false, text)
		f.Add(uint8(i), true, text)
	}
	f.Fuzz(func(t *testing.T, format uint8, withhold bool, text string) {
		route := Route{Format: formats[int(format)%len(formats)], Job: Generate}
		r, err := Read(route, []byte(text))
		if err != nil {
			return
		}
		const hidden = `"hidden"`
		for _, it := range r.Items {
			if texts := it.Texts(); it.Kind < Spoke && texts != nil && (!withhold || r.Withhold(it, hidden) != nil) {
				_ = r.Mask(it, slices.Repeat([]string{hidden}, len(texts))) // It is JSON, so it fits.
			}
		}
		r.Withdraw(func(Offer) bool { return false })
		again, err := Read(route, r.Body())
		if err != nil {
			t.Fatalf("%v in %s", err, r.Body())
		}
		for _, it := range again.Items {
			shows := func(text string) bool {
				return text != "" && !strings.Contains(text, "hidden") && !strings.Contains(text, "Bridle")
			}
			if it.Kind < Spoke && slices.ContainsFunc(it.Texts(), shows) {
				t.Fatalf("%q is left in %s", it.Texts(), r.Body())
			}
		}
		again.Withdraw(func(o Offer) bool {
			t.Fatalf("%s is still offered in %s", o.Tool, r.Body())
			return true
		})
	})
}

var streams = []string{
	`{"id":"a","choices":[{"index":0,"delta":{"content":"x","tool_calls":[{"index":0,"id":"c","function":{"name":"t","arguments":"{"}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}},{"index":1,"custom":{"name":"u","input":"y"}}]},"finish_reason":"tool_calls"}]}
{"choices":[],"usage":{"total_tokens":3}}`,
	`{"type":"response.created","response":{"id":"a"}}
{"type":"response.output_item.added","output_index":0,"item":{"type":"function_call","name":"t"}}
{"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"c","name":"t","arguments":"{}"}}
{"type":"response.output_item.done","output_index":1,"item":{"type":"message","content":[{"type":"output_text","text":"x"}]}}
{"type":"response.completed","response":{"output":[{},{},{"type":"shell_call","call_id":"d","action":{}}]}}`,
	`{"type":"message_start","message":{"content":[{"type":"text","text":"x"}]}}
{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c","name":"t","input":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"a\":1}"}}
{"type":"content_block_stop","index":1}
{"type":"message_delta","delta":{"stop_reason":"tool_use"}}
{"type":"message_stop"}`,
	`{"candidates":[{"content":{"parts":[{"text":"x"},{"functionCall":{"name":"t","args":{}}}]}}]}
{"candidates":[{"content":{"parts":[{"functionCall":{"name":"u"}}]},"finishReason":"STOP"}]}`,
}

// readAll returns the answer in a stream, and what went to the client meanwhile.
func readAll(r *Reply, events [][]byte) (a *Answer, passed []byte) {
	for _, event := range events {
		out, ended, err := r.Take(event)
		passed = append(passed, out...)
		if err != nil {
			return nil, passed
		} else if ended {
			break
		}
	}
	a, _ = r.Streamed() // An answer that is unfinished is nil.
	return a, passed
}

func callsOf(a *Answer) (calls []string) {
	for _, c := range a.Choices {
		for _, call := range c.Calls {
			calls = append(calls, call.Tool+string(jsonv.Own([]byte(call.Args)).Canonical()))
		}
	}
	slices.Sort(calls)
	return calls
}

// Whatever a stream looks like, what the client gets has the calls that were released, with the arguments that were judged, and no other.
func FuzzStream(f *testing.F) {
	for i, text := range streams {
		for refused := range uint8(4) {
			f.Add(uint8(i), refused, text)
		}
	}
	f.Fuzz(func(t *testing.T, format, refused uint8, text string) {
		request := &Request{Route: Route{Format: formats[int(format)%len(formats)]}}
		reply := request.Reply()
		a, out := readAll(reply, bytes.Split([]byte(text), []byte("\n")))
		if a == nil {
			if slices.Contains(streams, text) && text == streams[int(format)%len(formats)] {
				t.Fatal("a sound stream was refused")
			}
			return
		}
		for _, c := range a.Choices {
			for i, call := range c.Calls {
				if refused>>i&1 == 1 || call.Cut || jsonv.Own([]byte(call.Args)).Kind != jsonv.Object {
					call.Refusal, c.Note = "no", "refused"
				}
			}
			reply.Detour(c)
		}
		var events [][]byte
		for line := range bytes.Lines(append(out, reply.Finish()...)) {
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
				events = append(events, bytes.TrimSpace(data))
			}
		}
		for _, c := range a.Choices {
			c.Calls = slices.DeleteFunc(c.Calls, func(call *Call) bool { return call.Refusal != "" })
		}
		got, _ := readAll(request.Reply(), events)
		if got == nil && callsOf(a) == nil {
			return
		}
		if got == nil || !slices.Equal(callsOf(got), callsOf(a)) {
			t.Fatalf("released %q, and sent %s", callsOf(a), bytes.Join(events, []byte("\n")))
		}
	})
}

func TestToolsOf(t *testing.T) {
	const tool, schema = `"name":"t","description":"d"`, `{"properties":{"to":{}}}`
	for _, tools := range []string{
		`{"type":"function","function":{` + tool + `,"parameters":` + schema + `}}`, `{"type":"function",` + tool + `,"parameters":` + schema + `}`,
		`{` + tool + `,"input_schema":` + schema + `}`, `{"function_declarations":[{` + tool + `,"parameters":` + schema + `}]}`,
	} {
		got, err := ToolsOf([]byte(`{"tools":[` + tools + `]}`))
		if want := `[{` + tool + `,"inputSchema":` + schema + `}]`; err != nil || string(list(got...).Literal()) != want {
			t.Errorf("%s: %s, %v", tools, list(got...).Literal(), err)
		}
	}
}
