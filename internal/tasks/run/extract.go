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

var fence = regexp.MustCompile("(?s)^```(\\w*)\\s*\\n(.*)```$")

func unfenced(text string) string {
	if groups := fence.FindStringSubmatch(text); groups != nil && !isWorking(strings.ToLower(groups[1])) {
		return strings.TrimSpace(groups[2])
	}
	return text
}

// extract finds the one JSON value in a model's answer: alone, in a fence, or amid prose, and
// never in its thoughts. fits says whether the schema takes a value. A problem is fit to send back, and quotes no value.
func extract(answer string, maxDepth int, fits func(jsonv.Value) bool) (_ jsonv.Value, problem string) {
	if v, err := jsonv.Parse([]byte(answer), maxDepth); err == nil {
		return v, ""
	}
	// Prose is full of numbers and quotations, so such a value must stand alone, and just as it was written.
	r := newReading(answer, isWorking)
	for _, text := range []string{strings.TrimSpace(answer), r.rest(false)} {
		bare := unfenced(text)
		if v, err := jsonv.Parse([]byte(bare), 0); err == nil && strings.Contains(answer, bare) {
			return v, ""
		}
	}
	found := answersAmong(r.candidates(), maxDepth, fits)
	if len(found) == 0 {
		return jsonv.Value{}, "the answer holds no valid JSON"
	} else if len(found) > 1 {
		return jsonv.Value{}, "the answer holds more than one JSON value"
	}
	v, err := jsonv.Parse([]byte(found[0].text), maxDepth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok && bad.Key != "" {
		return v, (*schema.Schema)(nil).Path([]jsonv.Step{{Key: bad.Key, Index: -1}}) + ": " + bad.Cause
	} else if ok {
		return v, bad.Cause
	}
	return v, ""
}

// A candidate is an object or a list in an answer. A broken one was meant as JSON, and does not parse.
type candidate struct {
	text   string
	broken bool
}

// isAside reports whether a value is such as prose has by chance: empty braces, or a list with no object in it, as a citation is.
func isAside(v jsonv.Value) bool {
	if v.Kind == jsonv.Object {
		return len(v.Keys()) == 0
	}
	return !slices.ContainsFunc(v.Items(), func(item jsonv.Value) bool { return !isAside(item) })
}

// answersAmong returns the candidates that may be meant as the answer, or two of them. It leaves out repeats, and asides that
// the schema would not take. Broken JSON may be the form that an answer then fills in, but after one it may be its correction.
func answersAmong(all []candidate, maxDepth int, fits func(jsonv.Value) bool) (found []candidate) {
	var misfits []candidate
	seen, afterBroken := map[string]bool{}, false
	for _, c := range all {
		if len(found) > 1 {
			break
		}
		if c.broken {
			afterBroken = true
			if len(found) > 0 {
				found = append(found, c)
			}
			continue
		}
		v, err := jsonv.Parse([]byte(c.text), maxDepth)
		same := string(v.Canonical())
		switch {
		case err != nil:
			found = append(found, c)
		case seen[same], afterBroken && bareAside.MatchString(c.text):
		case isAside(v) && !fits(v):
			misfits = append(misfits, c)
		default:
			found = append(found, c)
		}
		seen[same] = true
	}
	if len(found) == 0 && !afterBroken {
		return misfits
	}
	return found
}

// bareAside matches a citation, or empty brackets.
var bareAside = regexp.MustCompile(`^(\[[\d\s,]*\]|\{\s*\})$`)

// isMarkup reports whether a span of text is a checkbox, an index, a link or a footnote, whatever the schema takes.
func isMarkup(before, span, after string) bool {
	checkbox := span == "[ ]" || span == "[]" && strings.HasSuffix(before, "- ") && strings.HasPrefix(after, " ")
	return span[0] == '[' && bareAside.MatchString(span) &&
		(checkbox || endsIn(before, wordChars+".") || strings.HasPrefix(after, "(") || strings.HasPrefix(after, ": "))
}

const wordChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

func endsIn(text, chars string) bool {
	return text != "" && strings.IndexByte(chars, text[len(text)-1]) >= 0
}

// attempt matches the start of what may have been meant as JSON, unlike a bracket in prose, and surely of what surely was.
var (
	attempt = regexp.MustCompile(`^(\{\s*(["'“/]|\w+\s*:)|\[\s*[\[{"'“])`)
	surely  = regexp.MustCompile(`^[\[\s]*\{\s*["'“][^\n:]*:`)
)

// candidates returns the outermost objects and lists of an answer, outside its thoughts.
func (r *reading) candidates() (found []candidate) {
	dec, encoded := new(jsontext.Decoder), []byte(r.text)
	for at := 0; at < len(r.text); {
		text, skip := r.text[at:], 1
		switch t := r.tagAt(at); {
		case t.closes:
			found, skip = nil, t.length
		case t.length > 0:
			skip = r.pastBlock(at, t)
		case text[0] == '{' || text[0] == '[':
			dec.Reset(bytes.NewBuffer(encoded[at:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			span, err := dec.ReadValue()
			if bad, failed := errors.AsType[*jsontext.SyntacticError](err); failed {
				skip = r.broken(at, int(bad.ByteOffset))
				if skip < int(bad.ByteOffset) {
					return nil // A tag stands in a string of broken JSON, so what is a draft cannot be told.
				}
			} else if err == nil {
				skip = len(span)
			}
			if err == nil && !isMarkup(r.text[:at], text[:skip], text[skip:]) || err != nil && surely.MatchString(text[:skip]) {
				found = append(found, candidate{text[:skip], err != nil})
			}
		}
		at += skip
	}
	return found
}

// broken returns the length of a span that starts with a bracket and stops parsing at fault. A part
// of broken JSON could fit the schema and is still not the answer, so an attempt at JSON runs to its
// closing bracket. Either sort ends at a tag of thoughts.
func (r *reading) broken(at, fault int) int {
	text := r.text[at:]
	meant := attempt.MatchString(text[:min(len(text), 128)])
	depth, quoted, escaped := 1, false, false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case i >= fault && (depth <= 0 || !meant), r.tagAt(at+i).length > 0:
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
