package proxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/base/jsonv"
)

type object = map[string]any

// A message is the user's if it has text alone, the model's if byModel is set, and a result if it answers a call.
type message struct {
	text    string
	byModel bool
	calls   []toolCall
	answers *toolCall
	// cut has the model run out of tokens.
	cut bool
}

type toolCall struct{ id, tool, args string }

func user(text string) message { return message{text: text} }

func says(text string, calls ...toolCall) message {
	return message{text: text, byModel: true, calls: calls}
}

func returns(c toolCall, text string) message { return message{text: text, answers: &c} }

// A dialect writes and reads one format, by other code than the proxy's. Each of its answers takes 10 tokens.
type dialect struct {
	name string
	// path has %s where a stream's differs.
	path    string
	history string
	write   func(message) []object
	whole   func(id string, m message) object
	events  func(id string, m message) []object
	// read adds a whole answer, or an event, to what the client has.
	read func(v jsonv.Value, into *message)
	// hosted offers a web search.
	hosted object
}

func raw(text string) json.RawMessage { return json.RawMessage(text) }

func halves(text string) []string { return []string{text[:len(text)/2], text[len(text)/2:]} }

func finish(m message, plain, calls, cut string) string {
	switch {
	case m.cut:
		return cut
	case m.calls != nil:
		return calls
	}
	return plain
}

var chat = dialect{
	name: "chat", path: "/v1/chat/completions", history: "messages", hosted: object{"web_search_options": object{}},
	write: func(m message) []object {
		switch {
		case m.answers != nil:
			return []object{{"role": "tool", "tool_call_id": m.answers.id, "content": m.text}}
		case m.byModel:
			return []object{chatMessage(m)}
		}
		return []object{{"role": "user", "content": m.text}}
	},
	whole: func(id string, m message) object {
		choice := object{"index": 0, "message": chatMessage(m), "finish_reason": finish(m, "stop", "tool_calls", "length")}
		return object{"id": id, "novel": true, "choices": []object{choice}, "usage": object{"total_tokens": 10}}
	},
	events: func(id string, m message) (events []object) {
		add := func(choice object) {
			events = append(events, object{"id": id, "novel": true, "choices": []object{choice}})
		}
		add(object{"delta": object{"role": "assistant", "content": m.text}})
		for i, c := range m.calls {
			add(object{"delta": object{"tool_calls": []object{{"index": i, "id": c.id, "type": "function", "function": object{"name": c.tool}}}}})
			for _, half := range halves(c.args) {
				add(object{"delta": object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}})
			}
		}
		add(object{"delta": object{}, "finish_reason": finish(m, "stop", "tool_calls", "length")})
		return append(events, object{"id": id, "choices": []object{}, "usage": object{"total_tokens": 10}})
	},
	read: func(v jsonv.Value, into *message) {
		for _, choice := range v.Get("choices").Items() {
			m := cmp.Or(choice.Get("message"), choice.Get("delta"))
			into.text += m.Get("content").Text
			for _, c := range m.Get("tool_calls").Items() {
				into.calls = append(into.calls, toolCall{c.Get("id").Text, c.Get("function").Get("name").Text, c.Get("function").Get("arguments").Text})
			}
		}
	},
}

func chatMessage(m message) object {
	var calls []object
	for _, c := range m.calls {
		calls = append(calls, object{"id": c.id, "type": "function", "function": object{"name": c.tool, "arguments": c.args}})
	}
	return object{"role": "assistant", "content": m.text, "tool_calls": calls}
}

var responses = dialect{
	name: "responses", path: "/v1/responses", history: "input", hosted: object{"tools": []object{{"type": "web_search_preview"}}},
	write: func(m message) []object {
		switch {
		case m.answers != nil:
			return []object{{"type": "function_call_output", "call_id": m.answers.id, "output": m.text}}
		case m.byModel:
			return responsesItems(m)
		}
		return []object{{"role": "user", "content": []object{{"type": "input_text", "text": m.text}}}}
	},
	whole: responsesBody,
	events: func(id string, m message) []object {
		events := []object{{"type": "response.created", "response": object{"id": id, "output": []object{}}}}
		for i, item := range responsesItems(m) {
			delta := object{"type": "response.output_text.delta", "output_index": i, "delta": m.text}
			if item["arguments"] != nil {
				delta = object{"type": "response.function_call_arguments.delta", "output_index": i, "delta": item["arguments"]}
			}
			events = append(events, object{"type": "response.output_item.added", "output_index": i, "item": object{"type": item["type"]}},
				delta, object{"type": "response.output_item.done", "output_index": i, "item": item})
		}
		return append(events, object{"type": "response." + finish(m, "completed", "completed", "incomplete"), "response": responsesBody(id, m)})
	},
	read: func(v jsonv.Value, into *message) {
		for _, item := range cmp.Or(v.Get("response"), v).Get("output").Items() {
			if item.Get("call_id").Text != "" {
				args := cmp.Or(item.Get("arguments"), item.Get("input")).Text
				into.calls = append(into.calls, toolCall{item.Get("call_id").Text, item.Get("name").Text, args})
			}
			for _, part := range item.Get("content").Items() {
				into.text += part.Get("text").Text
			}
		}
	},
}

func responsesBody(id string, m message) object {
	status := finish(m, "completed", "completed", "incomplete")
	return object{"id": id, "novel": true, "status": status, "output": responsesItems(m), "usage": object{"total_tokens": 10}}
}

func responsesItems(m message) (items []object) {
	if m.text != "" {
		items = append(items, object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": m.text}}})
	}
	for _, c := range m.calls {
		items = append(items, object{"type": "function_call", "id": "fc_" + c.id, "call_id": c.id, "name": c.tool, "arguments": c.args})
	}
	return items
}

var anthropic = dialect{
	name: "messages", path: "/v1/messages", history: "messages",
	hosted: object{"tools": []object{{"type": "web_search_20250305", "name": "web_search"}}},
	write: func(m message) []object {
		switch {
		case m.answers != nil:
			return []object{{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": m.answers.id, "content": m.text}}}}
		case m.byModel:
			return []object{{"role": "assistant", "content": blocks(m)}}
		}
		return []object{{"role": "user", "content": m.text}}
	},
	whole: func(id string, m message) object {
		stop := finish(m, "end_turn", "tool_use", "max_tokens")
		return object{"id": id, "novel": true, "content": blocks(m), "stop_reason": stop, "usage": object{"input_tokens": 4, "output_tokens": 6}}
	},
	events: func(id string, m message) []object {
		events := []object{{"type": "message_start", "message": object{"id": id, "novel": true, "usage": object{"input_tokens": 4, "output_tokens": 1}}}}
		add := func(i int, start object, deltas ...object) {
			events = append(events, object{"type": "content_block_start", "index": i, "content_block": start})
			for _, delta := range deltas {
				events = append(events, object{"type": "content_block_delta", "index": i, "delta": delta})
			}
			events = append(events, object{"type": "content_block_stop", "index": i})
		}
		add(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": m.text})
		for i, c := range m.calls {
			add(i+1, object{"type": "tool_use", "id": c.id, "name": c.tool, "input": object{}},
				object{"type": "input_json_delta", "partial_json": halves(c.args)[0]}, object{"type": "input_json_delta", "partial_json": halves(c.args)[1]})
		}
		end := object{"stop_reason": finish(m, "end_turn", "tool_use", "max_tokens")}
		return append(events, object{"type": "message_delta", "delta": end, "usage": object{"output_tokens": 6}}, object{"type": "message_stop"})
	},
	read: func(v jsonv.Value, into *message) {
		for _, b := range append(v.Get("content").Items(), v.Get("content_block"), v.Get("delta")) {
			into.text += b.Get("text").Text
			if b.Get("type").Text == "tool_use" {
				into.calls = append(into.calls, toolCall{b.Get("id").Text, b.Get("name").Text, string(b.Get("input").Literal())})
			} else if args := b.Get("partial_json").Text; args != "" {
				into.calls[len(into.calls)-1].args = args
			}
		}
	},
}

func blocks(m message) (all []object) {
	if m.text != "" {
		all = append(all, object{"type": "text", "text": m.text})
	}
	for _, c := range m.calls {
		all = append(all, object{"type": "tool_use", "id": c.id, "name": c.tool, "input": verbatim(c.args)})
	}
	return all
}

var gemini = dialect{
	name: "gemini", path: "/v1beta/models/m:%s", history: "contents", hosted: object{"tools": []object{{"googleSearch": object{}}}},
	write: func(m message) []object {
		switch {
		case m.answers != nil:
			return []object{{"role": "user", "parts": []object{{"functionResponse": object{"name": m.answers.tool, "response": object{"output": m.text}}}}}}
		case m.byModel:
			return []object{{"role": "model", "parts": geminiParts(m)}}
		}
		return []object{{"role": "user", "parts": []object{{"text": m.text}}}}
	},
	whole: geminiBody,
	events: func(id string, m message) []object {
		first := object{"candidates": []object{{"content": object{"role": "model", "parts": []object{{"text": m.text}}}}}}
		m.text = ""
		return []object{first, geminiBody(id, m)}
	},
	read: func(v jsonv.Value, into *message) {
		for _, candidate := range v.Get("candidates").Items() {
			for _, part := range candidate.Get("content").Get("parts").Items() {
				into.text += part.Get("text").Text
				if c := part.Get("functionCall"); c.Kind == jsonv.Object {
					into.calls = append(into.calls, toolCall{c.Get("id").Text, c.Get("name").Text, string(c.Get("args").Literal())})
				}
			}
		}
	},
}

func geminiBody(id string, m message) object {
	candidate := object{"content": object{"role": "model", "parts": geminiParts(m)}, "finishReason": finish(m, "STOP", "STOP", "MAX_TOKENS")}
	return object{"responseId": id, "novel": true, "candidates": []object{candidate}, "usageMetadata": object{"totalTokenCount": 10}}
}

func geminiParts(m message) (parts []object) {
	if m.text != "" {
		parts = append(parts, object{"text": m.text})
	}
	for _, c := range m.calls {
		parts = append(parts, object{"functionCall": object{"id": c.id, "name": c.tool, "args": verbatim(c.args)}})
	}
	return parts
}

// verbatim stands for a text that encode puts into JSON as it is, even if that breaks it.
func verbatim(text string) string { return fmt.Sprintf("VERBATIM%xVERBATIM", text) }

func encode[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	parts := strings.Split(strings.NewReplacer(`"VERBATIM`, "\x00", `VERBATIM"`, "\x00").Replace(string(text)), "\x00")
	for i := 1; i < len(parts); i += 2 {
		_, _ = fmt.Sscanf(parts[i], "%x", &parts[i]) // It was written so.
	}
	return strings.Join(parts, "")
}

// A mode is a dialect, whole or streamed.
type mode struct {
	dialect
	streams bool
}

func (m mode) url() string {
	if !strings.Contains(m.path, "%s") {
		return m.path
	}
	return fmt.Sprintf(m.path, map[bool]string{false: "generateContent", true: "streamGenerateContent?alt=sse"}[m.streams])
}

func (m mode) String() string {
	return m.name + map[bool]string{false: "-whole", true: "-stream"}[m.streams]
}

func allModes() (modes []mode) {
	for _, d := range []dialect{chat, responses, anthropic, gemini} {
		modes = append(modes, mode{d, false}, mode{d, true})
	}
	return modes
}

// inEveryMode runs a test on a new site for each.
func inEveryMode(t *testing.T, policy string, test func(*site)) {
	for _, m := range allModes() {
		t.Run(m.String(), func(t *testing.T) {
			t.Parallel()
			test(newSite(t, m, policy))
		})
	}
}
