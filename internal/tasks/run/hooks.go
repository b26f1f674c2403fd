package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/tasks/schema"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// The hooks, in the order in which a run reaches them.
const (
	RunStart     = "run.start"
	InputBefore  = "input.before"
	ModelBefore  = "model.before"
	ModelAfter   = "model.after"
	OutputBefore = "output.before"
	RunEnd       = "run.end"
)

// An Action is what a check asks for. Of those at one hook, the most severe applies.
type Action uint8

// The actions.
const (
	Continue Action = iota
	Retry
	Escalate
	Block
)

func (a Action) String() string { return [...]string{"continue", "retry", "escalate", "block"}[a] }

// A CheckResult is a check's action and its reason. code becomes the run's error code if this ends the run.
type CheckResult struct {
	Action Action
	Reason string
	code   string
}

// A Middleware is a check in Go. It is given the input, and at output.before the answer.
type Middleware struct {
	Name, Hook string
	Check      func(ctx context.Context, task string, input, output jsonv.Value) (CheckResult, error)
}

func (s *Session) trace(e intent.TraceEntry) {
	e.Sequence = len(s.run.Trace)
	s.run.Trace = append(s.run.Trace, e)
}

// fire runs a hook's guardrails, rules and middleware, all of them, and returns the most severe
// result with every reason for it. A guardrail may mask the value that the hook is about.
func (s *Session) fire(ctx context.Context, hook string) (all CheckResult) {
	var reasons []string
	note := func(source string, v CheckResult) {
		s.trace(intent.TraceEntry{Kind: "outcome", Hook: hook, Source: source, Band: "app", Outcome: v.Action.String(), Reason: v.Reason})
		if v.Action > all.Action {
			all, reasons = v, nil
		}
		if v.Action == all.Action && v.Action != Continue {
			reasons = append(reasons, v.Reason)
		}
	}
	switch hook {
	case InputBefore:
		for _, g := range s.spec.InputGuards {
			note("guardrails.input["+g.ID+"]", guardrail(g, &s.input, s.task.Input))
		}
	case OutputBefore:
		for _, g := range s.spec.OutputGuards {
			note("guardrails.output["+g.ID+"]", guardrail(g, &s.output, s.task.Output))
		}
		s.rules(note)
	}
	for _, m := range s.middleware {
		if m.Hook == hook {
			note("middleware["+m.Name+"]", s.consult(ctx, m))
		}
	}
	all.Reason = strings.Join(reasons, "; ")
	s.trace(intent.TraceEntry{Kind: "hook", Hook: hook, Source: "harness", Outcome: all.Action.String(), Reason: all.Reason})
	return all
}

func (s *Session) rules(note func(string, CheckResult)) {
	if len(s.spec.Rules) == 0 {
		return
	}
	task := jsonv.NewObject([]string{"name", "version"}, []jsonv.Value{jsonv.NewString(s.task.Name), jsonv.NewString(s.task.Version)})
	variables := map[string]jsonv.Value{"output": s.output, "task": task}
	if s.input.Kind != jsonv.Missing {
		variables["input"] = s.input
	}
	values := expr.NewValues(variables)
	parsed := values
	if s.parsed != nil {
		variables = maps.Clone(variables)
		variables["output"] = s.parsed(s.output)
		parsed = expr.NewValues(variables)
	}
	for _, rule := range s.spec.Rules {
		var v CheckResult
		broken, err := rule.When.Eval(values)
		if s.parsed != nil && broken.Text != "true" { // The caller gets both forms, and a default may mend a missing field.
			broken, err = rule.When.Eval(parsed)
		}
		switch {
		case expr.TooCostly(err):
			v = CheckResult{Retry, rule.Message + " (the rule couldn't be checked), as it passed the cost limit", intent.CodeValidationFailed}
		case err != nil || broken.Kind != jsonv.Bool:
			v = CheckResult{Retry, rule.Message + " (the rule couldn't be checked)", intent.CodeValidationFailed}
		case broken.Text == "true":
			v = CheckResult{Retry, rule.Message, intent.CodeValidationFailed}
		}
		note("validation.rules["+rule.ID+"]", v)
	}
}

// consult blocks the run if the middleware fails, or asks for a repair where there is no answer to repair.
func (s *Session) consult(ctx context.Context, m Middleware) (v CheckResult) {
	v = CheckResult{Block, "middleware " + m.Name + " failed", intent.CodeMiddleware}
	defer func() { _ = recover() }() // Neither a panic nor an error is shown, since either may quote a value.
	var output jsonv.Value
	if m.Hook == OutputBefore || m.Hook == RunEnd {
		output = s.output
	}
	got, err := m.Check(ctx, s.task.Name, s.input, output)
	reason := textio.OneLine(call.Label(strings.ToValidUTF8(got.Reason, "\ufffd")))
	switch {
	case err != nil:
		return v
	case got.Action == Continue:
		return CheckResult{}
	case got.Action == Retry && m.Hook != OutputBefore:
		return CheckResult{Block, "middleware " + m.Name + " asked for a repair, which is for " + OutputBefore, intent.CodeMiddleware}
	}
	return CheckResult{got.Action, cmp.Or(reason, "middleware "+m.Name+" gave no reason"), intent.CodeMiddleware}
}

// Render lays a trace out for people and for tests, an entry to a line.
func Render(trace []intent.TraceEntry) string {
	var out strings.Builder
	for _, e := range trace {
		fmt.Fprintf(&out, "%4d %-7s %-17s %s", e.Sequence, e.Kind, e.Hook, e.Source)
		for _, part := range [][2]string{{" [%s]", e.Band}, {" -> %s", e.Outcome}, {": %s", e.Reason}} {
			if part[1] != "" {
				fmt.Fprintf(&out, part[0], part[1])
			}
		}
		out.WriteByte('\n')
	}
	return out.String()
}

var guardrailActions = map[string]Action{"repair": Retry, "escalate": Escalate, "block": Block}

// maxPlaces bounds the findings that a reason names.
const maxPlaces = 10

// guardrail masks the value if that is g's action. The schema is for naming fields alone.
func guardrail(g spec.Guardrail, value *jsonv.Value, fields *schema.Schema) CheckResult {
	c := &call.Call{Args: *value}
	var hits []call.Hit
	var places []string
	for _, hit := range c.Scan() {
		hit.Findings = slices.DeleteFunc(hit.Findings, func(f detect.Finding) bool { return f.Category != g.Category })
		if len(hit.Findings) == 0 {
			continue
		}
		hits = append(hits, hit)
		if len(places) == maxPlaces {
			continue
		}
		path := fields.Path(hit.Path())
		for _, f := range hit.Findings {
			if place := strings.TrimSuffix(f.Kind+" in "+path, " in (root)"); len(places) < maxPlaces && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	if hits == nil {
		return CheckResult{}
	}
	verb := "found"
	if g.Action == "redact" {
		verb = "masked"
		*value = c.Replace(hits, func(hit call.Hit) string { return detect.Redact(hit.Text, hit.Findings) }).Args
	}
	return CheckResult{guardrailActions[g.Action], fmt.Sprintf("%s %s %s", g.Use, verb, strings.Join(places, ", ")), intent.CodeGuardrail}
}
