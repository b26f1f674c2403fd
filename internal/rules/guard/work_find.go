package guard

import (
	"slices"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// find evaluates the runs and touches of a rule that restricts. unresolved says that the
// result is unknown because of what a line may touch when it runs.
func (w *work) find(r *Rule) (result cond.Result, unresolved bool) {
	if w == nil {
		return cond.Known(false), false
	}
	result = cond.Known(true)
	if r.Runs != nil {
		result = w.runs(r.Runs)
	}
	if r.Touches == nil || result.Truth == cond.False {
		return result, false
	}
	zones := make([]paths.Zone, len(r.Touches))
	for i, p := range r.Touches {
		zones[i] = w.frame.Zone(p)
	}
	named, operands := w.names(zones), cond.Known(false)
	for _, l := range w.lines {
		operands = operands.Or(w.touches(l, zones))
	}
	return named.Or(operands).And(result), named.Truth == cond.False && operands.Truth == cond.Unknown
}

// because returns t, with a cause if it is unknown.
func because(t cond.Truth, cause cond.Cause, argument string) cond.Result {
	if t == cond.Unknown {
		return cond.Doubt{Cause: cause, Argument: argument}.Result()
	}
	return cond.Result{Truth: t}
}

// doubted is false, or unknown if there is a doubt.
func doubted(d cond.Doubt) cond.Result {
	if d.Cause == 0 {
		return cond.Known(false)
	}
	return d.Result()
}

func (w *work) runs(patterns []shell.Pattern) cond.Result {
	result := doubted(w.unread)
	for _, l := range w.lines {
		result = result.Or(doubted(cond.Doubt{Cause: l.Doubt, Argument: l.argument}))
		for _, c := range l.Commands {
			for _, p := range patterns {
				result = result.Or(because(p.Finds(c), cond.Hidden, l.argument))
			}
		}
	}
	return result
}

// names looks at the declared paths, and at whether the lines could be read at all.
func (w *work) names(zones []paths.Zone) cond.Result {
	result := doubted(w.unread).Or(doubted(w.unnamed))
	for _, f := range w.files {
		result = result.Or(because(inAny(zones, f.Place), cond.Unresolved, f.argument))
	}
	for _, l := range w.lines {
		if l.Doubt != cond.Hidden {
			result = result.Or(doubted(cond.Doubt{Cause: l.Doubt, Argument: l.argument}))
		}
	}
	return result
}

func (w *work) touches(l line, zones []paths.Zone) cond.Result {
	t, seen := cond.False, map[string]bool{}
	look := func(files []shell.File) {
		for _, f := range files {
			if !f.Unresolved && !f.Deep && seen[f.Path] {
				continue
			}
			place := w.place(f)
			t = max(t, inAny(zones, place))
			seen[f.Path] = seen[f.Path] || !f.Unresolved
			holdsZone := func(z paths.Zone) bool { return z.Under(place) }
			// Going through the project is everyday work. Going through a folder above it is not.
			if f.Deep && t == cond.False && slices.ContainsFunc(zones, holdsZone) && !w.frame.InProject(place) {
				t = cond.Unknown
			}
		}
	}
	look(l.Redirects)
	for _, c := range l.Commands {
		look(c.Operands)
	}
	return doubted(cond.Doubt{Cause: l.Doubt, Argument: l.argument}).Or(because(t, cond.Unresolved, l.argument))
}

func inAny(zones []paths.Zone, place paths.Place) (t cond.Truth) {
	if place.Lost {
		t = cond.Unknown
	}
	for _, z := range zones {
		t = max(t, z.Has(place))
	}
	return t
}
