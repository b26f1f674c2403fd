package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
)

type evalCmd struct {
	File     string `arg:"" complete:"files" help:"An action policy."`
	Requests string `arg:"" optional:"" complete:"files" help:"One request to a line, with target, parameters, signals and assumeApproved. Default: standard input."`
}

type evalResult struct {
	Action string `json:"action"`
	Rule   string `json:"rule,omitzero"`
	Reason string `json:"reason"`
	Code   string `json:"code,omitzero"`
	Error  string `json:"error,omitzero"`
}

func (c *evalCmd) Run(a *app) error {
	it, err := a.readItem(c.File)
	if err != nil {
		return err
	}
	if it.Action == nil {
		return errors.New(nameOf(c.File) + " has no policyId, so it is no action policy; try a guard policy with `bridle guard --dry-run`")
	}
	in, err := open(c.Requests)
	if err != nil {
		return err
	}
	defer in.Close()
	var status exit
	for line, err := range textio.Lines(in, a.limits().Bytes) {
		if err != nil {
			return err
		}
		out := evalResult{Action: "reject"}
		if result, err := evaluate(it.Action, line, a.limits()); err != nil {
			out.Code, out.Error, status = intent.CodeBadInput, fmt.Sprintf("line %d: %v", line.Number, err), exitUnusable
			out.Reason = out.Error
		} else if out.Rule, out.Reason, out.Code = result.Rule, result.Reason, result.Code; result.Approved {
			out.Action = "approve"
		}
		if a.JSON {
			printJSON(a.printer, out)
		} else {
			a.line("%5d  %-7s  %s: %s", line.Number, out.Action, cmp.Or(out.Rule, out.Code), out.Reason)
		}
		if err := a.flush(); err != nil {
			return err
		}
	}
	return status.orNil()
}

func evaluate(p *action.Policy, line textio.Line, limits intent.Limits) (action.Result, error) {
	v, err := call.ParseLine(line, limits)
	if err != nil {
		return action.Result{}, err
	}
	t, err := call.DecodeTrial(v)
	if err != nil {
		return action.Result{}, err
	}
	assumed, err := p.Assume(t.AssumeApproved)
	if err != nil {
		return action.Result{}, err
	}
	return p.Evaluate(action.Input{Target: t.Target, Parameters: t.Parameters, Signals: t.Signals}, assumed), nil
}
