package scripted

import (
	"encoding/json"
	"strings"
)

func readGemini(body []byte) (conversation, error) {
	var request struct {
		Tools    []json.RawMessage
		Contents []struct {
			Parts []struct {
				FunctionResponse struct {
					ID       string
					Response struct{ Output, Error string }
				}
			}
		}
	}
	err := json.Unmarshal(body, &request)
	c := conversation{len(request.Tools) > 0, map[string]string{}}
	for _, turn := range request.Contents {
		for _, p := range turn.Parts {
			r := p.FunctionResponse
			if at := strings.LastIndex(r.ID, "call_"); at >= 0 { // Gemini CLI puts the tool's name before the id.
				c.results[r.ID[at:]] = r.Response.Output + r.Response.Error
			}
		}
	}
	return c, err
}

func writeGemini(out stream, id string, s Step) {
	p := Object{"text": closing}
	if s.Tool != "" {
		p = Object{"functionCall": Object{"id": id, "name": s.Tool, "args": s.Args}}
	}
	out.data(Object{
		"candidates":    []Object{{"index": 0, "content": Object{"role": "model", "parts": []Object{p}}, "finishReason": "STOP"}},
		"usageMetadata": Object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	})
}
