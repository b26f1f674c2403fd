package scripted

import (
	"encoding/json"
	"fmt"
)

func readChat(_ *Model, body []byte) (conversation, error) {
	var request struct {
		Tools    []json.RawMessage
		Messages []struct {
			Role       string
			ToolCallID string                `json:"tool_call_id"`
			ToolCalls  []struct{ ID string } `json:"tool_calls"`
			Content    content
		}
	}
	err := json.Unmarshal(body, &request)
	c := conversation{hasTools: len(request.Tools) > 0}
	for _, message := range request.Messages {
		if message.Role == "tool" {
			c.add(returned, message.ToolCallID, message.Content.text())
			continue
		}
		c.add(userSaid, "", "") // No message, not even the model's, may stand between a call and its result.
		for _, call := range message.ToolCalls {
			c.add(called, call.ID, "")
		}
	}
	return c, err
}

func wholeChat(a answer) Object {
	message, finish := Object{"role": "assistant", "content": nil, "refusal": nil}, "stop"
	if a.text != "" {
		message["content"] = a.text
	}
	var calls []Object
	for _, c := range a.calls {
		calls = append(calls, Object{"id": c.id, "type": "function", "function": Object{"name": c.Tool, "arguments": encode(c.Args)}})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	return Object{
		"id": "chat_" + a.id, "object": "chat.completion", "created": 1, "model": "scripted",
		"choices": []Object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   Object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
	}
}

func streamChat(out stream, completion Object) {
	send := func(delta Object, finish, usage any) {
		choice := Object{"index": 0, "delta": delta, "finish_reason": finish}
		out.data(with(completion, Object{"object": "chat.completion.chunk", "choices": []Object{choice}, "usage": usage}))
	}
	choice := completion["choices"].([]Object)[0]
	message := choice["message"].(Object)
	first := Object{"role": "assistant", "content": nil}
	if message["content"] != nil {
		for _, piece := range halves(message["content"]) {
			send(with(first, Object{"content": piece}), nil, nil)
			first = Object{}
		}
	}
	calls, _ := message["tool_calls"].([]Object)
	for i, c := range calls {
		function := c["function"].(Object)
		start := with(c, Object{"index": i, "function": with(function, Object{"arguments": ""})})
		send(with(first, Object{"tool_calls": []Object{start}}), nil, nil)
		first = Object{}
		for _, piece := range halves(function["arguments"]) {
			send(Object{"tool_calls": []Object{{"index": i, "function": Object{"arguments": piece}}}}, nil, nil)
		}
	}
	out.beforeEnd()
	send(Object{}, choice["finish_reason"], completion["usage"])
	fmt.Fprint(out, "data: [DONE]\n\n")
}
