package task_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
)

func TestUnusualReplies(t *testing.T) {
	const completed, refused, cut, failed = "completed 0", "blocked 0 model_refusal", "blocked 0 output_truncated", "failed 0 model_error"
	const chat, responses, messages, gemini = "openai.chat", "openai.responses", "anthropic.messages", "google.gemini"
	choice := func(finish, usage string) string {
		return `{"choices":[{"message":{"content":ANSWER},"finish_reason":"` + finish + `"}],"usage":{` + usage + `}}`
	}
	message := func(stop string) string {
		return `{"content":[{"type":"text","text":ANSWER}],"stop_reason":"` + stop + `","usage":{"input_tokens":10,"output_tokens":5}}`
	}
	for _, c := range []struct {
		name, provider string
		status         int
		bodies         []string
		want           string
		// usage is not checked if it is zero.
		usage [2]int64
	}{
		{"another format's limit", chat, 200, []string{choice("MAX_TOKENS", "")}, cut, [2]int64{}},
		{"another format's filter", chat, 200, []string{choice("guardrail_intervened", "")}, refused, [2]int64{}},
		{"a filter as a success", chat, 200, []string{`{"error":{"code":"content_filter"}}`}, refused, [2]int64{}},
		{"a failure as a success", chat, 200, []string{`{"error":{"code":502}}`, choice("stop", "")}, completed, [2]int64{}},
		{"counts as doubles", chat, 200, []string{choice("stop", `"prompt_tokens":10.0,"completion_tokens":"9e2"`)}, completed, [2]int64{10, 900}},
		{"the prompt alone counted", chat, 200, []string{choice("stop", `"prompt_tokens":10`)}, completed, [2]int64{10, 5}},
		{
			"thoughts in the details alone", chat, 200,
			[]string{choice("stop", `"prompt_tokens":10,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":90}`)}, completed, [2]int64{10, 95},
		},
		{"a flagged prompt", responses, 400, []string{`{"error":{"code":"invalid_prompt","message":"against our usage policy"}}`}, refused, [2]int64{}},
		{"a policy's stop", responses, 200, []string{`{"status":"failed","output":[],"error":{"code":"bio_policy"}}`}, refused, [2]int64{}},
		{"a filtered output", messages, 400, []string{`{"error":{"message":"Output blocked by content filtering policy"}}`}, refused, [2]int64{}},
		{"a text to discard", messages, 200, []string{message("schema_enforcement_failed"), message("end_turn")}, "completed 1", [2]int64{20, 10}},
		{"an attempt that broke off", messages, 200, []string{message("pause_turn"), message("end_turn")}, completed, [2]int64{20, 10}},
		{"all attempts broke off", messages, 200, []string{message("pause_turn"), message("pause_turn")}, failed, [2]int64{20, 10}},
		{"an image's filter", gemini, 200, []string{`{"candidates":[{"finishReason":"IMAGE_SAFETY"}]}`}, refused, [2]int64{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			bodies := make(chan string, len(c.bodies))
			for _, body := range c.bodies {
				bodies <- strings.ReplaceAll(body, "ANSWER", `"{\"item\":\"a\",\"qty\":1}"`)
			}
			close(bodies)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.status)
				fmt.Fprint(w, <-bodies)
			}))
			defer server.Close()
			models := fmt.Sprintf("models: {provider: %s, base_url: '%s', max_retries: 1}", c.provider, server.URL)
			result := runPick(t, open(t, config(t, models)), c.want)
			if want := (intent.Usage{InputTokens: c.usage[0], OutputTokens: c.usage[1]}); c.usage[0] > 0 && result.Usage != want {
				t.Errorf("got %+v, want %+v", result.Usage, want)
			}
		})
	}
}
