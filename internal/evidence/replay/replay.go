// Package replay judges past calls again under two versions of a policy, and groups those on
// which the versions differ. It holds one call at a time, and changes nothing.
package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A Version is a policy, with an engine in which it is in effect.
type Version struct {
	// Policy is nil for having none.
	Policy *policyset.Item
	// Stage is nil for an action policy that is tried alone.
	Stage Stage
}

// A Stage is an engine that keeps no record.
type Stage interface {
	Hear(*call.Call, []call.Hit) Hearing
	Observe(*call.Event) error
}

// A Hearing is a call that has been through the pure part of a decision.
type Hearing struct {
	Agent string
	Guard *guard.Policy
	// Bindings are the action policies that it must pass.
	Bindings []Binding
	// Sensitive says that its session bears on it, through Targets.
	Sensitive bool
	Targets   []provenance.Target
	// Distrusted asks whether the events that the stage has observed give cause for distrust.
	Distrusted func() (bool, error)
	// Settle ends the decision, given the session's part and the budgets'.
	Settle func(distrusted bool, fits func([]guard.Charge) bool) guard.Ruling
}

// A Binding names an action policy. Item is nil if it is not in effect.
type Binding struct {
	Name string
	Item *policyset.Item
}

// Config says what to replay.
type Config struct {
	Old, New Version
	// WithArgs puts the arguments of calls in the examples.
	WithArgs bool
	// Each, if not nil, is told of every call that flips or cannot be judged.
	Each func(Finding) error
}

// A Finding is a call that flips, or that has a Cause for not being judged.
type Finding struct {
	intent.Sample
	From     intent.Ruling `json:"from,omitzero"`
	To       intent.Ruling `json:"to,omitzero"`
	Observed bool          `json:"observed,omitzero"`
	Cause    string        `json:"cause,omitzero"`
	Why      string        `json:"why,omitzero"`
}

// Run replays a source. With an error it still returns what it had found.
func Run(c Config, source history.Source) (flips []intent.Flip, _ intent.Replay, err error) {
	r := &replayer{sides: [2]*side{newSide(c.Old), newSide(c.New)}, alike: map[[2]*guard.Policy]bool{}}
	t := &tally{Config: c, groups: map[string]*intent.Flip{}}
	for e, failed := range source {
		if err = failed; err == nil {
			err = r.take(e, t)
		}
		if err != nil {
			break
		}
	}
	return t.flips(), t.Replay, err
}

type replayer struct {
	sides [2]*side // old and new
	alike map[[2]*guard.Policy]bool
}

type side struct {
	Version
	budgets ledger
}

func newSide(v Version) *side { return &side{v, ledger{}} }

func (r *replayer) take(e *history.Entry, t *tally) error {
	for _, s := range r.sides {
		if e.Event != nil && s.Stage != nil {
			if err := s.Stage.Observe(e.Event); err != nil {
				return err
			}
		}
	}
	switch alone := e.Request != nil || r.sides[1].Stage == nil; {
	case e.Cause == "" && e.Event != nil:
		return nil
	case e.Cause != "" || alone:
		if !r.mayConcern(e) {
			return nil
		}
		if e.Cause != "" {
			return t.add(e, Finding{Cause: e.Cause, Why: e.Why})
		}
		return t.add(e, r.alone(e))
	}
	hearings := [2]Hearing{r.sides[0].Stage.Hear(e.Call, e.Hits), r.sides[1].Stage.Hear(e.Call, e.Hits)}
	f, err := r.compare(e, hearings) // even for another policy's call, which may use up a budget
	if err != nil || !r.sides[0].bearsOn(hearings[0]) && !r.sides[1].bearsOn(hearings[1]) {
		return err
	}
	return t.add(e, f)
}

// mayConcern goes by the record alone.
func (r *replayer) mayConcern(e *history.Entry) bool {
	return e.Record.Type == "" || slices.ContainsFunc(r.sides[:], func(s *side) bool {
		if s.Policy == nil || s.Policy.Guard != nil {
			return s.Policy != nil && s.Policy.Guard.Agent.Match(e.Record.Agent)
		}
		return slices.ContainsFunc(e.Record.ActionPolicies, func(named string) bool { return strings.HasPrefix(named, s.Policy.Name+"@") })
	})
}

func (s *side) bearsOn(h Hearing) bool {
	if s.Policy != nil && s.Policy.Guard == h.Guard {
		return h.Guard.Agent.Match(h.Agent)
	}
	return s.Policy != nil && slices.ContainsFunc(h.Bindings, func(b Binding) bool { return b.Item == s.Policy })
}

func differ(a, b intent.Ruling) bool {
	return a.Action != b.Action || !slices.Equal(a.Requires, b.Requires)
}

func byRole(requires []intent.Requirement) []intent.Requirement {
	if len(requires) < 2 {
		return requires
	}
	return slices.SortedFunc(slices.Values(requires), func(a, b intent.Requirement) int { return cmp.Compare(a.Role, b.Role) })
}
