package modelapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// messages is Anthropic's Messages API.
type messages struct{}

func (messages) names() names {
	return names{
		history: "messages", usage: "usage", id: "id", previous: []string{"thread", "previous_message_id"}, namesEvents: true,
		parts: []string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"},
	}
}

func (messages) Error(status int, _, message string) jsonv.Value {
	kind := map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error",
		http.StatusNotFound: "not_found_error", http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests: "rate_limit_error",
	}[status]
	return typed("error").With("error", typed(cmp.Or(kind, "api_error")).With("message", str(message)))
}

// staysWithClient reports whether a tool is one that the client runs, or one that searches among those.
func staysWithClient(tool jsonv.Value) bool {
	kind := unversioned(typeOf(tool))
	return oneOf(kind, "", "null", "custom", "bash", "text_editor", "computer", "browser", "memory", "wait") ||
		strings.HasPrefix(kind, "tool_search_tool")
}

func (messages) read(r *Request) error {
	for _, tool := range r.body.Get("tools").Items() {
		if staysWithClient(tool) && given(tool.Get("name")) {
			r.addTool(tool.Get("name"), tool.Get("description"), tool.Get("input_schema"))
		}
	}
	for i, m := range r.messages {
		role := m.Get("role").Text
		for k, block := range elements(m.Get("content")) {
			it := userPart(role, k, block, "text")
			switch {
			case role == "assistant":
				it, _ = messagesBlock(block)
			case typeOf(block) == "tool_result":
				it = result(block.Get("tool_use_id"), block, "content")
				it.unit, it.Outcome = path{"content", strconv.Itoa(k)}, messagesOutcome(block)
			case oneOf(typeOf(block), "tool_addition", "tool_removal"):
				continue
			}
			r.add(i, it)
		}
	}
	return nil
}

func messagesOutcome(result jsonv.Value) intent.Outcome {
	switch status := result.Get("status").Text; {
	case result.Get("is_error").Text == "true" || status == "failed":
		return intent.Failed
	case status == "running":
		return ""
	}
	return intent.Succeeded
}

func (messages) offers(body jsonv.Value, keep func(Offer) bool) jsonv.Value {
	kept := map[string]bool{}
	body = edit(body, "mcp_servers", func(server jsonv.Value) jsonv.Value {
		if !keep(offerOf("mcp", server)) {
			return jsonv.Value{}
		}
		kept[server.Get("name").Text] = true
		return server
	})
	stays := func(tool jsonv.Value) bool {
		if typeOf(tool) == "mcp_toolset" { // It is its server that was judged.
			return kept[tool.Get("mcp_server_name").Text]
		}
		return staysWithClient(tool) || keep(offerOf(typeOf(tool), tool))
	}
	body = edit(body, "tools", func(tool jsonv.Value) jsonv.Value {
		if stays(tool) {
			return tool
		}
		return jsonv.Value{}
	})
	return edit(body, "messages", func(m jsonv.Value) jsonv.Value {
		return edit(m, "content", func(block jsonv.Value) jsonv.Value {
			if typeOf(block) != "tool_addition" || stays(block.Get("tool").Get("definition")) {
				return block
			}
			return textBlock("[Bridle withheld a tool.]")
		})
	})
}

func textBlock(text string) jsonv.Value { return typed("text").With("text", str(text)) }

// streamedInput is the member of a gathered block that has its input as the stream spelled it. It is
// not UTF-8, so no JSON text can have it in place of the input that a client would read.
const streamedInput = "\xffinput"

// messagesBlock reads one in the model's turn. One that is not known is taken for a hosted tool's.
func messagesBlock(block jsonv.Value) (_ Item, known bool) {
	switch kind := typeOf(block); kind {
	case "", "text":
		return spoke(cmp.Or(block.Get("text"), block).Text), kind != ""
	case "thinking", "redacted_thinking", "fallback", "container_upload", "tool_search_tool_result":
		return spoke(""), true
	case "tool_use":
		name := block.Get("name").Text
		if set := block.Get("toolset_name"); given(set) {
			name = set.Text + "." + name
		}
		it := called(block.Get("id"), str(name), block.Get(streamedInput))
		if input := block.Get("input"); block.Get(streamedInput).Text == "" && given(input) {
			it.Args = string(input.Literal())
		}
		return it, true
	case "compaction":
		return Item{Kind: Summary, content: block}, true
	case "server_tool_use", "mcp_tool_use": // What counts is its result.
		return spoke(""), true
	case "web_search_tool_result", "web_fetch_tool_result", "advisor_tool_result", "mcp_tool_result":
		return hosted(kind, block), true
	case "code_execution_tool_result", "bash_code_execution_tool_result", "text_editor_code_execution_tool_result":
		return hosted("code_execution", block), true
	case "mcp_tool_listing":
		return hosted("mcp", block), true
	}
	return hosted("unknown", block), false
}

func (f messages) choices(body jsonv.Value) ([]*Choice, error) {
	c := new(Choice)
	for _, block := range elements(body.Get("content")) {
		it, known := messagesBlock(block)
		if !known {
			return nil, unknownPart(typeOf(block))
		}
		cut := block.Get("incomplete").Text == "true"
		if text := block.Get(streamedInput).Text; text != "" {
			input := jsonv.Own([]byte(text))
			if input.Kind != jsonv.Object { // A history can hold nothing else.
				input = literal("{}")
			}
			block = block.With("input", input)
		}
		c.add(f, without(block, streamedInput, "incomplete"), it)
		if cut {
			c.cutLast()
		}
	}
	if !oneOf(body.Get("stop_reason").Text, "tool_use", "end_turn", "pause_turn") {
		c.cutLast()
	}
	return []*Choice{c}, nil
}

func (messages) withArgs(call, args jsonv.Value) jsonv.Value { return call.With("input", args) }

func (messages) deliver(a *Answer) jsonv.Value {
	c := a.Choices[0]
	body := a.body.With("content", list(c.delivered(textBlock)...))
	if c.Refused() && body.Get("stop_reason").Text == "tool_use" {
		return body.With("stop_reason", str("end_turn"))
	}
	return body
}

func (messages) turn(c *Choice) []jsonv.Value {
	// The API refuses a text block that is empty, though it sends them.
	empty := func(b jsonv.Value) bool { return typeOf(b) == "text" && strings.TrimSpace(b.Get("text").Text) == "" }
	blocks := slices.DeleteFunc(c.all(), empty)
	return []jsonv.Value{literal(`{"role":"assistant"}`).With("content", list(blocks...))}
}

func (messages) say(text string) jsonv.Value { return chat{}.say(text) }

func (messages) refuse(calls []*Call, following []jsonv.Value) []jsonv.Value {
	return refuseWithin("content", calls, following, func(call *Call) jsonv.Value {
		result := literal(`{"type":"tool_result","is_error":true}`).With("tool_use_id", str(call.ID)).With("content", str(call.Refusal))
		return result.With("toolset_name", call.value.Get("toolset_name"))
	})
}

// refuseWithin is Format.refuse where all of a turn's results go in one message, at a key, in the order of their calls.
func refuseWithin(key string, calls []*Call, following []jsonv.Value, result func(*Call) jsonv.Value) []jsonv.Value {
	if !slices.ContainsFunc(calls, func(c *Call) bool { return c.Refusal != "" }) {
		return following
	}
	if len(following) == 0 || !oneOf(following[0].Get("role").Text, "user", "function", "") {
		following = slices.Concat([]jsonv.Value{literal(`{"role":"user"}`)}, following)
	}
	parts := slices.Clone(elements(following[0].Get(key)))
	if len(parts) == 1 && parts[0].Kind == jsonv.String {
		parts[0] = textBlock(parts[0].Text)
	}
	for i, call := range calls {
		if call.Refusal != "" {
			parts = slices.Insert(parts, min(i, len(parts)), result(call))
		}
	}
	return slices.Concat([]jsonv.Value{following[0].With(key, list(parts...))}, following[1:])
}
