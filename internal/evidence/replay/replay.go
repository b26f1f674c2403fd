// Package replay judges past calls again under two versions of a policy, and groups those on
// which the versions differ. It holds one call at a time, and changes nothing.
package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// Config says what to replay.
type Config struct {
	// Old or New is nil for having none. Others are in effect beside either version.
	Old, New *policyset.Item
	Others   []*policyset.Item
	// Alone has two action policies tried with no guard policy before them.
	Alone bool
	// Agent, if not empty, is the agent of calls that name none.
	Agent  string
	Limits intent.Limits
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
	r := &replayer{sides: [2]*side{{Policy: c.Old}, {Policy: c.New}}, alike: map[[2]*guard.Policy]bool{}}
	runs := &logRuns{latest: map[watch]time.Time{}, unplaced: map[watch]bool{}}
	for i := 0; i < len(r.sides) && !c.Alone; i++ {
		s, items := r.sides[i], c.Others
		if s.Policy != nil {
			items = append(slices.Clip(items), s.Policy)
		}
		set, err := policyset.New(items, c.Limits)
		if err != nil {
			return nil, intent.Replay{}, err
		}
		s.Memory, s.most = decide.NewMemory(set), decide.NewMemory(set)
		s.Agent, s.log = c.Agent, runs
		s.charged, s.mayHaveRun = map[string]bool{}, map[watch]bool{}
	}
	t := &tally{Config: c, groups: map[string]*intent.Flip{}}
	for e, failed := range source {
		if err = failed; err == nil {
			err = r.take(e, t)
		}
		if err != nil {
			break
		}
		for _, s := range r.sides {
			if e.Logged() && s.Memory != nil {
				runs.add(e, s.Set.For(e.Record.Agent).Guard)
			}
		}
	}
	return t.flips(), t.Replay, err
}

type replayer struct {
	sides [2]*side // old and new
	alike map[[2]*guard.Policy]bool
}

// A side is one version. Its Memory, which is nil for an action policy that is tried alone, sees no freeze,
// pin or signature, and its budgets start empty.
type side struct {
	Policy *policyset.Item
	*decide.Memory
	// most has the charges of Memory, and those of the calls that could not be judged.
	most *decide.Memory
	// charged holds the requests whose calls were charged when the log has them held.
	charged map[string]bool
	// mayHaveRun is for a file's calls that could not be judged, and log for a log's calls.
	mayHaveRun map[watch]bool
	log        *logRuns
}

func (r *replayer) take(e *history.Entry, t *tally) error {
	for _, s := range r.sides {
		if e.Event != nil && s.Memory != nil {
			s.Observe(e.Event)
		}
	}
	switch alone := e.Request != nil || r.sides[1].Memory == nil; {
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
	hits := append([]call.Hit{}, e.Hits...) // Having none must not have the call scanned again.
	judged := [2]*decide.Judged{r.sides[0].Judge(e.Call, hits), r.sides[1].Judge(e.Call, hits)}
	f := r.compare(e, judged) // even for another policy's call, which may use up a budget
	if !r.sides[0].bearsOn(judged[0]) && !r.sides[1].bearsOn(judged[1]) {
		return nil
	}
	return t.add(e, f)
}

// mayConcern goes by the record alone.
func (r *replayer) mayConcern(e *history.Entry) bool {
	return e.Record.Type == "" || slices.ContainsFunc(r.sides[:], func(s *side) bool {
		if s.Policy == nil || s.Policy.Guard != nil {
			return s.Policy != nil && s.Policy.Guard.Agent.Match(e.Record.Agent)
		}
		if s.Policy.Connector != nil {
			return strings.EqualFold(s.Policy.Name, e.Record.Tool)
		}
		return slices.ContainsFunc(e.Record.ActionPolicies, func(named string) bool { return strings.HasPrefix(named, s.Policy.Name+"@") })
	})
}

func (s *side) bearsOn(j *decide.Judged) bool {
	if s.Policy != nil && s.Policy == j.Guard {
		return j.Guard.Guard.Agent.Match(j.Agent)
	}
	return s.Policy != nil &&
		(s.Policy == j.Connector || slices.ContainsFunc(j.Bindings, func(b decide.Binding) bool { return b.Item == s.Policy }))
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
			return Finding{
				Cause: causeSignals,
				Why:   "it lacks a signal, which its guard policy may take from an argument; name that policy's folder with --policies",
			}
		}
		rulings[i] = rule(p, t)
	}
	return Finding{From: rulings[0], To: rulings[1]}
}

func rule(p *action.Policy, t *call.Trial) (ruling intent.Ruling) {
	request := action.Input{Target: t.Target, Parameters: t.Parameters, Signals: t.Signals}
	have, _ := p.Assume(t.AssumeApproved) // A signal may be the other version's.
	result := p.Evaluate(request, have)
	ruling.Code = result.Code
	if result.Rule != "" {
		ruling.Rules = []string{result.Rule}
	}
	ruling.Action = intent.Allow
	if !result.Approved {
		lacking, _ := p.Lacking(request, have)
		ruling.Action, ruling.Requires = intent.Hold, byRole(p.Needs(lacking))
		if lacking == 0 {
			ruling.Action = intent.Block
		}
	}
	return ruling
}
