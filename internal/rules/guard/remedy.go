package guard

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/shell"
)

// An Obstacle is something that a policy would have to change for a call to pass.
type Obstacle struct {
	// Rule is a hold or block rule that matches the call. If it is nil, no allow rule covers the call.
	Rule *Rule
	// Commands and Files are the parts of the call that are concerned. With neither, it is the call as a whole.
	// A file's path is as the call writes it, relative to its cwd.
	Commands []*does.Step
	Files    []shell.File
	// Doubt, if not empty, is why no rule about commands or paths could cover the call.
	Doubt string
}

// Obstacles lists the rules that restrict the call, and then what no allow rule covers unless the default is to allow.
// It leaves aside risk, provenance and budgets.
func (k *Case) Obstacles() (all []Obstacle) {
	var doubt string
	if k.work != nil {
		doubt = k.work.doubt()
	}
	var partial []*Rule
	allowed := k.policy.Default == intent.Allow || k.tool.Bindings != nil
	for _, r := range k.Rules() {
		switch r.Action {
		case intent.Allow:
			if k.match(r).Truth == cond.True {
				partial, allowed = append(partial, r), allowed || !r.OnWork()
			}
		case intent.Hold, intent.Block:
			if result, found := k.restricts(r); result.Truth != cond.False {
				all = append(all, found.obstacle(r, doubt))
			}
		}
	}
	if used, _ := k.work.grant(partial); !allowed && used == nil {
		all = append(all, k.work.lacking(partial, doubt))
	}
	return all
}

func (s *search) obstacle(r *Rule, doubt string) Obstacle {
	o := Obstacle{Rule: r, Doubt: doubt}
	if s == nil {
		return o
	}
	for _, p := range s.parts {
		if p.step != nil && !slices.Contains(o.Commands, p.step) {
			o.Commands = append(o.Commands, p.step)
		}
		for _, t := range p.touches {
			o.Files = append(o.Files, t.File)
		}
	}
	return o
}

func (w *work) lacking(rules []*Rule, doubt string) Obstacle {
	o := Obstacle{Doubt: doubt}
	if w == nil {
		return o
	}
	for _, l := range w.lines {
		for _, step := range l.Steps {
			if _, ok := w.coversStep(l, step, anyOf(rules)); !ok {
				o.Commands = append(o.Commands, step)
			}
		}
		for i, f := range l.Redirects {
			if !slices.ContainsFunc(rules, func(r *Rule) bool { return w.grantsRedirect(r, f, l.redirectDeed(i)) }) {
				o.Files = append(o.Files, f)
			}
		}
	}
	if !slices.ContainsFunc(rules, w.grantsDeclared) {
		o.Files = append(o.Files, w.declared()...)
	}
	return o
}
