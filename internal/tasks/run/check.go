package run

import (
	"context"
	"fmt"
	"strings"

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
	// Parsed, if not nil, gives a value as the caller's type reads it, with its defaults and conversions. Rules judge that too.
	Parsed func(jsonv.Value) jsonv.Value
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
	s.answer, s.fits = jsonv.NewString(textOf(text)), false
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
		value, problem = extract(text, s.spec.Limits.Depth, func(v jsonv.Value) bool { return shape.Schema.Check(v) == nil })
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
	s.parsed = shape.Parsed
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
