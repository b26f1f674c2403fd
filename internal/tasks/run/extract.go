package run

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/schema"
)

var fence = regexp.MustCompile("(?s)^```\\w*\\s*\\n(.*)```$")

// extract finds the one JSON value in a model's answer: alone, in a fence, or amid prose, and
// never in its thoughts. fits says whether the schema takes a value. A problem is fit to send back, and quotes no value.
func extract(answer string, maxDepth int, fits func(jsonv.Value) bool) (_ jsonv.Value, problem string) {
	if v, err := jsonv.Parse([]byte(answer), maxDepth); err == nil {
		return v, ""
	}
	// Prose is full of numbers and quotations, so such a value must stand alone.
	bare := strings.TrimSpace(fence.ReplaceAllString(withoutThinking(answer, workings), "$1"))
	if v, err := jsonv.Parse([]byte(bare), 0); err == nil {
		return v, ""
	}
	found := candidates(answer)
	if len(found) > 1 {
		found = withoutAsides(found, fits)
	}
	if len(found) == 0 {
		return jsonv.Value{}, "the answer holds no valid JSON"
	} else if len(found) > 1 {
		return jsonv.Value{}, "the answer holds more than one JSON value"
	}
	v, err := jsonv.Parse([]byte(found[0]), maxDepth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && bad.Key != "" {
		return v, (*schema.Schema)(nil).Path([]jsonv.Step{{Key: bad.Key, Index: -1}}) + ": " + bad.Cause
	} else if ok {
		return v, bad.Cause
	}
	return v, ""
}

// aside matches JSON that prose has by chance: a citation, or empty brackets.
var aside = regexp.MustCompile(`^(\[[\d\s,]*\]|\{\s*\})$`)

// withoutAsides drops those that could not be the answer, if anything else is left. One that could leaves the answer in doubt.
func withoutAsides(found []string, fits func(jsonv.Value) bool) []string {
	fitting := map[string]bool{}
	kept := slices.DeleteFunc(slices.Clone(found), func(text string) bool {
		if _, known := fitting[text]; !known {
			fitting[text] = !aside.MatchString(text) || fits(jsonv.Own([]byte(text)))
		}
		return !fitting[text]
	})
	if len(kept) == 0 {
		return found
	}
	return kept
}

// isMarkup reports whether a span of text is a checkbox, an index, a link or a footnote, whatever the schema takes.
func isMarkup(before, span, after string) bool {
	follows := func(chars string) bool { return before != "" && strings.IndexByte(chars, before[len(before)-1]) >= 0 }
	return span[0] == '[' && aside.MatchString(span) &&
		(span == "[ ]" || follows(wordChars) || strings.HasPrefix(after, "(") || strings.HasPrefix(after, ": "))
}

const wordChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// attempt matches the start of what was meant as JSON, unlike a bracket in prose.
var attempt = regexp.MustCompile(`^(\{\s*(["'“/]|\w+\s*:)|\[\s*[\[{"'“])`)

// candidates returns the outermost objects and lists of an answer, outside its thoughts.
func candidates(answer string) (found []string) {
	dec, encoded := new(jsontext.Decoder), []byte(answer)
	for at := 0; at < len(answer); {
		text, skip := answer[at:], 1
		switch t := tagAt(text, workings); {
		case t.closes:
			found, skip = nil, t.length
		case t.length > 0:
			skip = pastBlock(text, t, workings)
		case text[0] == '{' || text[0] == '[':
			dec.Reset(bytes.NewBuffer(encoded[at:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			span, err := dec.ReadValue()
			if bad, failed := errors.AsType[*jsontext.SyntacticError](err); failed {
				skip = broken(text, int(bad.ByteOffset))
				if skip < int(bad.ByteOffset) {
					return nil // A tag stands in a string of broken JSON, so what is a draft cannot be told.
				}
			} else if err == nil {
				skip = len(span)
			}
			if err == nil && !isMarkup(answer[:at], text[:skip], text[skip:]) {
				found = append(found, text[:skip])
			}
		}
		at += skip
	}
	return found
}

// broken returns the length of a span that starts with a bracket and stops parsing at fault. A part
// of broken JSON could fit the schema and is still not the answer, so an attempt at JSON runs to its
// closing bracket. Either sort ends at a tag of thoughts.
func broken(text string, fault int) int {
	meant := attempt.MatchString(text[:min(len(text), 128)])
	depth, quoted, escaped := 1, false, false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case i >= fault && (depth <= 0 || !meant), tagAt(text[i:], workings).length > 0:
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
