package guard

import (
	"slices"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
)

// match evaluates a rule whose tool, if it names any, is known to match. It leaves
// runs and touches aside.
func (k *Case) match(r *Rule) cond.Result {
	if r.Origins != nil && !slices.Contains(r.Origins, k.origin) || !r.Escalates(k.name, &k.tool) {
		return cond.Known(false)
	}
	result := cond.Known(true)
	if r.Carrying != nil {
		result = k.mayCarry(r.Carrying)
	}
	if r.SendsTo != nil && result.Truth != cond.False {
		result = result.And(k.sendsTo(r.SendsTo, r.Action == intent.Allow))
	}
	if r.Context != nil && result.Truth != cond.False {
		context := r.Context.Eval(&cond.Env{Args: k.call.Context})
		context.Doubt.Context = context.Truth == cond.Unknown
		result = result.And(context)
	}
	if r.When != nil && result.Truth != cond.False {
		result = result.And(k.when(r))
	}
	if r.After != nil && result.Truth != cond.False {
		result = result.And(k.after(r.After, r.Action == intent.Allow))
	}
	return result
}

// Escalates reports whether the rule's escalatesTo, if it has one, fits a tool.
func (r *Rule) Escalates(name string, t *Tool) bool {
	return r.EscalatesTo == nil || overlap(r.EscalatesTo, t.Classes) || slices.Contains(r.EscalatesTo, family(name))
}

// Fits reports whether a destination fits one of a rule's patterns. One that might does, unless the rule allows.
func (p *Policy) Fits(patterns []dest.Pattern, d dest.Dest, allows bool) bool {
	return slices.ContainsFunc(patterns, func(pattern dest.Pattern) bool {
		if pattern == External {
			return !p.isInternal(d)
		}
		return pattern.Match(d) || !allows && pattern.Might(d)
	})
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

// sendsTo asks whether every destination, or else any, fits one of the patterns.
func (k *Case) sendsTo(patterns []dest.Pattern, every bool) cond.Result {
	for _, d := range k.destinations {
		if fits := k.policy.Fits(patterns, d.Dest, every); fits != every {
			return cond.Known(fits)
		}
	}
	if k.unclear.Cause != 0 {
		return k.unclear.Result()
	}
	return cond.Known(every && len(k.destinations) > 0)
}

func (p *Policy) isInternal(d dest.Dest) bool {
	return slices.ContainsFunc(p.Internal, func(pattern dest.Pattern) bool { return pattern.Match(d) })
}

// MaxScore caps the sum of a call's risk factors.
const MaxScore = 100

// DefaultHoldAbove is the score at which a call is held, unless the policy names another.
const DefaultHoldAbove = 70

// The points of the risk factors.
const (
	PointsIrreversible = 25
	PointsUntrusted    = 30
	PointsExternal     = 15
	PointsPrivileged   = 20
)

// Hazards are the factors for what a call carries, each named after a category.
var Hazards = [...]intent.Factor{
	{Name: detect.Secret, Points: 40}, {Name: detect.PII, Points: 20}, {Name: detect.Injection, Points: 45}, {Name: detect.Code, Points: 15},
}

var privilegedClasses = []string{"shell", "iam", "deploy", "payments"}

// Privileged reports whether one of the tool's classes is.
func (t *Tool) Privileged() bool { return overlap(t.Classes, privilegedClasses) }

func (k *Case) risk() intent.Risk {
	risk := intent.Risk{Factors: []intent.Factor{}}
	add := func(name string, points int, present bool) {
		if present {
			risk.Factors = append(risk.Factors, intent.Factor{Name: name, Points: points})
			risk.Score = min(risk.Score+points, MaxScore)
		}
	}
	add("irreversible", PointsIrreversible, k.tool.Irreversible)
	add("untrusted", PointsUntrusted, k.origin == intent.UntrustedContent)
	add("external", PointsExternal, k.sendsTo([]dest.Pattern{External}, false).Truth != cond.False)
	add("privileged", PointsPrivileged, k.tool.Privileged())
	for _, h := range &Hazards {
		add(h.Name, h.Points, k.mayCarry([]string{h.Name}).Truth != cond.False)
	}
	return risk
}
