package task_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/task"
)

// completion is a reply in the form that OpenAI documents.
func completion(message, finish, usage string) http.HandlerFunc {
	return reply(http.StatusOK, `{"id":"chatcmpl-1","object":"chat.completion","created":1900000000,"model":"small","choices":[{"index":0,
		"message":{"role":"assistant",`+message+`,"annotations":[]},"logprobs":null,"finish_reason":"`+finish+`"}]`+usage+`}`)
}

// apiError quotes the key and the input, as real ones may.
func apiError(status int, code string, header ...string) http.HandlerFunc {
	return reply(status, `{"error":{"message":"`+testkit.Token()+` `+private+`","type":"error","param":null,"code":"`+code+`"}}`, header...)
}

func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

const (
	counted = `,"usage":{"prompt_tokens":30,"completion_tokens":7,"total_tokens":37,"prompt_tokens_details":{"cached_tokens":0}}`
	content = `"content":"{\"item\":\"PRIVATE\",\"qty\":1}","refusal":null`
)

var success = completion(content, "stop", counted)

// replay returns a runner whose model gives the replies in turn, and what it has been sent.
func replay(t *testing.T, settings, overlay string, replies ...http.HandlerFunc) (*task.Runner, func() []string) {
	var mu sync.Mutex
	var bodies []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+testkit.Token() {
			t.Errorf("%s, %v, or the wrong key", r.URL, err)
		}
		mu.Lock()
		next := replies[min(len(bodies), len(replies)-1)]
		bodies = append(bodies, string(body))
		mu.Unlock()
		next(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("MODEL_KEY", testkit.Token()+"\n")
	r := open(t, config(t, "models: {provider: openai.chat, api_key_env: MODEL_KEY, base_url: '"+server.URL+"/v1/', "+settings+"}\n"+overlay))
	return r, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return bodies
	}
}

func TestOpenAIReplies(t *testing.T) {
	type replies = []http.HandlerFunc
	const failed = "failed 0 model_error"
	for name, c := range map[string]struct {
		replies           replies
		settings, overlay string
		want, says        string
		requests          int
	}{
		"success":         {replies: replies{success}, want: "completed 0", requests: 1},
		"refusal":         {replies: replies{completion(`"content":null,"refusal":"PRIVATE"`, "stop", counted)}, want: "blocked 0 model_refusal", requests: 1},
		"filtered":        {replies: replies{completion(content, "content_filter", counted)}, want: "blocked 0 model_refusal", requests: 1},
		"truncation":      {replies: replies{completion(content, "length", counted)}, want: "blocked 0 output_truncated", requests: 1},
		"null content":    {replies: replies{completion(`"content":null`, "stop", counted)}, want: "blocked 0 model_refusal", requests: 1},
		"all reasoning":   {replies: replies{completion(`"content":null`, "length", counted)}, want: "blocked 0 output_truncated", requests: 1},
		"missing usage":   {replies: replies{completion(content, "stop", "")}, overlay: "budgets: {per_run: {max_tokens: 5}}", want: "blocked 0 budget_exceeded", requests: 1},
		"401":             {replies: replies{apiError(401, "invalid_api_key")}, want: failed, says: "401: it does not take the key", requests: 1},
		"400":             {replies: replies{apiError(400, "model_not_found")}, want: failed, says: "set schema_mode to", requests: 1},
		"400, no schema":  {replies: replies{apiError(400, "model_not_found")}, settings: "schema_mode: prompt", want: failed, says: "400; check base_url", requests: 1},
		"400, filtered":   {replies: replies{apiError(400, "content_filter")}, want: "blocked 0 model_refusal", requests: 1},
		"parts":           {replies: replies{completion(`"content":[{"type":"thinking","text":"{}"},{"type":"text","text":"{\"item\":\"a\","},{"type":"text","text":"\"qty\":1}"}]`, "stop", counted)}, want: "completed 0", requests: 1},
		"hidden thinking": {replies: replies{completion(content, "stop", `,"usage":{"prompt_tokens":3,"completion_tokens":7,"total_tokens":9000}`)}, overlay: "budgets: {per_run: {max_tokens: 5000}}", want: "blocked 0 budget_exceeded", requests: 1},
		"429":             {replies: replies{apiError(429, "rate_limit_exceeded", "Retry-After", "0"), success}, want: "completed 0", requests: 2},
		"429, long":       {replies: replies{apiError(429, "rate_limit_exceeded", "Retry-After", "3600"), success}, want: failed, says: "answered 429", requests: 1},
		"429, dated":      {replies: replies{apiError(429, "", "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), success}, want: failed, requests: 1},
		"429, too late":   {replies: replies{apiError(429, "", "Retry-After", "50"), success}, overlay: "budgets: {per_run: {deadline: 40s}}", want: failed, requests: 1},
		"429, no quota":   {replies: replies{apiError(429, "insufficient_quota")}, want: failed, says: "used up", requests: 1},
		"500 once":        {replies: replies{apiError(500, ""), success}, overlay: "budgets: {per_run: {max_model_calls: 1}}", want: "completed 0", requests: 2},
		"500 always":      {replies: replies{apiError(500, "", "Retry-After-Ms", "1")}, want: failed, says: "answered 500", requests: 3},
		"redirect":        {replies: replies{reply(307, "", "Location", "/elsewhere")}, want: failed, says: "answered 307", requests: 1},
		"not JSON":        {replies: replies{reply(200, "<html>PRIVATE</html>")}, want: failed, says: "did not answer with a chat completion", requests: 1},
		"error with 200":  {replies: replies{apiError(200, "")}, want: failed, says: "did not answer with a chat completion", requests: 1},
		"stall":           {replies: replies{stall}, settings: "timeout: 200ms", want: failed, says: "did not answer in time"},
		"stall, bounded":  {replies: replies{stall}, overlay: "budgets: {per_run: {deadline: 200ms}}", want: "blocked 0 budget_exceeded", says: "deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			r, sent := replay(t, c.settings, c.overlay, c.replies...)
			result := runPick(t, r, c.want)
			// On a busy machine, time may be up before a stalling server is reached.
			if n := len(sent()); n < c.requests || n > max(c.requests, 1) || c.says != "" && !strings.Contains(result.Error.Message, c.says) {
				t.Errorf("%d requests, and %v", n, result.Error)
			}
			if result.Error == nil && result.Usage != (intent.Usage{InputTokens: 30, OutputTokens: 7}) {
				t.Error(result.Usage)
			}
		})
	}
}

func TestWhatOpenAIIsSent(t *testing.T) {
	r, sent := replay(t, "max_output_tokens: 50, token_limit_field: max_tokens", "", completion(`"content":"Pens."`, "stop", counted), success)
	runPick(t, r, "completed 1")
	schema, err := task.Schema[pick]()
	testkit.Must(t, err)
	system, err := json.Marshal("Pick for: PRIVATE kim@mail.test\n\nReply with JSON alone, which fits this JSON Schema:\n" + string(schema))
	testkit.Must(t, err)
	want := `{"model":"small","messages":[{"role":"system","content":` + string(system) + `},{"role":"user","content":"{\"text\":\"PRIVATE kim@mail.test\"}"},` +
		`{"role":"assistant","content":"Pens."},{"role":"user","content":"Your previous answer was not accepted: the answer holds no valid JSON. ` +
		`Reply again with a corrected answer in the required format."}],` +
		`"response_format":{"type":"json_schema","json_schema":{"name":"answer","schema":` + string(schema) + `,"strict":true}},"max_tokens":50}`
	if got := sent()[1]; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	r, sent = replay(t, "", "", success)
	result, err := task.Run[string](t.Context(), r, "chat", "Hello")
	if expect(t, result, err, "completed 0"); sent()[0] != `{"model":"small","messages":[{"role":"system","content":"Chat."},{"role":"user","content":"Hello"}]}` {
		t.Error(sent()[0])
	}

	for mode, want := range map[string]string{"json_object": `}],"response_format":{"type":"json_object"}}`, "prompt": `"}]}`} {
		r, sent = replay(t, "schema_mode: "+mode, "", success)
		if runPick(t, r, "completed 0"); !strings.HasSuffix(sent()[0], want) {
			t.Errorf("%s: %s", mode, sent()[0])
		}
	}

	r, sent = replay(t, "", "tasks: {pick: {output: open.json}}", success)
	if runPick(t, r, "completed 0"); !strings.Contains(sent()[0], `"strict":false`) {
		t.Errorf("an open schema is sent as %s", sent()[0])
	}
}

func TestAMissingKeyFailsAtOpen(t *testing.T) {
	t.Setenv("MODEL_KEY", "")
	_, err := task.Open(t.Context(), config(t, "models: {provider: openai.chat, api_key_env: MODEL_KEY, base_url: 'http://models.test'}"))
	if err == nil || !strings.Contains(err.Error(), "MODEL_KEY is not set") {
		t.Error(err)
	}
}
