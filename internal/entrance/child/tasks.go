package child

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// A typeQuestion asks for the JSON Schema of one of the parent's types, such as a Zod schema or a Pydantic model.
// With a Name, the spec names it. Without, it is the type that the caller of this run wants, if any.
type typeQuestion struct {
	Task string `json:"task"`
	// Side is input or output.
	Side string `json:"side"`
	Name string `json:"name,omitzero"`
}

func (c *child) loadSpec(ctx context.Context, s settings) (*run.Runner, error) {
	find := func(task, side, name string) (*schema.Schema, bool, error) {
		return c.findType(ctx, typeQuestion{task, side, name})
	}
	loaded, err := spec.Load(spec.Config{Path: s.Spec, Env: s.Env, FindType: find, Limits: c.Defaults.Limits})
	if err != nil {
		return nil, err
	}
	runner := &run.Runner{Spec: loaded, Shape: c.shape}
	for index, m := range s.Middleware {
		asking, err := c.middleware(index, m)
		if err != nil {
			return nil, err
		}
		runner.Middleware = append(runner.Middleware, asking)
	}
	_, err = loaded.Provider.Start()
	return runner, err
}

func (c *child) findType(ctx context.Context, q typeQuestion) (_ *schema.Schema, found bool, _ error) {
	text, err := ask[jsontext.Value](ctx, &c.channel, "type", q)
	if err != nil || text.Kind() == 'n' {
		return nil, false, err
	}
	s, err := schema.OfType(text, c.Defaults.Limits)
	return s, true, err
}

// An answerQuestion puts an answer to the parent's type. With no Task, that is the caller's type alone.
type answerQuestion struct {
	Task   string         `json:"task"`
	Output jsontext.Value `json:"output"`
}

// shape has an answer fit the parent's type as well as the schema, so that a type's own checks lead to a repair.
func (c *child) shape(ctx context.Context, t *spec.Task) (shape run.Shape, err error) {
	shape.Schema = t.Output
	if t.Output == nil {
		if shape.Schema, _, err = c.findType(ctx, typeQuestion{Task: t.Name, Side: "output"}); err != nil {
			return shape, refusal.BadInput(fmt.Errorf("the output's type: %w", err))
		}
	}
	shape.Misfit = func(v jsonv.Value) string {
		faults, err := ask[[]fault](ctx, &c.channel, "fit", answerQuestion{t.Name, v.Literal()})
		if err != nil || faults == nil {
			return "(root): could not be checked against its type"
		}
		return worded(faults, shape.Schema)
	}
	shape.Parsed = func(v jsonv.Value) jsonv.Value {
		text, _ := ask[jsontext.Value](ctx, &c.channel, "parse", answerQuestion{t.Name, v.Literal()}) // It fails if the run is cancelled.
		parsed, err := c.value(text)
		if err != nil || parsed.Kind != v.Kind { // The type has made something else of it, which no rule is about.
			return v
		}
		return parsed
	}
	return shape, nil
}

// A fault is what a type says of a place in an answer. Each step of its Path is a key or an index.
type fault struct {
	Path    []jsontext.Value `json:"path"`
	Message string           `json:"message"`
}

const mostFaults = 20

// worded leaves out keys that are data, and secrets, since the trace is kept.
func worded(faults []fault, fields *schema.Schema) string {
	var problems []string
	for _, f := range faults[:min(len(faults), mostFaults)] {
		var steps []jsonv.Step
		for _, name := range f.Path {
			index, err := strconv.Atoi(string(name))
			if err != nil || index < 0 {
				index = -1
			}
			steps = append(steps, jsonv.Step{Key: jsonv.Own(name).Text, Index: index})
		}
		problems = append(problems, fields.Path(steps)+": "+textio.OneLine(call.Label(f.Message)))
	}
	return strings.Join(problems, "; ")
}
