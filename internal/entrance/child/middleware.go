package child

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/run"
)

// A middleware is a check in the parent's code.
type middleware struct {
	Name string `json:"name"`
	Hook string `json:"hook"`
}

var (
	hooks   = []string{run.RunStart, run.InputBefore, run.ModelBefore, run.ModelAfter, run.OutputBefore, run.RunEnd}
	actions = map[string]run.Action{"continue": run.Continue, "repair": run.Retry, "escalate": run.Escalate, "block": run.Block}
)

func (c *child) middleware(index int, m middleware) (run.Middleware, error) {
	type question struct {
		Index  int            `json:"index"`
		Task   string         `json:"task"`
		Input  jsontext.Value `json:"input,omitzero"`
		Output jsontext.Value `json:"output,omitzero"`
	}
	type verdict struct {
		Action string `json:"action"`
		Reason string `json:"reason"`
	}
	if m.Name == "" || !slices.Contains(hooks, m.Hook) {
		return run.Middleware{}, fmt.Errorf("middleware[%d] needs a name, and as its hook one of %s", index, strings.Join(hooks, ", "))
	}
	check := func(ctx context.Context, task string, input, output jsonv.Value) (run.CheckResult, error) {
		v, err := ask[verdict](ctx, &c.channel, "middleware", question{index, task, input.Literal(), output.Literal()})
		action, known := actions[v.Action]
		if err == nil && !known {
			err = errors.New("it gave no verdict")
		}
		return run.CheckResult{Action: action, Reason: v.Reason}, err
	}
	return run.Middleware{Name: m.Name, Hook: m.Hook, Check: check}, nil
}
