// Package task asks a model for a typed answer. It parses the answer, checks it against a schema,
// business rules and guardrails, and sends it back with the problem a bounded number of times.
// The caller sees a valid answer or a clear failure. See docs/tasks.md.
package task

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// Config says how to open a Runner. Spec is required.
type Config struct {
	// Spec is the path of harness.yaml.
	Spec string
	// Env names an overlay. Empty means BRIDLE_ENV, else HARNESSWEAVER_ENV, else none.
	Env string
	// Types gives the Go type, whose schema is derived, of each name that a task's input or output has.
	Types map[string]reflect.Type
	// Middleware is asked in this order at each hook.
	Middleware []Middleware
	// These say where the log is, as in bridle.Config. A Harness may share the store.
	Data, Database, KeyFile string
	// Limits bound the spec, inputs and answers.
	Limits intent.Limits
}

// A Runner runs the tasks of one spec, and records how each run ends. It is safe for concurrent use.
type Runner struct {
	runner *run.Runner
	store  store
}

// A store is the part of an open store that a Runner uses.
type store interface {
	run.Store
	Run(ctx context.Context, id string) (intent.Run, error)
	Close() error
}

// Open loads a spec, and fails on any fault in it.
func Open(ctx context.Context, c Config) (_ *Runner, err error) {
	types := map[string]*schema.Schema{}
	for name, t := range c.Types {
		if types[name], err = schema.Derive(t); err != nil {
			return nil, fmt.Errorf("type %s: %w", name, err)
		}
	}
	r := &Runner{runner: new(run.Runner)}
	if r.runner.Spec, err = spec.Load(spec.Config{Path: c.Spec, Env: c.Env, Types: types, Limits: c.Limits}); err != nil {
		return nil, err
	}
	if _, err := r.runner.Spec.Provider.Start(); err != nil {
		return nil, err
	}
	for _, m := range c.Middleware {
		adapted, err := m.adapt()
		if err != nil {
			return nil, err
		}
		r.runner.Middleware = append(r.runner.Middleware, adapted)
	}
	if r.store, err = core.Open(ctx, core.Config{Data: c.Data, Database: c.Database, KeyFile: c.KeyFile, Limits: c.Limits}); err != nil {
		return nil, err
	}
	return r, nil
}

// Close closes the store.
func (r *Runner) Close() error { return r.store.Close() }

// A Result is a run, with its output decoded if it completed.
type Result[O any] struct {
	intent.Run
	Value O
}

// Run runs a task of the spec. Unless the run completes it returns an error: an *intent.Error with
// the run's code, or with bad_input if the input does not fit its schema. The Result of a run that
// ended has its id and trace even so.
func Run[O any](ctx context.Context, r *Runner, name string, input any) (Result[O], error) {
	v, err := encode(input, r.runner.Spec.Limits)
	if err != nil {
		return Result[O]{}, err
	}
	if t := r.runner.Spec.Tasks[name]; t != nil && t.Output == nil && !holdsText(reflect.TypeFor[O]()) {
		return Result[O]{}, refusal.New(intent.CodeBadInput,
			"task %s answers in text, and not as a %v; name a type as its output, and give that in Config.Types", name, reflect.TypeFor[O]())
	}
	return finish[O](r.runner.Run(ctx, r.store, name, v, misfit[O]))
}

// Get returns a run that was escalated, as a person has answered it. Until then its status
// stays escalated, with an error as from Run.
func Get[O any](ctx context.Context, r *Runner, runID string) (Result[O], error) {
	return finish[O](r.store.Run(ctx, runID))
}

// Schema returns the JSON Schema that is derived from T. Saved as schemas/NAME.json beside the
// spec, it lets the command line and the server load a spec that names the type.
func Schema[T any]() (json.RawMessage, error) {
	derived, err := schema.Derive(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	} else if derived == nil {
		return nil, errors.New("text needs no schema; write str in the spec")
	}
	return derived.Source.Literal(), nil
}

// RenderTrace lays a trace out, an entry to a line, for people and for tests.
func RenderTrace(trace []intent.TraceEntry) string { return run.Render(trace) }

func finish[O any](ended intent.Run, err error) (Result[O], error) {
	result := Result[O]{Run: ended}
	switch {
	case err != nil:
	case ended.Error != nil:
		err = ended.Error
	case ended.Output == nil:
		err = refusal.New(intent.CodeNotFound, "the run completed by itself, so its output was returned then and not kept")
	default:
		result.Value, err = decode[O](jsonv.Own(ended.Output))
	}
	return result, err
}

func encode(value any, limits intent.Limits) (jsonv.Value, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	if enc.Encode(value) == nil && text.Len() <= limits.Bytes {
		if v, err := call.ParseJSON(text.Bytes(), limits.Depth); err == nil {
			return v, nil
		}
	}
	return jsonv.Value{}, refusal.New(intent.CodeBadInput, "a %T cannot be written as strict JSON of up to %d bytes", value, limits.Bytes)
}

// tryDecode words its own problem, since the decoder's errors may quote v.
func tryDecode[O any](v jsonv.Value) (value O, problem string) {
	// A schema takes 1.0 for an integer and Go does not, so whole numbers are written plainly.
	dec := json.NewDecoder(bytes.NewReader(v.Canonical()))
	dec.UseNumber()
	err := dec.Decode(&value)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
		return *new(O), fmt.Sprintf("%s: must fit the type %s", bad.Field, bad.Type.Kind())
	} else if err != nil {
		return *new(O), "(root): a value is out of range for its field, or of the wrong form"
	}
	return value, ""
}

func decode[O any](v jsonv.Value) (O, error) {
	value, problem := tryDecode[O](v)
	if problem != "" {
		return value, fmt.Errorf("the output does not fit a %v: %s", reflect.TypeFor[O](), problem)
	}
	return value, nil
}

func misfit[O any](v jsonv.Value) string {
	_, problem := tryDecode[O](v)
	return problem
}

// holdsText reports whether a JSON string could be decoded into a t.
func holdsText(t reflect.Type) bool {
	_, never := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(`""`), reflect.New(t).Interface()))
	return !never
}
