package changes

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/runs"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// Specs holds, by name, the approved spec that was last loaded. Which one counts is looked up, and its records
// checked, each time. The zero Specs is ready for use.
type Specs struct{ loaded sync.Map }

// RunnerFor returns the approved spec in which the principal may run a task, or nil if no spec has ever been approved.
// A task that is not theirs is refused just as one that does not exist.
func (g Governor) RunnerFor(ctx context.Context, task string) (*run.Runner, error) {
	return access.Read(ctx, g.Log, identity.Act, func(v access.View) (*run.Runner, error) {
		if !runs.SpecsAreGoverned(v.Control) {
			return nil, nil
		}
		theirs := map[string]string{}
		for name, grants := range runs.AllGrants(v.Control) {
			for task, agents := range grants {
				if glob.Any(agents, v.Who.Scope()) {
					theirs[task] = name
				}
			}
		}
		name, ok := theirs[task]
		if !ok {
			return nil, run.Unknown(task, slices.Collect(maps.Keys(theirs)))
		}
		return g.runner(v, specInEffect(v.Control, name))
	})
}

// specInEffect returns the zero change if there is none, and a retirement if that was the last.
func specInEffect(c ledger.Control, name string) change {
	ch, _ := changeOf(c, c[kindEffect][Subject{intent.TaskSpec, name}.slot()])
	return ch
}

// SpecChecker is runs.Runs.ApprovedChecker for a Governor.
func SpecChecker(g Governor) func(v access.View, name, hash string) (runs.Checker, error) {
	return func(v access.View, name, hash string) (runs.Checker, error) {
		ch := specInEffect(v.Control, name)
		for _, earlier := range allChanges(v.Control) {
			if earlier.Kind == intent.TaskSpec && earlier.Hash == hash && earlier.Status == intent.ChangeApproved {
				ch = earlier
			}
		}
		r, err := g.runner(v, ch)
		if err != nil {
			return nil, err
		}
		return r.CheckCorrection, nil
	}
}

// runner loads the spec of an approved change, whose records it checks.
func (g Governor) runner(v access.View, ch change) (*run.Runner, error) {
	if ch.Kind != intent.TaskSpec {
		return nil, refusal.New(intent.CodeConflict, "the run's spec is not among those that were approved; reject the run")
	}
	if err := ledger.CheckRecords(v.Store, ch.hashes(), ch.Name, ch.Version); err != nil {
		return nil, err
	}
	cached, _ := g.Specs.loaded.Load(ch.Name)
	s, _ := cached.(*spec.Spec)
	if s == nil || s.Hash != ch.Hash {
		proposal, err := ch.proposal(v.Store)
		if err != nil {
			return nil, err
		}
		if s, err = spec.Unpack([]byte(proposal.Content), g.Limits); err != nil {
			return nil, refusal.New(intent.CodeUnavailable, "%s %s was approved, and does not load in this process: %v", ch.Name, ch.Version, err)
		}
		g.Specs.loaded.Store(ch.Name, s)
	}
	return &run.Runner{Spec: s, Approval: ch.AnswerRecord}, nil
}
