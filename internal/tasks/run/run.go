// Package run puts tasks to a model: it parses each answer, checks it, asks for bounded repairs,
// and has a store record how the run ended.
package run

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// A Store is the part of an open store that runs need.
type Store interface {
	CheckRun(ctx context.Context, begun call.RunEnd) error
	EndRun(context.Context, call.RunEnd) (intent.Run, error)
}

// A Runner is safe for concurrent use.
type Runner struct {
	Spec *spec.Spec
	// Approval is the record that put Spec in effect, or 0 for a file.
	Approval   int64
	Middleware []Middleware
	// Shape, if not nil, says what an answer must fit, in place of its task's schema and any Misfit.
	Shape func(context.Context, *spec.Task) (Shape, error)
}

func (r *Runner) shape(ctx context.Context, t *spec.Task, misfit Misfit) (Shape, error) {
	if r.Shape != nil {
		return r.Shape(ctx, t)
	}
	return Shape{Schema: t.Output, Misfit: misfit}, nil
}

// Task returns the task with this name.
func (r *Runner) Task(name string) (*spec.Task, error) {
	if t, ok := r.Spec.Tasks[name]; ok {
		return t, nil
	}
	return nil, Unknown(name, slices.Collect(maps.Keys(r.Spec.Tasks)))
}

// Unknown refuses a task that is not among those which the caller may know of.
func Unknown(name string, known []string) error {
	fix := "no spec lists one for this agent"
	if len(known) > 0 {
		fix = suggest.Fix(name, slices.Sorted(slices.Values(known)))
	}
	return refusal.New(intent.CodeBadInput, "unknown task %q; %s", call.Shown(name), fix)
}

// Admit refuses a task that the spec keeps from an agent, just as if there were none. With no agent, the caller holds the store's key.
func (r *Runner) Admit(agent, task string) error {
	var theirs []string
	for name, t := range r.Spec.Tasks {
		if agent == "" || !r.Spec.Restricted || glob.Any(t.Agents, agent) {
			theirs = append(theirs, name)
		}
	}
	if !slices.Contains(theirs, task) {
		return Unknown(task, theirs)
	}
	return nil
}

// Run runs a task. An error is bad input, before any model call, or a failure to record; a run
// that does not complete is no error. misfit may be nil.
func (r *Runner) Run(ctx context.Context, store Store, name string, input jsonv.Value, misfit Misfit) (intent.Run, error) {
	t, err := r.Task(name)
	if err == nil {
		err = CheckInput(t, input)
	}
	if err != nil {
		return intent.Run{}, err
	}
	shape, err := r.shape(ctx, t, misfit)
	if err != nil {
		return intent.Run{}, err
	}
	return r.Do(ctx, store, t, input, func(s *Session) (jsonv.Value, *Stop) {
		return s.Generate(ctx, t.Prompt, input, shape)
	})
}

// CheckInput refuses an input that does not fit a task's schema.
func CheckInput(t *spec.Task, input jsonv.Value) error {
	if problems := t.Input.Check(input); problems != nil {
		return refusal.New(intent.CodeBadInput, "the input does not fit the task's schema: %s", strings.Join(problems, "; "))
	}
	return nil
}

// Do runs fn as one run of a task, and returns that once its end is durable. A session has no input.
func (r *Runner) Do(ctx context.Context, store Store, t *spec.Task, input jsonv.Value,
	fn func(*Session) (jsonv.Value, *Stop)) (_ intent.Run, err error) {
	s := r.session(t, input)
	if s.ask, err = r.Spec.Provider.Start(); err != nil {
		return intent.Run{}, err
	}
	end := call.RunEnd{Run: s.run, Agent: r.Spec.Name, SpecHash: r.Spec.Hash, SpecApproval: r.Approval}
	s.halted = func(ctx context.Context) error { return store.CheckRun(ctx, end) }
	if t.Budget.Deadline != nil {
		s.deadline = time.Now().Add(*t.Budget.Deadline)
	}
	var output jsonv.Value
	_, stop := s.pass(ctx, RunStart)
	if stop == nil {
		output, stop = fn(s)
	}
	if s.final != nil { // whatever fn made of it
		stop = s.final
	}
	s.final, s.output = nil, jsonv.Value{} // run.end fires however the run went.
	if stop == nil {
		s.output, s.answer, s.fits = output, output, true
	}
	if _, last := s.pass(ctx, RunEnd); last != nil && (stop == nil || stop.Status == intent.RunEscalated && last.Status == intent.RunBlocked) {
		stop = last
	}
	s.halt(intent.RunFailed, intent.CodeSessionError, "the session has ended") // A later step would go unrecorded.
	end.Run = s.run
	if stop == nil {
		end.Status, end.Output = intent.RunCompleted, output.Literal()
	} else {
		end.Status, end.Error = stop.Status, &intent.Error{Code: stop.Code, Message: stop.Message}
		end.Input, end.Answer, end.Acceptable, end.Approver = s.input, s.answer, s.fits, r.Spec.Approver
	}
	return store.EndRun(context.WithoutCancel(ctx), end)
}

func (r *Runner) session(t *spec.Task, input jsonv.Value) *Session {
	return &Session{spec: r.Spec, task: t, middleware: r.Middleware, input: input, run: intent.Run{Task: t.Name}}
}

// Validate checks an answer to a task that was produced elsewhere. It calls no model, and
// records nothing. The input may be the zero Value, if no rule reads it.
func (r *Runner) Validate(ctx context.Context, name string, input, output jsonv.Value) (intent.Validation, error) {
	t, err := r.Task(name)
	if err == nil && output.Kind == jsonv.Missing {
		err = refusal.New(intent.CodeBadInput, "output is missing")
	} else if err == nil && input.Kind != jsonv.Missing {
		err = CheckInput(t, input)
	}
	if err != nil {
		return intent.Validation{}, err
	}
	return r.validate(ctx, t, input, output), nil
}

func (r *Runner) validate(ctx context.Context, t *spec.Task, input, output jsonv.Value) intent.Validation {
	shape, err := r.shape(ctx, t, nil)
	if err != nil {
		return intent.Validation{Problem: err.Error()}
	}
	s := r.session(t, input)
	checked, stop := s.Validate(ctx, output, shape)
	if stop != nil {
		return intent.Validation{Problem: stop.Message, Trace: s.run.Trace}
	}
	return intent.Validation{Valid: true, Output: checked.Literal(), Trace: s.run.Trace}
}

// CheckCorrection is core's Config.CheckCorrection, for the runs of r's spec.
func (r *Runner) CheckCorrection(ctx context.Context, agent, task string, input, output jsonv.Value) ([]byte, error) {
	if agent != r.Spec.Name {
		return nil, refusal.New(intent.CodeBadInput, "the run is agent %s's, and the spec is %s's", agent, r.Spec.Name)
	}
	t, err := r.Task(task)
	if err != nil {
		return nil, err
	}
	v := r.validate(ctx, t, input, output) // The input is not checked again, since masks may not fit its schema.
	if !v.Valid {
		return nil, refusal.New(intent.CodeConflict, "the correction is not valid: %s", v.Problem)
	}
	return v.Output, nil
}
