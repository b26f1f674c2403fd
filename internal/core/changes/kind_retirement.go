package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// Agent is the kind of a Subject that is an agent.
const Agent intent.ChangeKind = "agent"

var retirable = []intent.ChangeKind{Agent, intent.GuardPolicy, intent.ActionPolicy, intent.Connector, intent.TaskSpec}

func retirementKind() kind {
	return kind{read: readSubject, place: placeRetirement, weigh: weighRetirement, effect: retire, byService: true}
}

func readSubject(kind intent.ChangeKind, content []byte, _ intent.Limits) (*policyset.Item, error) {
	var s Subject
	switch err := jsonv.UnmarshalExactly(content, &s); {
	case err != nil || !slices.Contains(retirable, s.Kind):
		return nil, errors.New("proposedContent must have a name, and a kind that is agent, guard_policy, action_policy, connector or task_spec")
	case s.Name == "" || s.Kind == Agent && (call.CheckAgent(s.Name) != nil || strings.Contains(s.Name, "*")):
		return nil, fmt.Errorf("name must be 1 to %d bytes of visible text, and an agent's has no *", call.MaxName)
	}
	it := &policyset.Item{Kind: kind, Name: s.folded().slot(), Content: jsonv.Own(content).Canonical()}
	it.Hash = approval.Hash(it.Content)
	it.Version = it.Hash[:12]
	return it, nil
}

// subjectOf is for an item from readSubject.
func subjectOf(it *policyset.Item) Subject {
	content := jsonv.Own(it.Content)
	return Subject{intent.ChangeKind(content.Get("kind").Text), content.Get("name").Text}
}

// folded ignores case where the subject's kind does.
func (s Subject) folded() Subject {
	if s.Kind == Agent || s.Kind == intent.Connector {
		s.Name = strings.ToLower(s.Name)
	}
	return s
}

func placeRetirement(ch *change, it *policyset.Item, c ledger.Control) error {
	ch.Of = subjectOf(it).folded()
	old, ok := changeOf(c, ch.current(c))
	if old.Kind == intent.Retirement {
		return refusal.New(intent.CodeConflict, "%s was retired already, by %s", ch.Of.Name, old.ID)
	}
	if ch.Of.Kind == Agent {
		ch.Agent = "*" // A policy may spell the name in another case, so any may bear on it.
		_, err := agentNamed(c, ch.Of.Name)
		return err
	}
	if !ok {
		return refusal.New(intent.CodeNotFound, "no %s of that name is in effect; `bridle policy pending --all` shows what is", ch.Of.Kind)
	}
	ch.Agent, ch.Binds = old.Agent, old.Binds
	return nil
}

// agentNamed ignores case. It returns the zero Identity for a name that has no key.
func agentNamed(c ledger.Control, name string) (intent.Identity, error) {
	for _, who := range identity.All(c) {
		switch {
		case !strings.EqualFold(who.Name, name):
		case who.Holder != intent.Agent:
			return who, refusal.New(intent.CodeConflict, "%s is no agent; end their keys with `bridle keys revoke`", who.Name)
		default:
			return who, nil
		}
	}
	return intent.Identity{}, nil
}

// ownPolicies lists the guard policies in effect that are for this one agent.
func ownPolicies(c ledger.Control, agent string) []change {
	own := slices.DeleteFunc(effective(c), func(ch change) bool { return !strings.EqualFold(ch.Agent, agent) })
	slices.SortFunc(own, func(a, b change) int { return cmp.Compare(a.Name, b.Name) })
	return own
}

func retire(b *access.Batch, ch *change, _ []byte, _ intent.Limits) (func() error, error) {
	if ch.Of.Kind == intent.TaskSpec {
		return func() error { return ch.grant(b, nil) }, nil
	}
	if ch.Of.Kind != Agent {
		return func() error { return ch.occupy(b, ch.Of) }, nil
	}
	who, err := agentNamed(b.Control(), ch.Of.Name)
	return func() (err error) {
		if who.Name != "" {
			err = people.End(b, who, "", ch.AnsweredBy)
		}
		for _, policy := range ownPolicies(b.Control(), ch.Of.Name) {
			err = cmp.Or(err, ch.occupy(b, policy.subject()))
		}
		return cmp.Or(err, identity.SetRetired(b.Tx, ch.Of.Name, ch.ID), b.Set(kindEffect, ch.Of.slot(), ch.ID))
	}, err
}

func weighRetirement(ctx context.Context, d draft) (*intent.Evidence, error) {
	if d.ch.Of.Kind == Agent {
		return d.weighAgent(), nil
	}
	if d.ch.Of.Kind == intent.TaskSpec {
		return d.weighSpecRetirement(), nil
	}
	ev := new(intent.Evidence)
	old, others := policyset.Without(d.inEffect, &policyset.Item{Kind: d.ch.Of.Kind, Name: d.ch.Of.Name})
	if old == nil { // It is damaged, which conclude says.
		d.conclude(ev, widen.Answer{Widens: widen.Unknown})
		return ev, nil
	}
	answer, next := widen.Answer{Widens: widen.No, Why: "every call that is bound to it will be blocked"}, []byte(nothing)
	switch {
	case old.Connector != nil:
		answer = widen.Answer{Widens: widen.Unknown, Why: fmt.Sprintf(
			"%s will no longer be sent anywhere, nor have to pass action policy %s unless a guard policy binds it", old.Name, old.Connector.Policy)}
	case old.Guard != nil:
		var err error
		if answer, next, err = d.fallThrough(ctx, old, others); err != nil {
			return nil, err
		}
	}
	ev.Diff = policydiff.Edits(old.Content, next)
	d.conclude(ev, answer)
	return ev, d.replayLatest(ctx, ev, replay.Config{Old: old, Others: others, Limits: d.Limits}, d.state.Seal.Size)
}

// fallThrough says what becomes of a guard policy's agents without it, with the content that will then cover them if that is one policy's.
func (d draft) fallThrough(ctx context.Context, old *policyset.Item, others []*policyset.Item) (widen.Answer, []byte, error) {
	set, err := policyset.New(d.inEffect, d.Limits)
	if err != nil {
		return widen.Answer{}, nil, err
	}
	agent := old.Guard.Agent
	var names []string
	var wider []*policyset.Item
	for _, it := range set.Guards[slices.Index(set.Guards, old)+1:] {
		if it.Guard.Agent.Overlaps(agent) {
			wider, names = append(wider, it), append(names, fmt.Sprintf("%s (for %s)", it.Name, it.Guard.Agent))
		}
	}
	switch {
	case wider == nil:
		return widen.Answer{Widens: widen.No, Why: "no other policy covers its agents, so all their calls will be blocked"}, []byte(nothing), nil
	case !agent.Literal():
		return widen.Answer{Widens: widen.Unknown, Why: "its agents may fall under policy " + strings.Join(names, " or ")}, []byte(nothing), nil
	}
	// The wider policy is narrowed to this agent, since its others gain nothing.
	narrowed := jsonv.Own(wider[0].Content).With("agent", jsonv.NewString(string(agent)))
	next, err := readDocument(intent.GuardPolicy, narrowed.Canonical(), d.Limits)
	if err != nil {
		return widen.Answer{}, nil, refusal.BadInput(err)
	}
	answer := widening(ctx, old, next, slices.DeleteFunc(slices.Clone(others), func(it *policyset.Item) bool { return it.Guard != nil }))
	answer.Why = strings.TrimSuffix(fmt.Sprintf("agent %s will fall under policy %s; %s", agent, names[0], answer.Why), "; ")
	return answer, wider[0].Content, nil
}

func (d draft) weighAgent() *intent.Evidence {
	ev := &intent.Evidence{Widens: widen.No, Diff: []intent.Edit{{Part: "retired", Old: "false", New: "true"}}}
	ev.Why = "its keys and open requests will end, and nobody can issue it a key until two admins reinstate it"
	if who, _ := agentNamed(d.state.Control, d.ch.Of.Name); who.Name == "" {
		ev.Why = "no agent of this name has a key, and nobody can issue it one until two admins reinstate it"
	}
	for _, policy := range ownPolicies(d.state.Control, d.ch.Of.Name) {
		ev.Diff = append(ev.Diff, intent.Edit{Part: "guard policy " + policy.Name, Old: string(jsonv.NewString(policy.Version).Canonical())})
	}
	return ev
}
