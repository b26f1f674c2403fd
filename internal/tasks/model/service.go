package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/internal/base/modelapi"
)

// A Service is a provider's API, or a server that speaks one, as LiteLLM, Ollama, vLLM and llama.cpp do.
type Service struct {
	Format  modelapi.Format
	BaseURL string
	// KeyEnv names the variable that holds the API key, if one is needed.
	KeyEnv string
	// Governed says that the spec is not the operator's own file, so it must not be given a secret of the server's.
	Governed bool
	// Timeout bounds each attempt, and Retries how many follow the first.
	Timeout time.Duration
	Retries int
	// MaxOutputTokens, TokenField and SchemaMode are as in a modelapi.Question.
	MaxOutputTokens int
	TokenField      string
	SchemaMode      modelapi.SchemaMode
}

const (
	maxReply = 16 << 20
	// maxPause is the longest Retry-After that is waited for.
	maxPause = time.Minute
)

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Start implements Provider.
func (s *Service) Start() (Ask, error) {
	key := strings.TrimSpace(os.Getenv(s.KeyEnv))
	if s.KeyEnv != "" && key == "" {
		return nil, fmt.Errorf("%s is not set; put the model's API key in it, or remove api_key_env", s.KeyEnv)
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%s holds a space or a character that no key has; put the key alone in it", s.KeyEnv)
	}
	if s.Governed && key != "" && isServersSecret(key) {
		return nil, fmt.Errorf("%s holds the same as one of the server's own settings, so it is not sent to a model", s.KeyEnv)
	}
	return func(ctx context.Context, chat Chat) (Reply, error) {
		question := s.question(chat)
		var wasted Usage
		for attempt := 0; ; attempt++ {
			reply, pause, err := s.post(ctx, key, question, min(500*time.Millisecond<<attempt, 8*time.Second))
			if err != nil && reply.Usage != nil {
				wasted = Usage{wasted.Input + reply.Usage.Input, wasted.Output + reply.Usage.Output}
			}
			reply.Wasted = wasted
			deadline, bounded := ctx.Deadline()
			if err == nil || pause < 0 || pause > maxPause || attempt == s.Retries || bounded && time.Until(deadline) < pause {
				return reply, err
			}
			select {
			case <-ctx.Done():
				return reply, err
			case <-time.After(pause):
			}
		}
	}, nil
}

// post makes one attempt. With an error it says how long to pause before another, or is negative if none can help.
func (s *Service) post(ctx context.Context, key string, question modelapi.Question, backoff time.Duration) (
	_ Reply, pause time.Duration, _ error,
) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.BaseURL, bytes.NewReader(question.Body()))
	if err != nil {
		return Reply{}, -1, errors.New("base_url cannot be requested")
	}
	request.URL.Path, request.URL.RawPath, request.Header = question.Path(request.URL.Path), "", question.Header(key)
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
	if response.StatusCode == http.StatusBadRequest && modelapi.Filtered(text) {
		return Reply{Refused: true}, 0, nil
	} else if response.StatusCode != http.StatusOK {
		pause, err = failure(response, text, backoff, question.SendsSchema())
		return Reply{}, pause, fmt.Errorf("%s answered %w", request.URL.Host, err)
	}
	said, err := question.Read(text)
	var used *Usage
	if said.Input > 0 || said.Output > 0 {
		used = &Usage{said.Input, said.Output}
	}
	if errors.Is(err, modelapi.ErrBrokeOff) {
		return Reply{Usage: used}, backoff, fmt.Errorf("%s broke off its answer; try again later", request.URL.Host)
	} else if err != nil {
		return Reply{}, -1, fmt.Errorf("%s %w; check provider and base_url, which often ends in /v1", request.URL.Host, err)
	}
	reply := Reply{Text: said.Text, Refused: said.Refused, Truncated: said.Truncated, Usage: used}
	if used != nil && used.Output == 0 { // Just the prompt was counted.
		used.Output = Reply{Text: said.Text}.Tokens(Chat{}).Output
	}
	return reply, 0, nil
}

// failure describes a status. The server's own message is left out, since it may quote the key or the input.
func failure(response *http.Response, body []byte, backoff time.Duration, sentSchema bool) (pause time.Duration, _ error) {
	status := response.StatusCode
	switch {
	case bytes.Contains(body, []byte(`"insufficient_quota"`)) || bytes.Contains(body, []byte(`"budget_exceeded"`)):
		return -1, fmt.Errorf("%d: the account's quota or budget is used up", status)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return -1, fmt.Errorf("%d: it does not take the key; check api_key_env", status)
	case sentSchema && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		return -1, fmt.Errorf("%d; check the model's name, "+
			"and if the service takes no such schema set schema_mode to json_object or prompt", status)
	case status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status < 500,
		response.Header.Get("X-Should-Retry") == "false":
		return -1, fmt.Errorf("%d; check base_url and the model's name", status)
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

func (s *Service) question(chat Chat) modelapi.Question {
	q := modelapi.Question{
		Format: s.Format, Model: chat.Model, System: chat.Messages[0].Content,
		Schema: chat.Schema, SchemaMode: s.SchemaMode, MaxOutputTokens: s.MaxOutputTokens, TokenField: s.TokenField,
	}
	for _, m := range chat.Messages[1:] {
		q.Turns = append(q.Turns, modelapi.Turn{Role: m.Role, Text: m.Content})
	}
	// Some servers turn the schema into a grammar that the model never sees, and some drop it.
	if schema := chat.Schema.Literal(); schema != nil {
		q.System += "\n\nReply with JSON alone, which fits this JSON Schema:\n" + string(schema)
	}
	return q
}
