package child

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// A step is what the parent's code does next in a session.
type step struct {
	// Do is generate, validate or end. Anything else says that the code failed.
	Do string `json:"do"`
	// Prompt and Input are for generate, in place of the task's and the session's.
	Prompt *string        `json:"prompt"`
	Input  jsontext.Value `json:"input"`
	Value  jsontext.Value `json:"value"`
	// Typed says that the step has a type of its own, in place of the task's.
	Typed bool `json:"typed"`
}

// A stepped tells the parent how a step went, and asks for the next.
type stepped struct {
	Output jsontext.Value `json:"output,omitzero"`
	Error  *intent.Error  `json:"error,omitzero"`
}

// session is one run whose steps are the parent's, as task.Do's are a Go program's. It ends as its latest step did.
func (c *child) session(ctx context.Context, in wire.RunRequest) (intent.Run, error) {
	s := c.server.Load()
	if s == nil || s.Runner == nil {
		return intent.Run{}, refusal.New(intent.CodeBadInput, "a session needs a harness that has a spec")
	}
	if in.Task == "" || call.CheckTool("task:"+in.Task) != nil {
		return intent.Run{}, refusal.New(intent.CodeBadInput, "a session's name is ASCII letters, digits or any of _.:/-")
	}
	loaded := s.Runner.Spec
	t := loaded.Tasks[in.Task]
	if t == nil {
		t = &spec.Task{Name: in.Task, Model: loaded.Default, Budget: loaded.Budget}
	}
	input, err := c.value(in.Input)
	if err != nil {
		return intent.Run{}, refusal.BadInput(err)
	}
	return s.Runner.Do(ctx, run.For(in.User, s.Core), t, input, func(session *run.Session) (jsonv.Value, *run.Stop) {
		var told stepped
		output, stop := jsonv.Own([]byte("null")), (*run.Stop)(nil)
		for {
			next, err := ask[step](ctx, &c.channel, "step", told)
			switch {
			case err != nil:
				return output, failed(intent.CodeCancelled, "the caller gave up")
			case next.Do == "end":
				return output, stop
			case next.Do != "generate" && next.Do != "validate":
				return output, failed(intent.CodeSessionError, "the session's code failed")
			}
			output, stop = c.take(ctx, session, t, input, next)
			told = stepped{Output: output.Literal()}
			if stop != nil {
				told = stepped{Error: &intent.Error{Code: stop.Code, Message: stop.Message}}
			}
		}
	})
}

func (c *child) take(ctx context.Context, session *run.Session, t *spec.Task, input jsonv.Value, next step) (jsonv.Value, *run.Stop) {
	badInput := func(err error) (jsonv.Value, *run.Stop) {
		return jsonv.Value{}, failed(intent.CodeBadInput, err.Error())
	}
	shape, err := c.stepShape(ctx, t, next.Typed)
	if err != nil {
		return badInput(err)
	}
	if next.Do == "validate" {
		value, err := c.value(next.Value)
		if err != nil {
			return badInput(err)
		} else if value.Kind == jsonv.String {
			return session.ValidateText(ctx, value.Text, shape)
		}
		return session.Validate(ctx, value, shape)
	}
	if next.Input != nil {
		if input, err = c.value(next.Input); err != nil {
			return badInput(err)
		}
	}
	prompt := t.Prompt
	if next.Prompt != nil {
		prompt = spec.Prompt{{Text: *next.Prompt}}
	} else if prompt != nil { // It reads the fields of the task's input.
		if err := run.CheckInput(t, input); err != nil {
			return badInput(err)
		}
	}
	return session.Generate(ctx, prompt, input, shape)
}

// stepShape is that of the step's own type if it has one, and else the task's.
func (c *child) stepShape(ctx context.Context, t *spec.Task, typed bool) (run.Shape, error) {
	if !typed {
		return c.shape(ctx, t)
	}
	shape, err := c.shape(ctx, &spec.Task{})
	shape.Interim = t.Output != nil && (shape.Schema == nil || string(shape.Schema.Source.Canonical()) != string(t.Output.Source.Canonical()))
	return shape, err
}

// value reads what the parent gave, within the limits of a call. It is the zero Value if that is nothing.
func (c *child) value(text []byte) (jsonv.Value, error) {
	if len(text) == 0 {
		return jsonv.Value{}, nil
	} else if err := c.withinLimit(len(text)); err != nil {
		return jsonv.Value{}, err
	}
	return call.ParseJSON(text, c.Defaults.Limits.Depth)
}

func failed(code, message string) *run.Stop {
	return &run.Stop{Status: intent.RunFailed, Code: code, Message: message}
}
