package modelapi

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// responses is OpenAI's Responses API.
type responses struct{}

func (responses) names() names {
	return names{
		history: "input", usage: "usage", id: "id", previous: []string{"previous_response_id"}, namesEvents: true,
		total: "total_tokens", parts: []string{"input_tokens", "output_tokens"},
	}
}

func (responses) Error(status int, code, message string) jsonv.Value {
	return chat{}.Error(status, code, message)
}

func (f responses) read(r *Request) error {
	if r.body.Get("background").Text == "true" {
		return errors.New("a response that is fetched later cannot be judged; leave out background")
	}
	if conversation := r.body.Get("conversation"); given(conversation) {
		r.Conversation = cmp.Or(conversation.Get("id"), conversation).Text
	}
	if input := r.body.Get("input"); input.Kind == jsonv.String {
		r.messages[0] = literal(`{"role":"user"}`).With("content", input)
	}
	f.addTools(r, "", r.body)
	ranThere := map[string]bool{}
	for i, item := range r.messages {
		f.addTools(r, "", item)
		id := item.Get("call_id").Text
		for _, it := range responsesInput(item) {
			if it.Kind != Result {
				ranThere[id] = it.Kind == Hosted && id != ""
			} else if ranThere[id] { // It was a part of the model's turn.
				it, _ = responsesOutput(item)
			}
			r.add(i, it)
		}
		if strings.HasPrefix(item.Get("id").Text, notePrefix) { // The provider does not know it.
			r.set(i, nil, f.say(cmp.Or(textOf(item.Get("content")), "Bridle refused a tool call.")))
		}
	}
	if r.runsScripts() {
		for i, it := range r.Items {
			r.Items[i], _ = unwrapped(it)
		}
	}
	return nil
}

func (f responses) addTools(r *Request, namespace string, holder jsonv.Value) {
	for _, tool := range holder.Get("tools").Items() {
		switch kind := typeOf(tool); {
		case kind == "namespace":
			f.addTools(r, tool.Get("name").Text, tool)
		case kind == "function" || kind == "custom":
			r.addTool(str(qualified(namespace, tool.Get("name").Text)), tool.Get("description"), tool.Get("parameters"))
		case kind != "" && !isHostedTool(tool):
			r.addTool(str(strings.TrimSuffix(kind, "_use_preview")), tool.Get("description"), tool.Get("parameters"))
		}
	}
}

// qualified is a tool's name with its namespace. That of an MCP server's tool is as coding agents' hooks have it.
func qualified(namespace, name string) string {
	switch {
	case oneOf(namespace, "", "null", "functions"):
		return name
	case strings.HasPrefix(namespace, "mcp__"):
		return strings.TrimSuffix(namespace, "__") + "__" + name
	}
	return namespace + "." + name
}

func responsesInput(item jsonv.Value) (items []Item) {
	kind, role := typeOf(item), item.Get("role").Text
	switch {
	case kind == "item_reference" || oneOf(kind, "", "null") && role == "":
		return []Item{{Kind: Reference, ID: item.Get("id").Text}}
	case oneOf(kind, "", "null", "message") && role != "assistant":
		for k, part := range elements(item.Get("content")) {
			items = append(items, userPart(role, k, part, "input_text"))
		}
		return items
	case oneOf(kind, "additional_tools", "configuration_update", "compaction_trigger"):
		return []Item{{Kind: Instructed}}
	case oneOf(kind, "mcp_approval_response", "tool_search_output") && item.Get("execution").Text != "server":
		return []Item{{Kind: Result, ID: cmp.Or(item.Get("approval_request_id"), item.Get("call_id")).Text}}
	case strings.HasSuffix(kind, "_call_output") && kind != "clock_call_output":
		return []Item{responsesResult(item)}
	}
	it, known := responsesOutput(item)
	if !known && it.Kind == Hosted { // No answer with such an item is let through, so it is the client's, as a subagent's message is.
		hide := func(_ jsonv.Value, note string) jsonv.Value {
			return literal(`{"role":"user"}`).With("content", str(note))
		}
		it = Item{Kind: Attached, content: item, hide: hide}
	}
	return []Item{it}
}

func responsesResult(item jsonv.Value) Item {
	it := result(cmp.Or(item.Get("call_id"), item.Get("id")), item, "output")
	switch typeOf(item) {
	case "shell_call_output":
		it.hide = func(unit jsonv.Value, note string) jsonv.Value { return unit.With("output", shellOutput(note, "", 0)) }
	case "apply_patch_call_output":
		it.Outcome = map[string]intent.Outcome{"completed": intent.Succeeded, "failed": intent.Failed}[item.Get("status").Text]
	default:
		if typeOf(it.content) != "" { // It must be a picture.
			it.hide = nil
		}
	}
	return it
}

func shellOutput(stdout, stderr string, status int) jsonv.Value {
	outcome := typed("exit").With("exit_code", number(status))
	return list(jsonv.Value{}.With("stdout", str(stdout)).With("stderr", str(stderr)).With("outcome", outcome))
}

// argsAt gives, for each type of call that a client may run, the member that holds its arguments.
// With none, they are the members that other items do not have.
var argsAt = map[string]string{
	"function_call": "arguments", "custom_tool_call": "input", "mcp_approval_request": "arguments", "tool_search_call": "arguments",
	"local_shell_call": "action", "shell_call": "action", "apply_patch_call": "operation",
	"computer_call": "", "video_read_call": "", "video_metadata_call": "",
}

// responsesOutput reads an item in the model's turn. One that is not known is taken for a hosted tool's.
func responsesOutput(item jsonv.Value) (it Item, known bool) {
	kind := typeOf(item)
	key, mayBeCall := argsAt[kind]
	runsThere := item.Get("execution").Text == "server" || strings.HasPrefix(typeOf(item.Get("environment")), "container")
	switch {
	case kind == "function_call" || kind == "custom_tool_call" || kind == "mcp_approval_request":
		args, namespace := item.Get(key), item.Get("namespace").Text
		switch kind {
		case "custom_tool_call":
			args = freeText(args)
		case "mcp_approval_request":
			namespace = "mcp__" + item.Get("server_label").Text
		}
		it = called(cmp.Or(item.Get("call_id"), item.Get("id")), str(qualified(namespace, item.Get("name").Text)), args)
	case mayBeCall && !runsThere:
		args := without(item, "type", "id", "call_id", "status", "execution", "pending_safety_checks")
		if key != "" {
			args = item.Get(key)
		}
		it = called(item.Get("call_id"), str(unversioned(kind)), args)
	case oneOf(kind, "", "message"):
		it = spoke(textOf(item.Get("content")))
	case oneOf(kind, "reasoning", "reasoning_deadline", "current_time_reminder", "clock_call", "clock_call_output", "configuration_update",
		"additional_tools", "tool_search_call", "tool_search_output", "image_generation_call", "mcp_approval_response"):
		it = spoke("")
	case kind == "compaction":
		it = Item{Kind: Summary}
	case kind == "mcp_list_tools":
		it = hosted("mcp", item)
	case mayBeCall || strings.HasSuffix(kind, "_call_output") ||
		oneOf(kind, "web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "program", "program_output"):
		it = hosted(kind, item)
	default:
		return hosted("unknown", item), false
	}
	it.Alias = item.Get("id").Text
	return it, kind != ""
}

func isHostedTool(tool jsonv.Value) bool {
	switch typeOf(tool) {
	case "function", "custom", "namespace", "computer", "computer_use_preview", "local_shell", "apply_patch", "tool_search", "clock":
		return false
	case "shell":
		return given(tool.Get("environment")) && typeOf(tool.Get("environment")) != "local"
	}
	return tool.Get("execution").Text != "client"
}

func (responses) offers(body jsonv.Value, keep func(Offer) bool) jsonv.Value {
	var filter func(holder jsonv.Value) jsonv.Value
	filter = func(holder jsonv.Value) jsonv.Value {
		if typeOf(holder) == "mcp_list_tools" { // Those are its server's, and no offer.
			return holder
		}
		return edit(holder, "tools", func(tool jsonv.Value) jsonv.Value {
			if isHostedTool(tool) && !keep(offerOf(typeOf(tool), tool)) {
				return jsonv.Value{}
			}
			return filter(tool)
		})
	}
	return edit(filter(body), "input", filter)
}

func (f responses) choices(body jsonv.Value) ([]*Choice, error) {
	c := new(Choice)
	for _, item := range elements(body.Get("output")) {
		it, known := responsesOutput(item)
		if !known {
			return nil, unknownPart(typeOf(item))
		}
		c.add(f, item, it)
		if item.Get("status").Text == "incomplete" {
			c.cutLast()
		}
	}
	if !oneOf(body.Get("status").Text, "", "completed") {
		c.cutLast()
	}
	return []*Choice{c}, nil
}

func (responses) withArgs(call, args jsonv.Value) jsonv.Value {
	switch kind := typeOf(call); {
	case kind == "function_call":
		return call.With("arguments", str(string(args.Literal())))
	case kind == "custom_tool_call" && args.Get("input").Kind == jsonv.String:
		return call.With("input", args.Get("input"))
	case oneOf(kind, "local_shell_call", "shell_call", "apply_patch_call"):
		return call.With(argsAt[kind], args)
	}
	return jsonv.Value{} // An approval runs the call that the provider has.
}

// notePrefix begins the id of a message that Bridle wrote.
const notePrefix = "msg_bridle"

func noteID(text string) string {
	return fmt.Sprintf("%s%.16x", notePrefix, sha256.Sum256([]byte(text)))
}

func outputText(text string) jsonv.Value {
	return literal(`{"type":"output_text","annotations":[],"logprobs":[]}`).With("text", str(text))
}

func noteItem(text string) jsonv.Value {
	message := literal(`{"type":"message","role":"assistant","status":"completed"}`)
	return message.With("id", str(noteID(text))).With("content", list(outputText(text)))
}

func (responses) deliver(a *Answer) jsonv.Value {
	return a.body.With("output", list(a.Choices[0].delivered(noteItem)...))
}

func (responses) turn(c *Choice) []jsonv.Value { return c.all() }

func (responses) say(text string) jsonv.Value { return chat{}.say(text) }

func (responses) refuse(calls []*Call, messages []jsonv.Value) (results []jsonv.Value) {
	for _, call := range calls {
		if call.Refusal == "" {
			continue
		}
		kind, why := typeOf(call.value), str(call.Refusal)
		result := typed(kind+"_output").With("call_id", str(call.ID)).With("output", why)
		switch kind {
		case "mcp_approval_request":
			result = literal(`{"type":"mcp_approval_response","approve":false}`).With("approval_request_id", str(call.ID)).With("reason", why)
		case "tool_search_call":
			result = literal(`{"type":"tool_search_output","execution":"client","tools":[]}`).With("call_id", str(call.ID))
		case "shell_call":
			result = result.With("output", shellOutput("", call.Refusal, 1))
		case "apply_patch_call":
			result = result.With("status", str("failed"))
		case "computer_call": // Its result must be a picture, so the reason follows one that is blank.
			results = append(results, result.With("output", typed("computer_screenshot").With("image_url", str(blankPicture))))
			result = literal(`{"role":"developer"}`).With("content", why)
		}
		results = append(results, result)
	}
	return append(results, messages...)
}

// blankPicture is a PNG of one white pixel.
const blankPicture = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
