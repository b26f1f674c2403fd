package guard

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/dest"
)

// match evaluates a rule whose tool, if it names any, is known to match. It leaves
// runs and touches aside.
func (k *Case) match(r *Rule) cond.Result {
	if r.Origins != nil && !slices.Contains(r.Origins, k.origin) ||
		r.Carrying != nil && !overlap(r.Carrying, k.carries) ||
		!r.Escalates(k.name, &k.tool) {
		return cond.Known(false)
	}
	result := cond.Known(true)
	if r.SendsTo != nil {
		result = k.sendsTo(r.SendsTo, r.Action == intent.Allow)
	}
	if r.When != nil && result.Truth != cond.False {
		result = result.And(k.when(r.When))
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
