package child

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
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
	_, err = loaded.Provider.Start()
	return &run.Runner{Spec: loaded, Shape: c.shape}, err
}

func (c *child) findType(ctx context.Context, q typeQuestion) (_ *schema.Schema, found bool, _ error) {
	text, err := ask[jsontext.Value](ctx, &c.channel, "type", q)
	if err != nil || text.Kind() == 'n' {
		return nil, false, err
	}
	s, err := schema.OfType(text, c.Defaults.Limits)
	return s, true, err
}

// shape has an answer fit the parent's type as well as the schema, so that a type's own checks lead to a repair.
func (c *child) shape(ctx context.Context, t *spec.Task) (shape run.Shape, err error) {
	type question struct {
		Task   string         `json:"task"`
		Output jsontext.Value `json:"output"`
	}
	shape.Schema = t.Output
	if t.Output == nil {
		if shape.Schema, _, err = c.findType(ctx, typeQuestion{Task: t.Name, Side: "output"}); err != nil {
			return shape, refusal.BadInput(fmt.Errorf("the output's type: %w", err))
		}
	}
	shape.Misfit = func(v jsonv.Value) string {
		problem, err := ask[string](ctx, &c.channel, "fit", question{t.Name, v.Literal()})
		if err != nil {
			return "(root): could not be checked against its type"
		}
		return problem
	}
	return shape, nil
}
