package changes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/runs"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/tasks/spec"
)

// specKind is for task specs. They have no say in calls, so they leave the policies' epoch alone.
func specKind(limits intent.Limits) kind {
	fits := func(v access.View, content []byte, limits intent.Limits) error {
		_, err := grantsBeside(v.Control, content, limits)
		return err
	}
	place := func(_ *change, it *policyset.Item, c ledger.Control) error {
		_, err := grantsBeside(c, it.Content, limits)
		return err
	}
	return kind{read: readSpec, place: place, weigh: weighSpec, effect: enactSpec, fits: fits, byService: true}
}

func readSpec(_ intent.ChangeKind, content []byte, limits intent.Limits) (*policyset.Item, error) {
	s, err := spec.Unpack(content, limits)
	if err != nil {
		return nil, err
	}
	return s.Item(), nil
}

func grantsOf(s *spec.Spec) runs.Grants {
	grants := runs.Grants{}
	for name, t := range s.Tasks {
		grants[name] = t.Agents
	}
	return grants
}

// grantsBeside returns a spec's grants. A run names its task alone, so no agent may have tasks of one name from two specs.
func grantsBeside(c ledger.Control, content []byte, limits intent.Limits) (runs.Grants, error) {
	s, err := spec.Unpack(content, limits)
	if err != nil {
		return nil, refusal.New(intent.CodeConflict, "%v", err)
	}
	grants, others := grantsOf(s), runs.AllGrants(c)
	delete(others, s.Name)
	for _, other := range slices.Sorted(maps.Keys(others)) {
		for _, task := range slices.Sorted(maps.Keys(grants)) {
			if slices.ContainsFunc(grants[task], func(g glob.Glob) bool { return slices.ContainsFunc(others[other][task], g.Overlaps) }) {
				return nil, refusal.New(intent.CodeConflict,
					"spec %s has a task %s for some of the same agents; rename the task, or use that spec's name to replace it", other, task)
			}
		}
	}
	return grants, nil
}

func enactSpec(b *access.Batch, ch *change, content []byte, limits intent.Limits) (func() error, error) {
	grants, err := grantsBeside(b.Control(), content, limits)
	return func() error { return ch.grant(b, grants) }, err
}

// grant makes ch the change in effect for its spec.
func (ch change) grant(b *access.Batch, grants runs.Grants) error {
	return cmp.Or(b.Set(kindEffect, ch.subject().slot(), ch.ID), runs.SetGrants(b, ch.subject().Name, grants))
}
