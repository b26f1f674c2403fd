package guard

import (
	"slices"

	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/does"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A search looks through a call's work for what one rule restricts.
type search struct {
	*work
	rule  *Rule
	zones []paths.Zone
	// exceptions are those of the rule's own that turn on commands or paths, and apply in all else.
	exceptions []*Rule
	// touching remembers which files of a step are in the zones.
	touching map[*shell.Command][]touch
	// all lists every such file of the call.
	all []touch

	cond.Result
	// sure says that the result does not hang on what a line may touch when it runs.
	sure bool
	// parts are what the rule matches, or may.
	parts []part
}

// A part is a command or a path. act is what the rule's does found in it.
type part struct {
	step    *does.Step
	act     does.Act
	touches []touch
	truth   cond.Truth
}

// A touch is a file that may be in a rule's zones.
type touch struct {
	shell.File
	truth cond.Truth
}

// find evaluates the runs, does and touches of a rule that restricts.
func (w *work) find(r *Rule, exceptions []*Rule) *search {
	s := &search{work: w, rule: r, exceptions: exceptions, sure: r.Touches == nil}
	if w == nil {
		return s
	}
	for _, p := range r.Touches {
		s.zones = append(s.zones, w.frame.Zone(p))
	}
	s.Result = doubted(w.unread)
	s.sure = s.sure || w.unread.Cause != 0
	for _, l := range w.lines {
		s.Result = s.Or(doubted(cond.Doubt{Cause: l.Doubt, Argument: l.argument}))
		s.sure = s.sure || l.Doubt != 0 && l.Doubt != cond.Hidden
	}
	if r.onCommands() {
		s.findCommands()
	} else {
		s.findPaths()
	}
	return s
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

func (s *search) add(p part, result cond.Result) {
	if result.Truth == cond.False {
		return
	}
	p.truth = result.Truth
	s.parts, s.Result = append(s.parts, p), s.Or(result)
	s.sure = s.sure || strongest(p.touches) == cond.True
}

// findPaths is for a rule with touches alone.
func (s *search) findPaths() {
	s.Result = s.Or(doubted(s.unnamed))
	s.sure = s.sure || s.unnamed.Cause != 0
	add := func(l *line, step *does.Step, touches []touch, argument string) {
		touches = s.unexcepted(l, step, touches)
		s.add(part{step: step, touches: touches}, because(strongest(touches), cond.Unresolved, argument))
	}
	for _, f := range s.files {
		before := len(s.parts)
		add(nil, nil, s.named(f), f.argument)
		s.sure = s.sure || len(s.parts) > before
		add(nil, nil, s.touches(f.picked()), f.argument)
	}
	for _, l := range s.lines {
		add(l, nil, s.touches(l.Redirects), l.argument)
		for _, step := range l.Steps {
			add(l, step, s.touches(step.Opens), l.argument)
		}
	}
}

// findCommands is for a rule with runs or does. Its touches must be met by a command that these match.
func (s *search) findCommands() {
	r := s.rule
	for _, l := range s.lines {
		for _, step := range l.Steps {
			runs := cond.Known(r.Runs == nil)
			for _, p := range r.Runs {
				runs = runs.Or(because(p.Finds(step.Command), cond.Hidden, l.argument))
			}
			if runs.Truth == cond.False {
				continue
			}
			if r.Does == nil {
				s.addCommand(l, step, does.Act{}, runs)
			}
			for _, act := range step.Acts {
				if slices.Contains(r.Does, act.Deed) {
					s.addCommand(l, step, act, runs)
				}
			}
		}
		if l.Doubt != 0 && r.Touches != nil { // A command that it hides may be fed by any other.
			s.survey()
			s.sure = s.sure || strongest(s.all) == cond.True || s.unnamed.Cause != 0
		}
		for _, act := range l.Opened {
			if r.Runs == nil && slices.Contains(r.Does, act.Deed) {
				s.addCommand(l, nil, act, cond.Known(true))
			}
		}
	}
	// The paths that a call declares beside its line are those of a patch.
	for _, f := range s.files {
		if s.lines != nil && r.Runs == nil && r.Touches != nil && slices.Contains(r.Does, does.Writes) {
			touches := s.unexcepted(nil, nil, s.named(f))
			s.add(part{act: does.Act{Deed: does.Writes}, touches: touches}, because(strongest(touches), cond.Unresolved, f.argument))
		}
	}
}

// addCommand takes a command that the rule's runs and does match. With no step, the act is a redirect.
func (s *search) addCommand(l *line, step *does.Step, act does.Act, runs cond.Result) {
	p := part{step: step, act: act}
	if s.rule.Touches == nil {
		if !slices.ContainsFunc(s.exceptions, func(e *Rule) bool { return s.exceptsCommand(e, l, step, act) }) {
			s.add(p, runs)
		}
		return
	}
	if step == nil || act.Deed.Changes() || act.Deed == does.Reads || act.Deed == does.Builds {
		p.touches = s.touches(act.Files)
	}
	doubt := cond.Known(false)
	if step != nil && !act.Deed.Changes() {
		p.touches, doubt = append(p.touches, s.reach(l, step)...), doubted(s.unnamed)
	}
	p.touches = s.unexcepted(l, step, p.touches)
	s.sure = s.sure || doubt.Truth != cond.False
	s.add(p, doubt.Or(because(strongest(p.touches), cond.Unresolved, l.argument)).And(runs))
}

// reach returns what a step touches, itself or by what feeds it.
func (s *search) reach(l *line, step *does.Step) []touch {
	if s.touching == nil {
		s.survey()
	}
	if l.Tangled {
		return s.all
	}
	var touches []touch
	for _, f := range s.files {
		touches = append(touches, s.named(f)...)
	}
	for _, c := range append(slices.Clip(step.Feeders), step.Command) {
		touches = append(touches, s.touching[c]...)
	}
	return touches
}

// survey fills in touching and all.
func (s *search) survey() {
	s.touching = map[*shell.Command][]touch{}
	var all []touch
	for _, f := range s.files {
		named := s.named(f)
		all = append(all, named...)
		s.sure = s.sure || named != nil
	}
	for _, l := range s.lines {
		all = append(all, s.touches(l.Redirects)...)
		for _, step := range l.Steps {
			opened := s.touches(step.Opens)
			all = append(all, opened...)
			if !l.Tangled {
				s.touching[step.Command] = slices.Concat(opened, s.touches(step.Redirects))
			}
		}
	}
	s.all = distinct(all)
}
