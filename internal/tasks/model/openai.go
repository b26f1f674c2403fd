package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// OpenAI speaks the chat completions API, as OpenAI, LiteLLM, Ollama, vLLM and llama.cpp serve it.
type OpenAI struct {
	BaseURL string
	// KeyEnv names the variable that holds the API key, if one is needed.
	KeyEnv string
	// Timeout bounds each attempt, and Retries how many follow the first.
	Timeout time.Duration
	Retries int
	// MaxOutputTokens, if not 0, is sent as TokenField, whose name servers differ on.
	MaxOutputTokens int
	TokenField      string
}

const (
	maxReply = 16 << 20
	// maxPause is the longest Retry-After that is waited for.
	maxPause = time.Minute
)

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Start implements Provider.
func (o *OpenAI) Start() (Ask, error) {
	key := strings.TrimSpace(os.Getenv(o.KeyEnv))
	if o.KeyEnv != "" && key == "" {
		return nil, fmt.Errorf("%s is not set; put the model's API key in it, or remove api_key_env", o.KeyEnv)
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%s holds a space or a character that no key has; put the key alone in it", o.KeyEnv)
	}
	return func(ctx context.Context, chat Chat) (Reply, error) {
		body, err := o.encode(chat)
		if err != nil {
			return Reply{}, errors.New("the request is not valid text")
		}
		for attempt := 0; ; attempt++ {
			reply, pause, err := o.post(ctx, key, body, min(500*time.Millisecond<<attempt, 8*time.Second))
			deadline, bounded := ctx.Deadline()
			if err == nil || pause < 0 || pause > maxPause || attempt == o.Retries || bounded && time.Until(deadline) < pause {
				return reply, err
			}
			select {
			case <-ctx.Done():
				return Reply{}, err
			case <-time.After(pause):
			}
		}
	}, nil
}

type completion struct {
	Choices []struct {
		Message struct {
			Content *string `json:"content"`
			Refusal string  `json:"refusal"`
		} `json:"message"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Input  uint32 `json:"prompt_tokens"`
		Output uint32 `json:"completion_tokens"`
	} `json:"usage"`
}

// post makes one attempt. With an error it says how long to pause before another, or is negative if none can help.
func (o *OpenAI) post(ctx context.Context, key string, body []byte, backoff time.Duration) (_ Reply, pause time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, o.BaseURL, bytes.NewReader(body))
	if err != nil {
		return Reply{}, -1, errors.New("base_url cannot be requested")
	}
	request.URL = request.URL.JoinPath("/chat/completions")
	request.URL.Path = "/" + strings.TrimPrefix(request.URL.Path, "/")
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(request)
	var text []byte
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	if ctx.Err() != nil && err != nil { // The model may have been paid for, so it is not asked again.
		return Reply{}, -1, fmt.Errorf("%s did not answer in time", request.URL.Host)
	} else if err != nil {
		return Reply{}, backoff, fmt.Errorf("%s could not be reached, or broke off; check base_url", request.URL.Host)
	}
	if response.StatusCode != http.StatusOK {
		pause, err = failure(response, text, backoff)
		return Reply{}, pause, fmt.Errorf("%s answered %w", request.URL.Host, err)
	}
	var c completion
	if json.Unmarshal(text, &c, jsontext.AllowInvalidUTF8(true)) != nil || len(c.Choices) == 0 {
		return Reply{}, -1, fmt.Errorf("%s did not answer with a chat completion; check base_url, which often ends in /v1", request.URL.Host)
	}
	choice := c.Choices[0]
	if choice.FinishReason == "error" || choice.FinishReason == "abort" { // The text is whatever had been written by then.
		return Reply{}, backoff, fmt.Errorf("%s broke off its answer; try again later", request.URL.Host)
	}
	message := choice.Message
	reply := Reply{Text: *cmp.Or(message.Content, new("")), Truncated: choice.FinishReason == "length"}
	// Behind a gateway, a refusal may come as a plain stop with no content.
	reply.Refused = message.Refusal != "" || choice.FinishReason == "content_filter" || message.Content == nil && !reply.Truncated
	if c.Usage.Input > 0 || c.Usage.Output > 0 {
		reply.Usage = &Usage{int64(c.Usage.Input), int64(c.Usage.Output)}
	}
	return reply, 0, nil
}

// failure describes a status. The server's own message is left out, since it may quote the key or the input.
func failure(response *http.Response, body []byte, backoff time.Duration) (pause time.Duration, _ error) {
	status := response.StatusCode
	switch {
	case bytes.Contains(body, []byte(`"insufficient_quota"`)) || bytes.Contains(body, []byte(`"budget_exceeded"`)):
		return -1, fmt.Errorf("%d: the account's quota or budget is used up", status)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return -1, fmt.Errorf("%d: it does not take the key; check api_key_env", status)
	case status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status < 500,
		response.Header.Get("X-Should-Retry") == "false":
		return -1, fmt.Errorf("%d; check base_url, the model's name and the schema", status)
	}
	after := response.Header.Get("Retry-After")
	if ms, err := strconv.ParseUint(response.Header.Get("Retry-After-Ms"), 10, 32); err == nil {
		backoff = time.Duration(ms) * time.Millisecond
	} else if seconds, err := time.ParseDuration(after + "s"); err == nil {
		backoff = max(seconds, 0)
	} else if when, err := http.ParseTime(after); err == nil {
		backoff = max(time.Until(when), 0)
	}
	return backoff, fmt.Errorf("%d; try again later", status)
}

type responseFormat struct {
	Type   string `json:"type"`
	Schema struct {
		Name   string         `json:"name"`
		Schema jsontext.Value `json:"schema"`
		Strict bool           `json:"strict"`
	} `json:"json_schema"`
}

func (o *OpenAI) encode(chat Chat) ([]byte, error) {
	body := struct {
		Model    string          `json:"model"`
		Messages []Message       `json:"messages"`
		Format   *responseFormat `json:"response_format,omitzero"`
		Limit    int             `json:"max_completion_tokens,omitzero"`
		OldLimit int             `json:"max_tokens,omitzero"`
	}{Model: chat.Model, Messages: slices.Clone(chat.Messages), Limit: o.MaxOutputTokens}
	if o.TokenField == "max_tokens" {
		body.Limit, body.OldLimit = 0, o.MaxOutputTokens
	}
	// Some servers turn the schema into a grammar that the model never sees, and some drop it.
	schema := chat.Schema.Literal()
	if schema != nil {
		body.Messages[0].Content += "\n\nReply with JSON alone, which fits this JSON Schema:\n" + string(schema)
	}
	if chat.Schema.Get("type").Text == "object" && !refersToFile.Match(schema) {
		small := len(schema) < 120_000 && bytes.Count(schema, []byte(",")) < 1000 // within the limits on names and enums
		body.Format = &responseFormat{Type: "json_schema"}
		body.Format.Schema.Name, body.Format.Schema.Schema, body.Format.Schema.Strict = "answer", schema, small && isStrict(chat.Schema, 0)
	}
	return json.Marshal(body)
}

// refersToFile matches a reference that a server would refuse, or try to fetch.
var refersToFile = regexp.MustCompile(`"\$ref":"[^#]`)

var strictKeywords = strings.Fields(`type properties required additionalProperties items enum description title
	minimum maximum minItems maxItems`)

// isStrict reports whether a schema surely lies in the subset that OpenAI enforces. OpenAI refuses any other as strict.
func isStrict(s jsonv.Value, depth int) bool {
	hasOtherKeyword := slices.ContainsFunc(s.Keys(), func(key string) bool { return !slices.Contains(strictKeywords, key) })
	if depth == 10 || s.Get("type").Kind == jsonv.Missing || hasOtherKeyword {
		return false
	}
	types, parts := string(s.Get("type").Literal()), s.Get("properties").Items()
	if strings.Contains(types, "object") && (s.Get("additionalProperties").Text != "false" || len(s.Get("required").Items()) != len(parts)) {
		return false
	}
	if strings.Contains(types, "array") {
		parts = append(slices.Clip(parts), s.Get("items"))
	}
	return !slices.ContainsFunc(parts, func(part jsonv.Value) bool { return !isStrict(part, depth+1) })
}
