package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/model"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// A Stop is why a run cannot go on, and how it ends unless its caller recovers.
type Stop struct {
	Status        intent.RunStatus
	Code, Message string
}

// A Session is one run: one budget and one trace. It is for one goroutine.
type Session struct {
	spec       *spec.Spec
	task       *spec.Task
	middleware []Middleware
	ask        model.Ask
	halted     func(context.Context) error // by the store

	run      intent.Run
	calls    int64
	cost     big.Rat
	deadline time.Time // zero if there is none
	final    *Stop     // set by a check or a budget; the caller cannot recover from it

	input, output jsonv.Value
	// answer is the model's latest, as a string if it did not parse, and fits says that it fits its schema.
	answer jsonv.Value
	fits   bool
	parsed func(jsonv.Value) jsonv.Value // as in the latest Shape
}

func (s *Session) halt(status intent.RunStatus, code, message string) *Stop {
	if s.final == nil {
		s.final = &Stop{status, code, message}
	}
	return s.final
}

// pass fires a hook, and ends the run if that blocks or escalates.
func (s *Session) pass(ctx context.Context, hook string) (CheckResult, *Stop) {
	if s.final != nil {
		return CheckResult{}, s.final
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
	if stop := s.checkModel(); stop != nil {
		return jsonv.Value{}, stop
	}
	if _, stop := s.pass(ctx, InputBefore); stop != nil {
		return jsonv.Value{}, stop
	}
	chat := model.Chat{Model: s.task.Model.Name, Messages: []model.Message{
		{Role: "system", Content: prompt.Render(s.input)}, {Role: "user", Content: spec.Prompt{{Field: []string{}}}.Render(s.input)},
	}}
	if shape.Schema != nil {
		chat.Schema = shape.Schema.Source
	}
	for repairs := 0; ; repairs++ {
		reply, stop := s.call(ctx, chat)
		if stop != nil {
			return jsonv.Value{}, stop
		}
		switch problem, stop := s.read(ctx, reply, shape); {
		case stop != nil:
			return jsonv.Value{}, stop
		case problem == "":
			return s.output, nil
		case repairs == s.spec.MaxRepairs:
			return jsonv.Value{}, s.failure(intent.CodeValidationFailed, problem)
		default:
			chat.Messages = append(chat.Messages, model.Message{Role: "assistant", Content: reply.Text}, s.repair(repairs+1, problem))
		}
	}
}

// checkModel refuses a session's model for the faults that loading a spec refuses in a task's.
func (s *Session) checkModel() *Stop {
	_, live := s.spec.Provider.(*model.Service)
	switch m := s.task.Model; {
	case live && m.Name == "":
		return s.halt(intent.RunFailed, intent.CodeModelError, "the session has no model; set models.default")
	case s.task.Budget.USD != nil && m.InputPrice == nil:
		return s.halt(intent.RunBlocked, intent.CodeBudgetExceeded,
			fmt.Sprintf("max_usd applies, and model %q has no price; add it under models.prices", m.Name))
	}
	return nil
}

// repair notes a repair, and returns the request for it.
func (s *Session) repair(number int, problem string) model.Message {
	s.run.Repairs++
	s.fits = false // A later escalation is about another problem, so a person cannot accept this answer.
	reason := fmt.Sprintf("repair %d: %s", number, problem)
	s.trace(intent.TraceEntry{Kind: "note", Hook: OutputBefore, Source: "harness.validation (repair)", Reason: reason})
	text := "Your previous answer was not accepted: " + problem + ". Reply again with a corrected answer in the required format."
	return model.Message{Role: "user", Content: text}
}

// call makes one model call, within the budget.
func (s *Session) call(ctx context.Context, chat model.Chat) (model.Reply, *Stop) {
	if s.final != nil {
		return model.Reply{}, s.final
	}
	if err := cmp.Or(ctx.Err(), s.halted(ctx)); err != nil {
		return model.Reply{}, s.stopFor(ctx, intent.CodeUnavailable, err)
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
	reply, err := s.ask(bounded, chat)
	cancel()
	s.calls++
	if reply.Wasted != (model.Usage{}) {
		s.charge(reply.Wasted)
	}
	if err == nil {
		s.charge(reply.Tokens(chat))
	}
	if stop := s.checkBudget(ModelAfter); stop != nil {
		return reply, stop
	}
	if err != nil {
		return reply, s.stopFor(ctx, intent.CodeModelError, err)
	}
	_, stop := s.pass(ctx, ModelAfter)
	return reply, stop
}

func (s *Session) stopFor(ctx context.Context, code string, err error) *Stop {
	if refused, ok := errors.AsType[*intent.Error](err); ok {
		return s.halt(intent.RunBlocked, refused.Code, refused.Message)
	}
	if ctx.Err() != nil {
		return &Stop{Status: intent.RunFailed, Code: intent.CodeCancelled, Message: "the caller gave up"}
	}
	return &Stop{Status: intent.RunFailed, Code: code, Message: err.Error()}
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
	case over(&s.cost, b.USD):
		limit = "max_usd"
	case !s.deadline.IsZero() && !time.Now().Before(s.deadline):
		limit = "deadline"
	default:
		return nil
	}
	reason := "the run has used up its budget's " + limit
	s.trace(intent.TraceEntry{Kind: "hook", Hook: hook, Source: "harness.budget", Outcome: Block.String(), Reason: reason})
	return s.halt(intent.RunBlocked, intent.CodeBudgetExceeded, reason)
}
