package replay

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
)

// alone compares two action policies with no guard policy before them.
func (r *replayer) alone(e *history.Entry) Finding {
	t := e.Request
	if t == nil {
		t = &call.Trial{Target: e.Target, Parameters: e.Args, Signals: e.Signals}
	}
	var rulings [2]intent.Ruling
	for i, s := range r.sides {
		p := s.Policy.Action
		if requestHides(p, e.Secrets) {
			return errSecret
		}
		if e.Logged() && slices.ContainsFunc(p.Unbound, func(name string) bool { return t.Signals.Get(name).Kind == jsonv.Missing }) {
			return Finding{Cause: causeSignals, Why: "it lacks a signal, which its guard policy may take from an argument; name that policy's folder with --policies"}
		}
		rulings[i] = rule(p, t)
	}
	return Finding{From: rulings[0], To: rulings[1]}
}

func rule(p *action.Policy, t *call.Trial) (ruling intent.Ruling) {
	request := action.Input{Target: t.Target, Parameters: t.Parameters, Signals: t.Signals}
	have, _ := p.Assume(t.AssumeApproved) // A signal may be the other version's.
	result := p.Evaluate(request, have)
	if ruling.Code = result.Code; result.Rule != "" {
		ruling.Rules = []string{result.Rule}
	}
	if ruling.Action = intent.Allow; !result.Approved {
		lacking, _ := p.Lacking(request, have)
		if ruling.Action, ruling.Requires = intent.Hold, byRole(p.Needs(lacking)); lacking == 0 {
			ruling.Action = intent.Block
		}
	}
	return ruling
}
