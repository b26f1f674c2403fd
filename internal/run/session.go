package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/model"
	"github.com/bridle/bridle/internal/schema"
	"github.com/bridle/bridle/internal/spec"
)

// The codes of runs that do not complete. They are part of the API: add to them, never rename.
const (
	CodeValidation = "validation_failed"
	CodeRefusal    = "model_refusal"
	CodeTruncated  = "output_truncated"
	CodeBudget     = "budget_exceeded"
	CodeGuardrail  = "guardrail"
	CodeMiddleware = "middleware"
	CodeModel      = "model_error"
	CodeCancelled  = "cancelled"
	CodeSession    = "session_error"
)

// A Stop is why a run cannot go on, and how it ends unless its caller recovers.
type Stop struct {
	Status        intent.RunStatus
	Code, Message string
	// Final says that the caller cannot: a check or a budget has ended the run.
	Final bool
}

func (s *Stop) Error() string { return s.Code + ": " + s.Message }

// A Session is one run: one budget and one trace. It is for one goroutine.
type Session struct {
	spec       *spec.Spec
	task       *spec.Task
	middleware []Middleware
	ask        model.Ask
	frozen     func(context.Context) error

	run      intent.Run
	calls    int64
	cost     big.Rat
	deadline time.Time // zero if there is none
	final    *Stop

	input, output jsonv.Value
	// answer is the model's latest, as a string if it did not parse, and fits says that it fits its schema.
	answer jsonv.Value
	fits   bool
}

// A Shape is what an answer must fit. Decodes, if not nil, says whether the caller's type can hold it.
type Shape struct {
	Schema  *schema.Schema
	Decodes func([]byte) bool
}

func (s *Session) halt(status intent.RunStatus, code, message string) *Stop {
	if s.final == nil {
		s.final = &Stop{status, code, message, true}
	}
	return s.final
}

// pass fires a hook, and ends the run if that blocks or escalates.
func (s *Session) pass(ctx context.Context, hook string) (Verdict, *Stop) {
	if s.final != nil {
		return Verdict{}, s.final
	}
	switch v := s.fire(ctx, hook); v.Action {
	case Block:
		return v, s.halt(intent.RunBlocked, v.code, v.Reason)
	case Escalate:
		return v, s.halt(intent.RunEscalated, v.code, v.Reason)
	default:
		return v, nil
	}
}

// failure is an end that on_failure decides.
func (s *Session) failure(code, message string) *Stop {
	if s.spec.Escalate {
		return &Stop{Status: intent.RunEscalated, Code: code, Message: message}
	}
	return &Stop{Status: intent.RunBlocked, Code: code, Message: message}
}

// Generate asks the model, and sends its answer back with the problem until that is valid or
// the repairs are used up.
func (s *Session) Generate(ctx context.Context, prompt spec.Prompt, input jsonv.Value, shape Shape) (jsonv.Value, *Stop) {
	s.input, s.answer, s.fits = input, jsonv.Value{}, false
	if _, stop := s.pass(ctx, InputBefore); stop != nil {
		return jsonv.Value{}, stop
	}
	request := model.Request{Model: s.task.Model.Name, Messages: []model.Message{
		{Role: "system", Content: prompt.Render(s.input)}, {Role: "user", Content: spec.Prompt{{Field: []string{}}}.Render(s.input)},
	}}
	if shape.Schema != nil {
		request.Schema = shape.Schema.Source
	}
	for repairs := 0; ; repairs++ {
		reply, stop := s.call(ctx, request)
		if stop != nil {
			return jsonv.Value{}, stop
		}
		problem, stop := s.read(ctx, reply, shape)
		if stop != nil || problem == "" {
			return s.output, stop
		}
		if repairs == s.spec.MaxRepairs {
			return jsonv.Value{}, s.failure(CodeValidation, problem)
		}
		s.run.Repairs++
		s.trace(intent.TraceEntry{Kind: "note", Hook: OutputBefore, Source: "harness.validation (repair)", Reason: fmt.Sprintf("repair %d: %s", repairs+1, problem)})
		request.Messages = append(request.Messages, model.Message{Role: "assistant", Content: reply.Text}, model.Message{
			Role: "user", Content: "Your previous answer was not accepted: " + problem + ". Reply again with a corrected answer in the required format.",
		})
	}
}

// call makes one model call, within the budget.
func (s *Session) call(ctx context.Context, request model.Request) (model.Reply, *Stop) {
	if err := s.frozen(ctx); err != nil {
		return model.Reply{}, s.stopFor(ctx, err)
	}
	if stop := s.checkBudget(ModelBefore); stop != nil {
		return model.Reply{}, stop
	}
	if _, stop := s.pass(ctx, ModelBefore); stop != nil {
		return model.Reply{}, stop
	}
	bounded, cancel := ctx, func() {}
	if !s.deadline.IsZero() {
		bounded, cancel = context.WithDeadline(ctx, s.deadline)
	}
	reply, err := s.ask(bounded, request)
	cancel()
	if s.calls++; err == nil {
		s.charge(reply.Tokens(request))
	}
	if stop := s.checkBudget(ModelAfter); stop != nil {
		return reply, stop
	}
	if err != nil {
		return reply, s.stopFor(ctx, err)
	}
	_, stop := s.pass(ctx, ModelAfter)
	return reply, stop
}

func (s *Session) stopFor(ctx context.Context, err error) *Stop {
	if refusal, ok := errors.AsType[*intent.Error](err); ok {
		return s.halt(intent.RunBlocked, refusal.Code, refusal.Message)
	}
	if ctx.Err() != nil {
		return &Stop{Status: intent.RunFailed, Code: CodeCancelled, Message: "the caller gave up"}
	}
	return &Stop{Status: intent.RunFailed, Code: CodeModel, Message: err.Error()}
}

func (s *Session) charge(used model.Usage) {
	s.run.Usage.InputTokens += used.Input
	s.run.Usage.OutputTokens += used.Output
	if m := s.task.Model; m.InputPrice != nil {
		s.cost.Add(&s.cost, new(big.Rat).Mul(m.InputPrice, big.NewRat(used.Input, 1)))
		s.cost.Add(&s.cost, new(big.Rat).Mul(m.OutputPrice, big.NewRat(used.Output, 1)))
		s.run.CostUSD, _ = s.cost.Float64()
	}
	s.trace(intent.TraceEntry{Kind: "note", Hook: ModelAfter, Source: "harness.budget", Reason: "model usage"})
}

// checkBudget starts no call once a limit is reached, and after one ends the run if a limit is passed.
func (s *Session) checkBudget(hook string) *Stop {
	b := s.task.Budget
	over := func(used, limit *big.Rat) bool {
		return limit != nil && (used.Cmp(limit) > 0 || hook == ModelBefore && used.Cmp(limit) == 0)
	}
	var limit string
	switch {
	case over(big.NewRat(s.calls, 1), b.Calls):
		limit = "max_model_calls"
	case over(big.NewRat(s.run.Usage.InputTokens+s.run.Usage.OutputTokens, 1), b.Tokens):
		limit = "max_tokens"
	case over(&s.cost, b.USD), b.USD != nil && s.task.Model.InputPrice == nil:
		limit = "max_usd"
	case !s.deadline.IsZero() && !time.Now().Before(s.deadline):
		limit = "deadline"
	default:
		return nil
	}
	reason := "the run has used up its budget's " + limit
	s.trace(intent.TraceEntry{Kind: "hook", Hook: hook, Source: "harness.budget", Outcome: Block.String(), Reason: reason})
	return s.halt(intent.RunBlocked, CodeBudget, reason)
}

// read returns the problem with a reply, if a repair could mend it.
func (s *Session) read(ctx context.Context, reply model.Reply, shape Shape) (problem string, _ *Stop) {
	text := strings.ToValidUTF8(reply.Text, "\ufffd")
	value := jsonv.NewString(withoutThinking(text))
	s.answer, s.fits = value, false
	switch {
	case reply.Refused:
		return "", s.failure(CodeRefusal, "the model refused to answer")
	case reply.Truncated:
		return "", s.failure(CodeTruncated, "the answer was cut off at the model's token limit")
	case len(text) > s.spec.Limits.Bytes:
		s.answer = jsonv.Value{}
		return fmt.Sprintf("the answer is longer than %d bytes", s.spec.Limits.Bytes), nil
	case shape.Schema == nil && value.Text == "":
		return "the answer is empty", nil
	case shape.Schema != nil:
		var err error
		if value, err = extract(text, s.spec.Limits.Depth); err != nil {
			return err.Error(), nil
		}
	}
	return s.check(ctx, value, shape)
}

// check returns the problem with a value, and leaves it in s.output as guardrails have masked it.
func (s *Session) check(ctx context.Context, value jsonv.Value, shape Shape) (problem string, _ *Stop) {
	s.answer, s.output = value, value
	if problem = shape.problem(value); problem != "" {
		s.fits = false
		return problem, nil
	}
	v, stop := s.pass(ctx, OutputBefore)
	if s.answer = s.output; s.output != value {
		problem = shape.problem(s.output) // A mask may not fit where a number or an address did.
	}
	if s.fits = problem == ""; v.Action == Retry {
		problem = cmp.Or(v.Reason, "a check asked for another answer")
	}
	return problem, stop
}

func (shape Shape) problem(v jsonv.Value) string {
	if problems := shape.Schema.Check(v); problems != nil {
		return strings.Join(problems, "; ")
	}
	if shape.Decodes != nil && !shape.Decodes(v.Literal()) {
		return "(root): a value is out of range for its field, or of the wrong form"
	}
	return ""
}

// Validate puts a value that was produced elsewhere to the same checks, with no repair.
func (s *Session) Validate(ctx context.Context, value jsonv.Value, shape Shape) (jsonv.Value, *Stop) {
	problem, stop := s.check(ctx, value, shape)
	if stop == nil && problem != "" {
		stop = s.failure(CodeValidation, problem)
	}
	return s.output, stop
}
