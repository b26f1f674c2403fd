package task

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/run"
	"github.com/bridle/bridle/internal/schema"
	"github.com/bridle/bridle/internal/spec"
)

// A Session is a run whose steps are your code's, with one budget and one trace. It is for one
// goroutine, within the function that it was given to.
type Session struct {
	session *run.Session
	limits  intent.Limits
	stops   map[error]*run.Stop // behind each error that a step returned
}

// ValidationFailed says why an answer is not valid, with no value from it.
type ValidationFailed struct{ Problem string }

func (e *ValidationFailed) Error() string { return "validation failed: " + e.Problem }

// Do runs fn as one run, which rules see as the task with this name. It has the model and budget
// of the spec's task of that name, if there is one, and else the defaults. If fn returns a step's
// error, the run ends as it would for a task; a spent budget or a block ends it whatever fn returns.
func Do[O any](ctx context.Context, r *Runner, name string, fn func(*Session) (O, error)) (Result[O], error) {
	s := r.runner.Spec
	t := s.Tasks[name]
	if t == nil {
		t = &spec.Task{Name: name, Model: s.Default, Budget: s.Budget}
	}
	if err := call.CheckTool("task:" + name); err != nil {
		return Result[O]{}, errors.New("a session's name is ASCII letters, digits or any of _.:/-")
	}
	var failed error
	result, err := finish[O](r.runner.Do(ctx, r.engine, t, func(inner *run.Session) (output jsonv.Value, _ *run.Stop) {
		session := &Session{inner, s.Limits, map[error]*run.Stop{}}
		var value O
		if value, failed = fn(session); failed == nil {
			if output, failed = encode(value, s.Limits); failed == nil {
				return output, nil
			}
		}
		for err, stop := range session.stops {
			if errors.Is(failed, err) {
				return output, stop
			}
		}
		return output, &run.Stop{Status: intent.RunFailed, Code: run.CodeSession, Message: "the session's function returned an error"}
	}))
	return result, errors.Join(err, failed)
}

// Generate asks the model for an O, with repairs. The prompt is the system message, as it is. If
// the repairs do not help, the error is a *ValidationFailed.
func Generate[O any](ctx context.Context, s *Session, prompt string, input any) (O, error) {
	return step[O](s, input, func(v jsonv.Value, shape run.Shape) (jsonv.Value, *run.Stop) {
		return s.session.Generate(ctx, spec.Prompt{{Text: prompt}}, v, shape)
	})
}

// Validate puts a value that was produced elsewhere to the checks of an O, with no repair. Give
// JSON as a json.RawMessage. If it is not valid, the error is a *ValidationFailed.
func Validate[O any](ctx context.Context, s *Session, value any) (O, error) {
	return step[O](s, value, func(v jsonv.Value, shape run.Shape) (jsonv.Value, *run.Stop) {
		return s.session.Validate(ctx, v, shape)
	})
}

var schemas sync.Map // by reflect.Type

func step[O any](s *Session, given any, do func(jsonv.Value, run.Shape) (jsonv.Value, *run.Stop)) (value O, _ error) {
	v, err := encode(given, s.limits)
	if err != nil {
		return value, err
	}
	derived, ok := schemas.Load(reflect.TypeFor[O]())
	if !ok {
		if derived, err = schema.Derive(reflect.TypeFor[O]()); err != nil {
			return value, err
		}
		schemas.Store(reflect.TypeFor[O](), derived)
	}
	output, stop := do(v, run.Shape{Schema: derived.(*schema.Schema), Decodes: decodes[O]})
	if stop == nil {
		return decode[O](output.Literal())
	}
	if err = (&intent.Error{Code: stop.Code, Message: stop.Message}); stop.Code == run.CodeValidation {
		err = &ValidationFailed{stop.Message}
	}
	s.stops[err] = stop
	return value, err
}
