// Package task asks a model for a typed answer. It parses the answer, checks it against a schema,
// business rules and guardrails, and sends it back with the problem a bounded number of times.
// The caller sees a valid answer or a clear failure. See docs/tasks.md.
package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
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
	run.Ledger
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
		return Result[O]{}, &intent.Error{Code: intent.CodeBadInput, Message: fmt.Sprintf(
			"task %s answers in text, and not as a %v; name a type as its output, and give that in Config.Types", name, reflect.TypeFor[O]())}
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
		err = &intent.Error{Code: intent.CodeNotFound, Message: "the run completed by itself, so its output was returned then and not kept"}
	default:
		var output jsonv.Value
		if output, err = jsonv.Parse(ended.Output, math.MaxUint16); err == nil {
			result.Value, err = decode[O](output)
		}
	}
	return result, err
}
