package scripted

import (
	"encoding/json"
	"fmt"
)

func readResponses(body []byte) (conversation, error) {
	var request struct {
		Tools []json.RawMessage
		Input []struct {
			CallID string `json:"call_id"`
			Output content
			Tools  []json.RawMessage // Some models are given their tools as an item.
		}
	}
	err := json.Unmarshal(body, &request)
	c := conversation{len(request.Tools) > 0, map[string]string{}}
	for _, item := range request.Input {
		c.hasTools = c.hasTools || len(item.Tools) > 0
		if item.Output != nil {
			c.results[item.CallID] = item.Output.text()
		}
	}
	return c, err
}

func writeResponses(out stream, id string, s Step) {
	item := Object{"type": "message", "role": "assistant", "content": []Object{{"type": "output_text", "text": closing}}}
	if s.Input != "" {
		item = Object{"type": "custom_tool_call", "call_id": id, "name": s.Tool, "input": s.Input}
	} else if s.Tool != "" {
		item = Object{"type": "function_call", "call_id": id, "name": s.Tool, "arguments": encode(s.Args)}
	}
	item["id"], item["status"] = "item_"+id, "completed"
	out.event("response.created", Object{"response": Object{"id": "resp_" + id}})
	out.event("response.output_item.done", Object{"output_index": 0, "item": item})
	out.event("response.completed", Object{"response": Object{
		"id": "resp_" + id, "status": "completed", "output": []Object{item},
		"usage": Object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
	}})
}

func readChat(body []byte) (conversation, error) {
	var request struct {
		Tools    []json.RawMessage
		Messages []struct {
			ToolCallID string `json:"tool_call_id"`
			Content    content
		}
	}
	err := json.Unmarshal(body, &request)
	c := conversation{len(request.Tools) > 0, map[string]string{}}
	for _, message := range request.Messages {
		if message.ToolCallID != "" {
			c.results[message.ToolCallID] = message.Content.text()
		}
	}
	return c, err
}

func writeChat(out stream, id string, s Step) {
	delta, finish := Object{"role": "assistant", "content": closing}, "stop"
	if s.Tool != "" {
		call := Object{"index": 0, "id": id, "type": "function", "function": Object{"name": s.Tool, "arguments": encode(s.Args)}}
		delta, finish = Object{"role": "assistant", "tool_calls": []Object{call}}, "tool_calls"
	}
	chunk := func(choice Object) Object {
		return Object{"id": "chat_" + id, "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": []Object{choice}}
	}
	last := chunk(Object{"index": 0, "delta": Object{}, "finish_reason": finish})
	last["usage"] = Object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
	out.data(chunk(Object{"index": 0, "delta": delta}))
	out.data(last)
	fmt.Fprint(out, "data: [DONE]\n\n")
}
