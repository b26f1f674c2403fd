package task_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

func TestOtherProviders(t *testing.T) {
	const answer, draft = `"{\"item\":\"a\",\"qty\":1}"`, `"{\"item\":\"draft\",\"qty\":9}"`
	const completed, refused, cut, failed = "completed 0", "blocked 0 model_refusal", "blocked 0 output_truncated", "failed 0 model_error"
	for provider, c := range map[string]struct {
		base, path, header string
		// sends lists parts of the request. reply has %s where ends go.
		sends []string
		reply string
		ends  map[string]string
	}{
		"openai.responses": {
			"/v1", "/v1/responses", "Authorization",
			[]string{`"input":[{"role":"system"`, `"text":{"format":{"type":"json_schema","name":"answer","schema":{`, `"max_output_tokens":50,"store":false`},
			`{"output":[{"type":"reasoning","content":[{"type":"reasoning_text","text":` + draft + `}]},{"type":"message","content":[{"type":"output_text","text":` + answer + `}]}%s,
				"usage":{"input_tokens":30,"output_tokens":7,"total_tokens":37}}`,
			map[string]string{
				`],"status":"completed"`: completed, `,{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]`: refused, `],"status":"failed"`: failed,
				`],"status":"incomplete","incomplete_details":{"reason":"content_filter"}`:    refused,
				`],"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}`: cut,
			},
		},
		"anthropic.messages": {
			"", "/v1/messages", "X-Api-Key",
			[]string{`"system":"Pick for`, `"messages":[{"role":"user"`, `"output_config":{"format":{"type":"json_schema","schema":{`, `"max_tokens":50`},
			`{"content":[{"type":"thinking","thinking":` + draft + `},{"type":"text","text":` + answer + `}],"stop_reason":%q,
				"usage":{"input_tokens":10,"cache_read_input_tokens":20,"output_tokens":7}}`,
			map[string]string{"end_turn": completed, "refusal": refused, "max_tokens": cut, "model_context_window_exceeded": cut, "server_timeout": failed},
		},
		"google.gemini": {
			"/", "/v1beta/models/small:generateContent", "X-Goog-Api-Key",
			[]string{`"systemInstruction":{"parts":[{"text":"Pick for`, `"contents":[{"role":"user","parts"`, `"responseJsonSchema":{`, `"maxOutputTokens":50`},
			`{"candidates":[{"content":{"parts":[{"thought":true,"text":` + draft + `},{"text":` + answer + `}]},"finishReason":%s,
				"usageMetadata":{"promptTokenCount":30,"candidatesTokenCount":2,"thoughtsTokenCount":5,"totalTokenCount":37}}`,
			map[string]string{
				`"STOP"}]`: completed, `"SAFETY"}]`: refused, `"MAX_TOKENS"}]`: cut, `"OTHER"}]`: failed, `null}],"promptFeedback":{"blockReason":"OTHER"}`: refused,
			},
		},
	} {
		for end, want := range c.ends {
			t.Run(provider+" "+want, func(t *testing.T) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					body, err := io.ReadAll(r.Body)
					if err != nil || r.URL.Path != c.path || strings.TrimPrefix(r.Header.Get(c.header), "Bearer ") != testkit.Token() {
						t.Errorf("%s, %v, or the wrong key", r.URL, err)
					}
					for _, part := range c.sends {
						if !strings.Contains(string(body), part) {
							t.Errorf("%s is not in %s", part, body)
						}
					}
					fmt.Fprintf(w, c.reply, end)
				}))
				defer server.Close()
				t.Setenv("MODEL_KEY", testkit.Token())
				models := "models: {provider: %s, base_url: '%s', api_key_env: MODEL_KEY, max_output_tokens: 50, max_retries: 0}"
				result := runPick(t, open(t, config(t, fmt.Sprintf(models, provider, server.URL+c.base))), want)
				if want == completed && (result.Usage != intent.Usage{InputTokens: 30, OutputTokens: 7} || strings.Contains(string(result.Output), "draft")) {
					t.Error(result.Usage, result.Output)
				}
			})
		}
	}
}
