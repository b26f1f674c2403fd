package run

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/schema"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// withoutThinking drops each think block. One that is not closed runs to the end, and one that
// is not opened runs from the start, since some servers leave the opening tag in the prompt.
func withoutThinking(text string) string {
	var out strings.Builder
	for text != "" {
		before, inside, _ := strings.Cut(text, thinkOpen)
		if at := strings.LastIndex(before, thinkClose); at >= 0 {
			before = before[at+len(thinkClose):]
			out.Reset()
		}
		out.WriteString(before)
		_, text, _ = strings.Cut(inside, thinkClose)
	}
	return strings.TrimSpace(out.String())
}

var fence = regexp.MustCompile("(?s)^```\\w*\\s*\\n(.*)```$")

// extract finds the one JSON value in a model's answer: alone, in a fence, or amid prose, and
// never in a think block. A problem is fit to send back, and quotes no value.
func extract(answer string, maxDepth int) (_ jsonv.Value, problem string) {
	if v, err := jsonv.Parse([]byte(answer), maxDepth); err == nil {
		return v, ""
	}
	// Prose is full of numbers and quotations, so such a value must stand alone.
	bare := strings.TrimSpace(fence.ReplaceAllString(withoutThinking(answer), "$1"))
	if v, err := jsonv.Parse([]byte(bare), 0); err == nil {
		return v, ""
	}
	found := candidates([]byte(answer))
	if len(found) == 0 {
		return jsonv.Value{}, "the answer holds no valid JSON"
	} else if len(found) > 1 {
		return jsonv.Value{}, "the answer holds more than one JSON value"
	}
	v, err := jsonv.Parse(found[0], maxDepth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && bad.Key != "" {
		return v, (*schema.Schema)(nil).Path([]jsonv.Step{{Key: bad.Key, Index: -1}}) + ": " + bad.Cause
	} else if ok {
		return v, bad.Cause
	}
	return v, ""
}

// attempt matches the start of what was meant as JSON, unlike a bracket in prose.
var attempt = regexp.MustCompile(`^(\{\s*(["'“/]|\w+\s*:)|\[\s*[\[{"'“])`)

// candidates returns the outermost objects and lists of text, outside think blocks.
func candidates(text []byte) (found [][]byte) {
	dec := new(jsontext.Decoder)
	for len(text) > 0 {
		skip := 1
		switch {
		case bytes.HasPrefix(text, []byte(thinkOpen)):
			_, after, _ := bytes.Cut(text, []byte(thinkClose))
			skip = len(text) - len(after)
		case bytes.HasPrefix(text, []byte(thinkClose)):
			found = nil
		case text[0] == '{' || text[0] == '[':
			dec.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			span, err := dec.ReadValue()
			if bad, failed := errors.AsType[*jsontext.SyntacticError](err); failed {
				if skip = broken(text, int(bad.ByteOffset)); skip < int(bad.ByteOffset) {
					return nil // A think tag stands in a string of broken JSON, so what is a draft cannot be told.
				}
			} else if err == nil {
				found, skip = append(found, text[:len(span)]), len(span)
			}
		}
		text = text[skip:]
	}
	return found
}

// broken returns the length of a span that starts with a bracket and stops parsing at fault. A part
// of broken JSON could fit the schema and is still not the answer, so an attempt at JSON runs to its
// closing bracket. Either sort ends at a think tag.
func broken(text []byte, fault int) int {
	meant := attempt.Match(text[:min(len(text), 128)])
	depth, quoted, escaped := 1, false, false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case i >= fault && (depth <= 0 || !meant), c == '<' && isThinkTag(text[i:]):
			return i
		case quoted:
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(text)
}

func isThinkTag(text []byte) bool {
	return bytes.HasPrefix(text, []byte(thinkOpen)) || bytes.HasPrefix(text, []byte(thinkClose))
}
