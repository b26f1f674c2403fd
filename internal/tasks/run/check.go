package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/tasks/schema"
)

// A Misfit says why the caller's Go type cannot hold a value, or returns "".
type Misfit func(jsonv.Value) string

// A Shape is what an answer must fit.
type Shape struct {
	Schema *schema.Schema
	Misfit Misfit // may be nil
	// Interim says that the run's result is of another type, so a person cannot accept this answer as that.
	Interim bool
}

func (shape Shape) problem(v jsonv.Value) string {
	if problems := shape.Schema.Check(v); problems != nil {
		return strings.Join(problems, "; ")
	}
	if problem := shape.Schema.Lookalike(v); problem != "" || shape.Misfit == nil {
		return problem
	}
	return shape.Misfit(v)
}

// read returns the problem with a reply, if a repair could mend it.
func (s *Session) read(ctx context.Context, reply model.Reply, shape Shape) (problem string, _ *Stop) {
	text, tooLong := strings.ToValidUTF8(reply.Text, "\ufffd"), len(reply.Text) > s.spec.Limits.Bytes
	s.answer, s.fits = jsonv.NewString(withoutThinking(text)), false
	if tooLong {
		s.answer = jsonv.Value{}
	}
	value := s.answer
	switch {
	case reply.Refused:
		return "", s.failure(intent.CodeModelRefusal, "the model refused to answer")
	case reply.Truncated:
		return "", s.failure(intent.CodeOutputTruncated, "the answer was cut off at the model's token limit")
	case tooLong:
		problem = fmt.Sprintf("the answer is longer than %d bytes", s.spec.Limits.Bytes)
	case shape.Schema != nil:
		value, problem = extract(text, s.spec.Limits.Depth)
	case value.Text == "":
		problem = "the answer is empty"
	}
	if problem != "" {
		return problem, nil
	}
	return s.check(ctx, value, shape)
}

// check returns the problem with a value, and leaves it in s.output as guardrails have masked it.
func (s *Session) check(ctx context.Context, value jsonv.Value, shape Shape) (problem string, _ *Stop) {
	s.answer, s.output, s.fits = value, value, false
	if problem := shape.problem(value); problem != "" {
		return problem, nil
	}
	v, stop := s.pass(ctx, OutputBefore)
	s.answer = s.output
	if s.output != value {
		problem = shape.problem(s.output) // A mask may not fit where a number or an address did.
	}
	s.fits = problem == "" && !shape.Interim
	if v.Action == Retry {
		problem = v.Reason
	}
	return problem, stop
}

// Validate puts a value that was produced elsewhere to the same checks, with no repair.
func (s *Session) Validate(ctx context.Context, value jsonv.Value, shape Shape) (jsonv.Value, *Stop) {
	if s.final != nil {
		return jsonv.Value{}, s.final
	}
	return s.validated(s.check(ctx, value, shape))
}

// ValidateText is Validate for a model's answer as it came.
func (s *Session) ValidateText(ctx context.Context, text string, shape Shape) (jsonv.Value, *Stop) {
	if s.final != nil {
		return jsonv.Value{}, s.final
	}
	return s.validated(s.read(ctx, model.Reply{Text: text}, shape))
}

func (s *Session) validated(problem string, stop *Stop) (jsonv.Value, *Stop) {
	switch {
	case stop != nil:
		return jsonv.Value{}, stop
	case problem != "":
		return jsonv.Value{}, s.failure(intent.CodeValidationFailed, problem)
	}
	return s.output, nil
}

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
				skip = broken(text, int(bad.ByteOffset))
				if skip < int(bad.ByteOffset) {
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
