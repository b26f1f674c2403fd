package scripted

import "encoding/json"

func readMessages(body []byte) (conversation, error) {
	var request struct {
		Tools    []json.RawMessage
		Messages []struct{ Content content }
	}
	err := json.Unmarshal(body, &request)
	c := conversation{len(request.Tools) > 0, map[string]string{}}
	for _, message := range request.Messages {
		for _, p := range message.Content {
			if p.ToolUseID != "" {
				c.results[p.ToolUseID] = p.Content.text()
			}
		}
	}
	return c, err
}

func writeMessages(out stream, id string, s Step) {
	block, delta, stop := Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": closing}, "end_turn"
	if s.Tool != "" {
		block = Object{"type": "tool_use", "id": id, "name": s.Tool, "input": Object{}}
		delta, stop = Object{"type": "input_json_delta", "partial_json": encode(s.Args)}, "tool_use"
	}
	usage := Object{"input_tokens": 1, "output_tokens": 1}
	out.event("message_start", Object{"message": Object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []Object{}, "usage": usage,
	}})
	out.event("content_block_start", Object{"index": 0, "content_block": block})
	out.event("content_block_delta", Object{"index": 0, "delta": delta})
	out.event("content_block_stop", Object{"index": 0})
	out.event("message_delta", Object{"delta": Object{"stop_reason": stop}, "usage": usage})
	out.event("message_stop", Object{})
}
