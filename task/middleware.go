package task

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/tasks/run"
)

// A Hook is a point in a run at which middleware is asked.
type Hook string

// The hooks, in the order in which a run reaches them.
const (
	RunStart     Hook = run.RunStart
	InputBefore  Hook = run.InputBefore
	ModelBefore  Hook = run.ModelBefore
	ModelAfter   Hook = run.ModelAfter
	OutputBefore Hook = run.OutputBefore
	RunEnd       Hook = run.RunEnd
)

// Middleware is a check in Go, which runs after a hook's guardrails and rules. If it fails or
// panics, the run is blocked.
type Middleware struct {
	// Name stands for it in the trace.
	Name  string
	Hook  Hook
	Check func(context.Context, Step) (Verdict, error)
}

// A Step is what middleware is shown. From InputBefore on, Input is as guardrails have left it; in
// a session it is the latest Generate's. Output is there at OutputBefore, and at the RunEnd of a
// run that completes.
type Step struct {
	Task          string
	Input, Output json.RawMessage
}

// A Verdict is middleware's answer. The zero Verdict lets the run continue. A reason goes into the
// trace, so keep values out of it.
type Verdict struct{ result run.CheckResult }

// Repair sends the answer back to the model with a reason. It is for OutputBefore, and elsewhere blocks.
func Repair(reason string) Verdict {
	return Verdict{run.CheckResult{Action: run.Retry, Reason: reason}}
}

// Escalate hands the run to a person.
func Escalate(reason string) Verdict {
	return Verdict{run.CheckResult{Action: run.Escalate, Reason: reason}}
}

// Block ends the run.
func Block(reason string) Verdict { return Verdict{run.CheckResult{Action: run.Block, Reason: reason}} }

func (m Middleware) adapt() (run.Middleware, error) {
	if m.Check == nil || !slices.Contains([]Hook{RunStart, InputBefore, ModelBefore, ModelAfter, OutputBefore, RunEnd}, m.Hook) {
		return run.Middleware{}, fmt.Errorf("middleware %q needs a Check, and one of this package's hooks", m.Name)
	}
	check := func(ctx context.Context, task string, input, output jsonv.Value) (run.CheckResult, error) {
		v, err := m.Check(ctx, Step{task, input.Literal(), output.Literal()})
		return v.result, err
	}
	return run.Middleware{Name: m.Name, Hook: string(m.Hook), Check: check}, nil
}
