// Package outside asks a policy's outside detectors over HTTP.
package outside

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/internal/rules/guard"
)

// keyVariable, and then a detector's name in upper case, is the variable whose value it is sent as a bearer token.
// A policy cannot name another, or it could have any of the server's secrets sent to an address of its choice.
const keyVariable = "BRIDLE_DETECTOR_KEY_"

const maxAnswer = 4 << 20

// A redirect would take the text to an address that nobody signed.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// A request has the fields of Presidio's analyzer, of which a plain service gets the first.
type request struct {
	Text      string   `json:"text"`
	Language  string   `json:"language,omitzero"`
	Entities  []string `json:"entities,omitzero"`
	Threshold float64  `json:"score_threshold,omitzero"`
}

// A finding counts in characters. With no place it is the whole text, and with no score it is certain.
type finding struct {
	Start *int     `json:"start"`
	End   *int     `json:"end"`
	Score *float64 `json:"score"`
}

// Ask puts a text to a detector that has a Service, and returns what scores at or above its threshold.
func Ask(ctx context.Context, d *guard.Detector, text string) ([]guard.Span, error) {
	s := d.Service
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	question := request{Text: text}
	if s.Presidio {
		question = request{text, s.Language, s.Entities, s.Threshold}
	}
	body, err := post(ctx, s.URL, os.Getenv(keyVariable+strings.ToUpper(d.Name)), question)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Findings []finding `json:"findings"`
	}
	if s.Presidio {
		err = json.Unmarshal(body, &answer.Findings)
	} else {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil || answer.Findings == nil { // The error may quote the text.
		return nil, errors.New("its answer has no list of findings")
	}
	return spans(text, answer.Findings, s.Threshold)
}

func post(ctx context.Context, url, key string, question request) ([]byte, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	if key != "" {
		r.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // One that is cut short does not parse.
}

func spans(text string, found []finding, threshold float64) (all []guard.Span, _ error) {
	var offsets []int
	for at := range text {
		offsets = append(offsets, at)
	}
	offsets = append(offsets, len(text))
	for _, f := range found {
		switch {
		case f.Score != nil && *f.Score < threshold:
		case f.Start == nil && f.End == nil:
			all = append(all, guard.Span{End: len(text)})
		case f.Start == nil || f.End == nil || *f.Start < 0 || *f.End <= *f.Start || *f.End >= len(offsets):
			return nil, errors.New("one of its findings lies outside the text; start and end count characters")
		default:
			all = append(all, guard.Span{Start: offsets[*f.Start], End: offsets[*f.End]})
		}
	}
	return all, nil
}
