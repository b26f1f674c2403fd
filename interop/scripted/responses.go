package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// An item is one of the Responses API's, in a request or in its stored state.
type item struct {
	Type, ID, Role string
	CallID         string `json:"call_id"`
	Signature      string `json:"encrypted_content"`
	Output         content
	Tools          []json.RawMessage // Some models are given their tools as an item.
}

type input []item

func (in *input) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]item)(in))
	}
	*in = input{{Role: "user"}}
	return nil
}

func readResponses(m *Model, body []byte) (conversation, error) {
	request := struct {
		Tools    []json.RawMessage
		Input    input
		Store    bool
		Previous string `json:"previous_response_id"`
	}{Store: true}
	err := json.Unmarshal(body, &request)
	c := conversation{hasTools: len(request.Tools) > 0}
	items, found := m.kept[request.Previous]
	if request.Previous != "" && !found {
		return c, fmt.Errorf("the previous response %q was not found", request.Previous)
	}
	for _, it := range request.Input {
		stored, found := m.kept[it.ID]
		switch {
		case it.ID != "" && slices.ContainsFunc(items, func(other item) bool { return other.ID == it.ID }):
			err = cmp.Or(err, fmt.Errorf("the item %q is there twice", it.ID))
		case found:
			it = stored[0]
		case it.Type == "item_reference" || request.Store && it.ID != "" && it.Role == "assistant":
			err = cmp.Or(err, fmt.Errorf("the item %q was not found", it.ID))
		}
		items = append(slices.Clip(items), it)
	}
	for _, it := range items {
		c.hasTools = c.hasTools || len(it.Tools) > 0
		c.addItem(it)
	}
	if request.Store {
		c.keep = func(response Object) { m.keep(items, response) }
	}
	return c, err
}

func (c *conversation) addItem(it item) {
	switch {
	case strings.HasSuffix(it.Type, "_call"):
		c.add(called, it.CallID, "")
	case strings.HasSuffix(it.Type, "_call_output"):
		c.add(returned, it.CallID, it.Output.text())
	case it.Type == "reasoning":
		c.add(signed, it.Signature, "")
	case it.Role == "assistant":
		c.add(modelSaid, "", "")
	case it.Role == "user":
		c.add(userSaid, "", "")
	}
}

func (m *Model) keep(before []item, response Object) {
	var stored struct {
		ID     string
		Output []item
	}
	_ = json.Unmarshal([]byte(encode(response)), &stored) // The model wrote it.
	for _, it := range stored.Output {
		m.kept[it.ID] = []item{it}
	}
	m.kept[stored.ID] = slices.Concat(before, stored.Output)
}

func wholeResponse(a answer) Object {
	var output []Object
	if a.signature != "" {
		output = append(output, Object{"type": "reasoning", "id": "rs_" + a.id, "summary": []Object{}, "encrypted_content": a.signature})
	}
	if a.text != "" {
		output = append(output, Object{
			"type": "message", "id": "msg_" + a.id, "role": "assistant", "status": "completed",
			"content": []Object{{"type": "output_text", "text": a.text, "annotations": []Object{}}},
		})
	}
	for _, c := range a.calls {
		it := Object{"type": "function_call", "id": "fc_" + a.id + c.id, "arguments": encode(c.Args)}
		if c.Input != "" {
			it = Object{"type": "custom_tool_call", "id": "ctc_" + a.id + c.id, "input": c.Input}
		}
		if c.Namespace != "" {
			it["namespace"] = c.Namespace
		}
		output = append(output, with(it, Object{"call_id": c.id, "name": c.Tool, "status": "completed"}))
	}
	return Object{
		"id": "resp_" + a.id, "object": "response", "created_at": 1, "model": "scripted", "status": "completed", "output": output,
		"usage": Object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
	}
}

func streamResponse(out stream, response Object) {
	events := 0
	send := func(kind string, v Object) {
		out.event("response."+kind, with(v, Object{"sequence_number": events}))
		events++
	}
	send("created", Object{"response": with(response, Object{"status": "in_progress", "output": []Object{}, "usage": nil})})
	for i, it := range response["output"].([]Object) {
		add := func(empty Object) { send("output_item.added", Object{"output_index": i, "item": with(it, empty)}) }
		at := Object{"output_index": i, "item_id": it["id"]}
		spell := func(kind, key string, text any) {
			for _, piece := range halves(text) {
				send(kind+".delta", with(at, Object{"delta": piece}))
			}
			send(kind+".done", with(at, Object{key: text}))
		}
		switch it["type"] {
		case "message":
			text := it["content"].([]Object)[0]
			at["content_index"] = 0
			add(Object{"status": "in_progress", "content": []Object{}})
			send("content_part.added", with(at, Object{"part": with(text, Object{"text": ""})}))
			spell("output_text", "text", text["text"])
			send("content_part.done", with(at, Object{"part": text}))
		case "function_call":
			add(Object{"status": "in_progress", "arguments": ""})
			spell("function_call_arguments", "arguments", it["arguments"])
		case "custom_tool_call":
			add(Object{"status": "in_progress", "input": ""})
			spell("custom_tool_call_input", "input", it["input"])
		default:
			add(nil)
		}
		send("output_item.done", Object{"output_index": i, "item": it})
	}
	out.beforeEnd()
	send("completed", Object{"response": response})
}
