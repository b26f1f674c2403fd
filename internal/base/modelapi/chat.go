package modelapi

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// chat is OpenAI's Chat Completions, which many other servers speak too.
type chat struct{}

func (chat) names() names {
	return names{history: "messages", usage: "usage", id: "id", total: "total_tokens", parts: []string{"prompt_tokens", "completion_tokens"}}
}

func (chat) Error(status int, code, message string) jsonv.Value {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return jsonv.Value{}.With("error", typed(kind).With("code", str(code)).With("message", str(message)).With("param", literal("null")))
}

func (chat) read(r *Request) error {
	for _, tool := range slices.Concat(r.body.Get("tools").Items(), r.body.Get("functions").Items()) {
		if d := cmp.Or(tool.Get("function"), tool.Get("custom"), tool); given(d.Get("name")) {
			r.addTool(d.Get("name"), d.Get("description"), d.Get("parameters"))
		}
	}
	for i, m := range r.messages {
		switch role := m.Get("role").Text; role {
		case "assistant":
			r.add(i, spoke(textOf(m.Get("content"))))
			for _, call := range chatCalls(m) {
				it, _ := chatCall(call) // One of an unknown type has no tool, so its result is of none that is trusted.
				r.add(i, it)
			}
		case "tool", "function":
			it := result(m.Get("tool_call_id"), m, "content")
			it.Tool = m.Get("name").Text
			r.add(i, it)
		default:
			for k, part := range elements(m.Get("content")) {
				r.add(i, userPart(role, k, part, "text"))
			}
		}
	}
	return nil
}

func (chat) offers(body jsonv.Value, keep func(Offer) bool) jsonv.Value {
	if search := body.Get("web_search_options"); given(search) && !keep(offerOf("web_search", search)) {
		body = without(body, "web_search_options")
	}
	return edit(body, "tools", func(tool jsonv.Value) jsonv.Value {
		if oneOf(typeOf(tool), "", "function", "custom") || keep(offerOf(typeOf(tool), tool)) {
			return tool
		}
		return jsonv.Value{}
	})
}

// legacyCall is the type that a message's function_call is given here, so that it can be listed with tool_calls.
const legacyCall = "function_call"

func chatCalls(message jsonv.Value) []jsonv.Value {
	calls := slices.Clone(elements(message.Get("tool_calls")))
	if function := message.Get(legacyCall); given(function) {
		calls = append(calls, typed(legacyCall).With("function", function))
	}
	return calls
}

// withChatCalls is the reverse of chatCalls.
func withChatCalls(message jsonv.Value, calls []jsonv.Value) jsonv.Value {
	message = without(message, "tool_calls", legacyCall)
	var listed []jsonv.Value
	for _, call := range calls {
		if typeOf(call) == legacyCall {
			message = message.With(legacyCall, call.Get("function"))
		} else {
			listed = append(listed, call)
		}
	}
	if listed == nil {
		return message
	}
	return message.With("tool_calls", list(listed...))
}

func chatCall(call jsonv.Value) (_ Item, known bool) {
	function, custom := call.Get("function"), call.Get("custom")
	switch {
	case given(function) && !given(custom) && oneOf(typeOf(call), "", "null", "function", legacyCall):
		return called(call.Get("id"), function.Get("name"), function.Get("arguments")), true
	case given(custom) && !given(function) && oneOf(typeOf(call), "", "custom"):
		return called(call.Get("id"), custom.Get("name"), freeText(custom.Get("input"))), true
	}
	return Item{Kind: Called, ID: call.Get("id").Text}, false
}

func (f chat) choices(body jsonv.Value) (choices []*Choice, _ error) {
	for _, whole := range body.Get("choices").Items() {
		message := whole.Get("message")
		if chatCalls(whole.Get("delta")) != nil {
			return nil, unknownPart("delta")
		}
		if err := checkChatContent(message); err != nil {
			return nil, err
		}
		c := &Choice{whole: whole, Items: []Item{spoke(textOf(message.Get("content")))}}
		// A model that searches by itself cites what it has read.
		for _, cited := range []jsonv.Value{message.Get("annotations"), body.Get("citations")} {
			if len(cited.Items()) > 0 {
				c.Items = append(c.Items, hosted("web_search", cited))
			}
		}
		for _, call := range chatCalls(message) {
			it, known := chatCall(call)
			if !known {
				return nil, unknownPart(typeOf(call))
			}
			c.add(f, call, it)
		}
		if oneOf(whole.Get("finish_reason").Text, "length", "content_filter", "error") {
			c.cutLast()
		}
		choices = append(choices, c)
	}
	return choices, nil
}

func checkChatContent(message jsonv.Value) error {
	for _, part := range elements(message.Get("content")) {
		if part.Kind != jsonv.String && !oneOf(typeOf(part), "text", "refusal", "thinking", "reasoning", "reference", "image_url") {
			return unknownPart(typeOf(part))
		}
	}
	return nil
}

func (chat) withArgs(call, args jsonv.Value) jsonv.Value {
	if given(call.Get("function")) {
		return path{"function", "arguments"}.set(call, str(string(args.Literal())))
	}
	if input := args.Get("input"); input.Kind == jsonv.String {
		return path{"custom", "input"}.set(call, input)
	}
	return jsonv.Value{}
}

// withNote returns a message's content with a note after it, in a paragraph of its own.
func withNote(content jsonv.Value, note string) jsonv.Value {
	text := textOf(content)
	if text != "" {
		note = "\n\n" + note
	}
	if content.Kind == jsonv.Array {
		return list(append(slices.Clone(content.Items()), textBlock(note))...)
	}
	return str(text + note)
}

func (chat) deliver(a *Answer) jsonv.Value {
	var choices []jsonv.Value
	for _, c := range a.Choices {
		whole, message := c.whole, c.whole.Get("message")
		if c.Calls != nil {
			if c.Note != "" {
				message = message.With("content", withNote(message.Get("content"), c.Note))
			}
			whole = whole.With("message", withChatCalls(message, c.released()))
		}
		if c.Refused() && oneOf(whole.Get("finish_reason").Text, "tool_calls", legacyCall) {
			whole = whole.With("finish_reason", str("stop"))
		}
		choices = append(choices, whole)
	}
	return a.body.With("choices", list(choices...))
}

func (f chat) turn(c *Choice) []jsonv.Value {
	var calls []jsonv.Value
	for _, call := range c.Calls {
		value := without(call.value, "index")
		if jsonv.Own([]byte(call.Args)).Kind != jsonv.Object { // Some servers parse the arguments in a history.
			value = f.withArgs(value, literal("{}"))
		}
		calls = append(calls, value)
	}
	message := without(c.whole.Get("message"), "annotations", "refusal").With("role", str("assistant"))
	return []jsonv.Value{withChatCalls(message, calls)}
}

func (chat) say(text string) jsonv.Value {
	return literal(`{"role":"assistant"}`).With("content", str(text))
}

func (chat) refuse(calls []*Call, messages []jsonv.Value) (results []jsonv.Value) {
	for _, call := range calls {
		result := literal(`{"role":"tool"}`).With("tool_call_id", str(call.ID))
		if typeOf(call.value) == legacyCall {
			result = literal(`{"role":"function"}`).With("name", str(call.Tool))
		}
		if call.Refusal != "" {
			results = append(results, result.With("content", str(call.Refusal)))
		}
	}
	return append(results, messages...)
}
