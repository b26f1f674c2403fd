package run

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/jsonv"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// withoutThinking drops each think block. One that is not closed runs to the end.
func withoutThinking(text string) string {
	var out strings.Builder
	for text != "" {
		before, inside, _ := strings.Cut(text, thinkOpen)
		out.WriteString(before)
		_, text, _ = strings.Cut(inside, thinkClose)
	}
	return strings.TrimSpace(out.String())
}

// extract finds the one JSON value in a model's answer: alone, in a fence, or amid prose, and
// never in a think block. Its errors are fit to send back, and quote no value.
func extract(answer string, maxDepth int) (jsonv.Value, error) {
	text := []byte(answer)
	var candidates [][]byte
	// Each bracket may start a value, so the attempts together get a bound of their own.
	for at, work := 0, 16*len(text)+1<<16; at < len(text); {
		rest := text[at:]
		switch {
		case work < 0:
			return jsonv.Value{}, errors.New("the answer is not valid JSON")
		case bytes.HasPrefix(rest, []byte(thinkOpen)):
			_, after, _ := bytes.Cut(rest, []byte(thinkClose))
			at = len(text) - len(after)
		case bytes.HasPrefix(rest, []byte(thinkClose)): // Some servers leave the opening tag in the prompt.
			at, candidates = at+len(thinkClose), nil
		case rest[0] == '{' || rest[0] == '[':
			dec := jsontext.NewDecoder(bytes.NewBuffer(rest), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			span, err := dec.ReadValue()
			if bad, failed := errors.AsType[*jsontext.SyntacticError](err); failed {
				work -= int(bad.ByteOffset)
			} else if err == nil {
				candidates = append(candidates, rest[:len(span)])
			}
			at += max(len(span), 1)
		default:
			at++
		}
	}
	if bare := []byte(withoutThinking(answer)); jsontext.Value(bare).IsValid() && !bytes.ContainsAny(bare[:1], "{[") {
		candidates = [][]byte{bare} // a string, a number or the like
	}
	switch len(candidates) {
	case 0:
		return jsonv.Value{}, errors.New("the answer holds no valid JSON")
	case 1:
		return call.ParseJSON(candidates[0], maxDepth)
	}
	return jsonv.Value{}, errors.New("the answer holds more than one JSON value")
}
