package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
)

func readMessages(_ *Model, body []byte) (conversation, error) {
	var request struct {
		Tools    []json.RawMessage
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &request)
	c := conversation{hasTools: len(request.Tools) > 0}
	for _, message := range request.Messages {
		for _, p := range message.Content {
			switch {
			case p.Type == "tool_result":
				c.add(returned, p.ToolUseID, p.Content.text())
			case p.Type == "tool_use":
				c.add(called, p.ID, "")
			case p.Type == "thinking" && p.Thinking != thought:
				err = cmp.Or(err, errors.New("a thinking block has been changed"))
			case p.Type == "thinking":
				c.add(signed, p.Signature, "")
			case message.Role != "assistant":
				c.add(userSaid, "", "")
			case p.Type == "text" && p.Text == "":
				err = cmp.Or(err, errors.New("a text block is empty"))
			default:
				c.add(modelSaid, "", "")
			}
		}
	}
	return c, err
}

func wholeMessage(a answer) Object {
	blocks, stop := []Object{}, "end_turn"
	if a.signature != "" {
		blocks = append(blocks, Object{"type": "thinking", "thinking": thought, "signature": a.signature})
	}
	if a.text != "" {
		blocks = append(blocks, Object{"type": "text", "text": a.text})
	}
	for _, c := range a.calls {
		blocks = append(blocks, Object{"type": "tool_use", "id": c.id, "name": c.Tool, "input": with(Object{}, c.Args)})
		stop = "tool_use"
	}
	return Object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": "scripted", "content": blocks,
		"stop_reason": stop, "stop_sequence": nil, "usage": Object{"input_tokens": 1, "output_tokens": 1},
	}
}

func streamMessage(out stream, message Object) {
	out.event("message_start", Object{"message": with(message, Object{"content": []Object{}, "stop_reason": nil})})
	for i, block := range message["content"].([]Object) {
		start := func(empty Object) {
			out.event("content_block_start", Object{"index": i, "content_block": with(block, empty)})
		}
		send := func(kind, key string, pieces ...string) {
			for _, piece := range pieces {
				out.event("content_block_delta", Object{"index": i, "delta": Object{"type": kind, key: piece}})
			}
		}
		switch block["type"] {
		case "thinking":
			start(Object{"thinking": "", "signature": ""})
			send("thinking_delta", "thinking", halves(thought)...)
			send("signature_delta", "signature", block["signature"].(string))
		case "text":
			start(Object{"text": ""})
			send("text_delta", "text", halves(block["text"])...)
		default:
			start(Object{"input": Object{}})
			send("input_json_delta", "partial_json", halves(encode(block["input"].(Object)))...)
		}
		out.event("content_block_stop", Object{"index": i})
	}
	out.beforeEnd()
	out.event("message_delta", Object{"delta": Object{"stop_reason": message["stop_reason"], "stop_sequence": nil}, "usage": message["usage"]})
	out.event("message_stop", Object{})
}
