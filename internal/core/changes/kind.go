package changes

import (
	"bytes"
	"context"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A kind is all that differs between the kinds of change. Each has a file of its own, and a line in kindOf.
type kind struct {
	// read loads content, and refuses what could never be approved.
	read func(intent.ChangeKind, []byte, intent.Limits) (*policyset.Item, error)
	// place, if not nil, notes in a new change what it bears on, and refuses one that makes no sense in this state.
	place func(*change, *policyset.Item, ledger.Control) error
	// weigh, if not nil, finds what putting the change in effect would do. It runs with no lock.
	weigh func(context.Context, draft) (*intent.Evidence, error)
	// effect returns what puts an approved change in effect, having done all that could refuse it.
	effect func(b *access.Batch, ch *change, content []byte, limits intent.Limits) (apply func() error, _ error)
	// fits, if not nil, refuses content as effect would, so that a change is shown as stale before anyone signs.
	fits func(v access.View, content []byte, limits intent.Limits) error
	// byService says that a service's key may propose it.
	byService bool
}

func (g Governor) kindOf(name intent.ChangeKind) (kind, error) {
	switch name {
	case intent.GuardPolicy, intent.ActionPolicy, intent.Connector:
		return policyKind(), nil
	case intent.TaskSpec:
		return specKind(g.Limits), nil
	case intent.Person:
		return personKind(), nil
	case intent.Retirement:
		return retirementKind(), nil
	case intent.Reinstatement:
		return reinstatementKind(), nil
	case intent.Retention:
		return retentionKind(), nil
	}
	return kind{}, refusal.New(intent.CodeBadInput,
		"kind must be action_policy, guard_policy, connector, task_spec, person, retirement, reinstatement or retention")
}

func readDocument(kind intent.ChangeKind, content []byte, limits intent.Limits) (*policyset.Item, error) {
	return policyset.Read("proposedContent", bytes.NewReader(content), kind, limits)
}

// occupy makes ch the change in effect for a subject, and has every process load the policies again.
func (ch change) occupy(b *access.Batch, s Subject) error {
	if err := b.Set(kindEffect, s.slot(), ch.ID); err != nil {
		return err
	}
	// Policies may be cached under an epoch whose commit then fails, so a seq, which is used again, would not do.
	return b.Set(engine.KindEpoch, "", ch.AnswerHash.String())
}
