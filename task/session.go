package task

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// A Session is a run whose steps are your code's, with one budget and one trace. It is for one
// goroutine, within the function that it was given to.
type Session struct {
	session *run.Session
	limits  intent.Limits
	result  reflect.Type
	// If the latest step failed, failure is the error that it returned, and stop is how that would end the run.
	stop    *run.Stop
	failure error
}

// ValidationFailed says why an answer is not valid, with no value from it.
type ValidationFailed struct{ Problem string }

func (e *ValidationFailed) Error() string { return "validation failed: " + e.Problem }

// Unwrap returns the *intent.Error that Run would give.
func (e *ValidationFailed) Unwrap() error {
	return &intent.Error{Code: intent.CodeValidationFailed, Message: e.Problem}
}

// Do runs fn as one run, which rules see as the task with this name. It has the model and budget
// of the spec's task of that name, if there is one, and else the defaults. If fn returns its latest
// step's error, the run ends as it would for a task. A spent budget, or a check that blocks or
// escalates, ends it whatever fn returns. The value that fn returns is not checked again.
func Do[O any](ctx context.Context, r *Runner, name string, fn func(*Session) (O, error)) (Result[O], error) {
	s := r.runner.Spec
	t := s.Tasks[name]
	if t == nil {
		t = &spec.Task{Name: name, Model: s.Default, Budget: s.Budget}
	}
	if name == "" || call.CheckTool("task:"+name) != nil {
		return Result[O]{}, refusal.New(intent.CodeBadInput, "a session's name is ASCII letters, digits or any of _.:/-")
	}
	var failed error
	result, err := finish[O](r.runner.Do(ctx, r.store, t, jsonv.Value{}, func(inner *run.Session) (output jsonv.Value, _ *run.Stop) {
		session := &Session{session: inner, limits: s.Limits, result: reflect.TypeFor[O]()}
		var value O
		value, failed = fn(session)
		if failed == nil {
			output, failed = encode(value, s.Limits)
		}
		if failed == nil {
			return output, nil
		}
		if errors.Is(failed, session.failure) {
			return output, session.stop
		}
		return output, &run.Stop{Status: intent.RunFailed, Code: intent.CodeSessionError, Message: "the session's function returned an error"}
	}))
	if own, ok := errors.AsType[*intent.Error](failed); ok && result.Error != nil && *own == *result.Error {
		return result, failed
	}
	return result, errors.Join(err, failed)
}

// Generate asks the model for an O, with repairs. The prompt is the system message, as it is:
// guardrails read the input alone. If the repairs do not help, the error is a *ValidationFailed.
func Generate[O any](ctx context.Context, s *Session, prompt string, input any) (O, error) {
	return step[O](s, func(shape run.Shape) (jsonv.Value, *run.Stop, error) {
		v, err := encode(input, s.limits)
		if err != nil {
			return v, nil, err
		}
		v, stop := s.session.Generate(ctx, spec.Prompt{{Text: prompt}}, v, shape)
		return v, stop, nil
	})
}

// Validate puts a value that was produced elsewhere to the checks of an O, with no repair. A
// string, or a json.RawMessage for an O that is no string, is read as a model's answer is.
// If it is not valid, the error is a *ValidationFailed.
func Validate[O any](ctx context.Context, s *Session, value any) (O, error) {
	return step[O](s, func(shape run.Shape) (v jsonv.Value, stop *run.Stop, err error) {
		if text, ok := value.(string); ok {
			v, stop = s.session.ValidateText(ctx, text, shape)
		} else if raw, ok := value.(json.RawMessage); ok && shape.Schema != nil {
			v, stop = s.session.ValidateText(ctx, string(raw), shape)
		} else if v, err = encode(value, s.limits); err == nil {
			v, stop = s.session.Validate(ctx, v, shape)
		}
		return v, stop, err
	})
}

var schemas sync.Map // by reflect.Type

func step[O any](s *Session, do func(run.Shape) (jsonv.Value, *run.Stop, error)) (value O, err error) {
	t := reflect.TypeFor[O]()
	derived, ok := schemas.Load(t)
	if !ok {
		if derived, err = schema.Derive(t); err != nil {
			return value, err
		}
		schemas.Store(t, derived)
	}
	output, stop, err := do(run.Shape{Schema: derived.(*schema.Schema), Misfit: misfit[O], Interim: t != s.result})
	s.stop, s.failure = stop, nil
	switch {
	case err != nil:
		return value, err
	case stop == nil:
		return decode[O](output)
	case stop.Code == intent.CodeValidationFailed:
		s.failure = &ValidationFailed{stop.Message}
	default:
		s.failure = &intent.Error{Code: stop.Code, Message: stop.Message}
	}
	return value, s.failure
}
