package entrance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// A block is one of Anthropic's Messages API.
type block struct {
	Content string
}

// viaProxy has a model ask for the call, in the Messages API. Told of a result or a refusal, the model says no more.
func viaProxy(ctx context.Context, a *agent, s step) (got answer, err error) {
	var shown atomic.Value
	// The arguments come as a stream's text, so that they need not be JSON.
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content []block } }
		_ = json.NewDecoder(r.Body).Decode(&request) // What cannot be read has no result.
		events, stop := []object{{"type": "message_start", "message": object{}}}, "end_turn"
		if n := len(request.Messages); n > 0 {
			shown.Store(request.Messages[n-1].Content[0].Content)
		} else {
			stop, events = "tool_use", append(events,
				object{"type": "content_block_start", "index": 0, "content_block": object{"type": "tool_use", "id": "c", "name": s.Call}},
				object{"type": "content_block_delta", "index": 0, "delta": object{"partial_json": string(s.args())}},
				object{"type": "content_block_stop", "index": 0})
		}
		for _, e := range append(events, object{"type": "message_delta", "delta": object{"stop_reason": stop}}, object{"type": "message_stop"}) {
			fmt.Fprintf(w, "data: %s\n\n", encode(e))
		}
	}))
	defer model.Close()

	running, stop := context.WithCancel(ctx)
	cmd := a.command(running, s, "proxy", "--json", "--listen", "127.0.0.1:0", "--upstream", model.URL)
	var log bytes.Buffer
	var greeting struct{ URL string }
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		stop()
		return got, err
	}
	defer func() {
		stop()
		_ = cmd.Wait() // It has been killed.
	}()
	if err := json.NewDecoder(stdout).Decode(&greeting); err != nil {
		return got, fmt.Errorf("the proxy did not start: %w", errors.Join(err, cmd.Wait(), errors.New(log.String())))
	}
	got.ran, err = askModel(ctx, greeting.URL, a.name)
	if got.ran == nil || s.Returns == "" {
		return got, err
	}
	_, err = askModel(ctx, greeting.URL, a.name,
		object{"role": "assistant", "content": []object{{"type": "tool_use", "id": "c", "name": s.Call, "input": got.ran}}},
		object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": "c", "content": s.result(), "is_error": s.Fails}}})
	got.shown, _ = shown.Load().(string)
	return got, err
}

// askModel returns the arguments of the call in the answer, if it has one.
func askModel(ctx context.Context, url, session string, messages ...object) (args json.RawMessage, _ error) {
	body := encode(object{"stream": true, "messages": messages})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/messages", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Bridle-Session", session)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	stream, err := io.ReadAll(response.Body)
	for line := range bytes.Lines(stream) {
		var event struct {
			Delta struct {
				Args string `json:"partial_json"`
			}
		}
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data: ")), &event) == nil {
			args = append(args, event.Delta.Args...)
		}
	}
	return args, err
}
