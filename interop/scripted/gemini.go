package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

func readGemini(_ *Model, body []byte) (conversation, error) {
	var request struct {
		Tools    []json.RawMessage
		Contents []struct {
			Role  string
			Parts []struct {
				ThoughtSignature string
				FunctionCall     *struct{ ID string }
				FunctionResponse *struct {
					ID       string
					Response struct{ Output, Error, Content string }
				}
			}
		}
	}
	err := json.Unmarshal(body, &request)
	c := conversation{hasTools: len(request.Tools) > 0}
	// Gemini CLI puts the tool's name before an id.
	own := func(id string) string { return id[max(0, strings.LastIndex(id, "call_")):] }
	open := 0
	for _, turn := range request.Contents {
		owed := open
		for _, p := range turn.Parts {
			switch r := p.FunctionResponse; {
			case r != nil:
				c.add(returned, own(r.ID), r.Response.Output+r.Response.Error+r.Response.Content)
				open--
			case p.FunctionCall != nil:
				if p.ThoughtSignature != "" {
					c.add(signed, p.ThoughtSignature, "")
				}
				c.add(called, own(p.FunctionCall.ID), "")
				open++
			case turn.Role == "model":
				c.add(modelSaid, "", "")
			default:
				c.add(userSaid, "", "")
			}
		}
		if owed > 0 && open != 0 {
			err = cmp.Or(err, errors.New("a turn's calls must all be in one content, and their responses in the next"))
		}
	}
	return c, err
}

func wholeGemini(a answer) Object {
	var parts []Object
	if a.signature != "" {
		parts = append(parts, Object{"text": thought, "thought": true})
	}
	if a.text != "" {
		parts = append(parts, Object{"text": a.text})
	}
	for i, c := range a.calls {
		p := Object{"functionCall": Object{"id": c.id, "name": c.Tool, "args": c.Args}}
		if i == 0 && a.signature != "" { // Of parallel calls, just the first is signed.
			p["thoughtSignature"] = a.signature
		}
		parts = append(parts, p)
	}
	return Object{
		"responseId":    a.id,
		"candidates":    []Object{{"index": 0, "content": Object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": Object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	}
}

func streamGemini(out stream, response Object) {
	send := func(p, end Object) {
		candidate := with(end, Object{"index": 0, "content": Object{"role": "model", "parts": []Object{p}}})
		out.data(with(response, Object{"candidates": []Object{candidate}}))
	}
	for _, p := range response["candidates"].([]Object)[0]["content"].(Object)["parts"].([]Object) {
		send(p, Object{})
	}
	out.beforeEnd()
	send(Object{"text": ""}, Object{"finishReason": "STOP"})
}
