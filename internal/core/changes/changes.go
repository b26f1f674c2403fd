// Package changes puts policies, connectors, task specs, people and retirements under two-person control: one admin
// proposes, with evidence, and another signs.
package changes

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// The control state holds each change by its id, the id of the one in effect by kind and name.
// For what has been retired, that is the retirement's.
// A change's content is in its proposal's record, and counts only by its hash.
const (
	kindChange = "change"
	kindEffect = "effect"
)

// A Governor acts for one principal.
type Governor struct {
	Log    access.Log
	Limits intent.Limits
	Specs  *Specs
}

// A change is what is sealed about a proposal.
type change struct {
	intent.Change
	// Of is what a retirement or a reinstatement is about.
	Of Subject `json:"of,omitzero"`
	// Agent is the glob of the agents that it bears on, if it is about a guard policy or an agent.
	Agent string `json:"agent,omitzero"`
	// Binds lists the action policies that it names.
	Binds []string `json:"binds,omitempty"`
	// Beside lists the other changes that were in effect, and bore on its evidence.
	Beside []string `json:"beside,omitempty"`
	// ServiceKey is the id of the key that proposed it, if that is a service's.
	ServiceKey string `json:"serviceKey,omitzero"`
	// TestsHash stands for the tests that came with it.
	TestsHash string `json:"testsHash,omitzero"`
	// ProposalHash and AnswerHash are the hashes of its two records.
	ProposalHash tlog.Hash `json:"proposalHash"`
	AnswerHash   tlog.Hash `json:"answerHash,omitzero"`
}

// A Subject is what a change is about. Its JSON is the content of a retirement.
type Subject struct {
	Kind intent.ChangeKind `json:"kind"`
	Name string            `json:"name"`
}

func (s Subject) slot() string { return string(s.Kind) + "/" + s.Name }

func (ch change) subject() Subject { return cmp.Or(ch.Of, Subject{ch.Kind, ch.Name}) }

func changeOf(c ledger.Control, id string) (change, bool) {
	return readChange(c, id, func() []change { return effective(c) })
}

// readChange asks what is in effect for a pending change alone.
func readChange(c ledger.Control, id string, others func() []change) (ch change, ok bool) {
	if json.Unmarshal([]byte(c[kindChange][id]), &ch) != nil {
		return change{}, false
	}
	ch.InEffect = ch.current(c) == id && ch.Kind != intent.Person
	ch.Stale = ch.Status == intent.ChangePending && ch.outdated(c, others())
	return ch, true
}

// effective returns the changes whose content is in effect.
func effective(c ledger.Control) (all []change) {
	for _, id := range c[kindEffect] {
		if ch, _ := changeOf(c, id); ch.Of == (Subject{}) {
			all = append(all, ch)
		}
	}
	return all
}

// outdated reports whether what ch replaces, or what its evidence rests on, has changed. A first
// version is not outdated by others' first versions, so that a set of them can be proposed together.
func (ch change) outdated(c ledger.Control, effective []change) bool {
	now := ch.beside(effective)
	first := ch.Base == "" && ch.Of == Subject{}
	return ch.Base != ch.current(c) || !first && len(now) != len(ch.Beside) ||
		slices.ContainsFunc(ch.Beside, func(id string) bool { return !slices.Contains(now, id) })
}

// beside lists the changes in effect that have a say in the same calls as a policy or an agent.
func (ch change) beside(effective []change) (ids []string) {
	subject := ch.subject()
	for _, other := range effective {
		related := subject.Kind == intent.ActionPolicy && slices.Contains(other.Binds, subject.Name)
		if ch.Agent != "" {
			related = other.Kind == intent.Connector || other.Kind == intent.ActionPolicy && slices.Contains(ch.Binds, other.Name) ||
				other.Kind == intent.GuardPolicy && glob.Glob(ch.Agent).Overlaps(glob.Glob(other.Agent))
		}
		if related && other.subject() != subject {
			ids = append(ids, other.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// current names what ch would replace if it took effect now.
func (ch change) current(c ledger.Control) string {
	switch {
	case ch.Kind == intent.Person:
		return c[identity.KindPerson][ch.Name]
	case ch.Kind == intent.Retention && ch.Name == "retention": // The others lift holds.
		return retention.SetBy(c)
	}
	return c[kindEffect][ch.subject().slot()]
}

func allChanges(c ledger.Control) []change {
	var all []change
	others := sync.OnceValue(func() []change { return effective(c) })
	for id := range c[kindChange] {
		if ch, ok := readChange(c, id, others); ok {
			all = append(all, ch)
		}
	}
	slices.SortFunc(all, func(a, b change) int { return cmp.Compare(a.Record, b.Record) })
	return all
}

func (ch change) save(b *access.Batch) error {
	ch.InEffect, ch.Stale = false, false
	text, err := json.Marshal(ch)
	if err != nil {
		return err
	}
	return b.Set(kindChange, ch.ID, string(text))
}

// hashes gives those of the change's records, by seq.
func (ch change) hashes() map[int64]tlog.Hash {
	hashes := map[int64]tlog.Hash{ch.Record: ch.ProposalHash, ch.AnswerRecord: ch.AnswerHash}
	delete(hashes, 0)
	return hashes
}

// proposal returns the record that holds the change's content, which it checks.
func (ch change) proposal(tx *store.Tx) (*ledger.Entry, error) {
	if err := ledger.CheckRecords(tx, ch.hashes(), ch.Name, ch.Version); err != nil {
		return nil, err
	}
	return ledger.Read(tx, ch.Record)
}

func (ch change) shown(tx *store.Tx, log string) (intent.Change, error) {
	entry, err := ch.proposal(tx)
	if err != nil {
		return intent.Change{}, err
	}
	ch.Log, ch.Content = log, []byte(entry.Content)
	if len(entry.Reasons) > 0 {
		ch.Reason = entry.Reasons[0]
	}
	if entry.Evidence != "" {
		err = json.Unmarshal([]byte(entry.Evidence), &ch.Evidence)
	}
	return ch.Change, err
}

var errNoChange = refusal.New(intent.CodeNotFound, "there is no such change; `bridle policy pending` shows them")

// Change returns a change with its content.
func (g Governor) Change(ctx context.Context, id string) (intent.Change, error) {
	shown, _, err := g.ChangeAndCause(ctx, id)
	return shown, err
}

// Outline returns every change without its reason, content and evidence, oldest first.
func (g Governor) Outline(ctx context.Context) (all []intent.Change, _ error) {
	state, err := g.Log.State(ctx, identity.ReadChanges)
	if err != nil {
		return nil, err
	}
	changes := allChanges(state.Control)
	for _, ch := range changes {
		ch.Stale = ch.obstacle(state.Control, changes) != nil
		all = append(all, ch.Change)
	}
	return all, nil
}

// Changes yields the changes with a status, or with "" all, whose record is past after. One
// whose content is damaged comes without it. It ends after an error.
func (g Governor) Changes(ctx context.Context, status intent.ChangeStatus, after int64) iter.Seq2[intent.Change, error] {
	return func(yield func(intent.Change, error) bool) {
		all, err := g.Outline(ctx)
		if err != nil {
			yield(intent.Change{}, err)
		}
		for _, ch := range all {
			if ch.Record <= after || status != "" && ch.Status != status {
				continue
			}
			shown, err := g.Change(ctx, ch.ID)
			if refusal.Is(err) {
				shown, err = ch, nil
			}
			if !yield(shown, err) || err != nil {
				return
			}
		}
	}
}

// Approved loads the policies and connectors in effect. If some are damaged it returns the rest, with a refusal.
func (g Governor) Approved(v access.View) (items []*policyset.Item, damage error) {
	for _, ch := range effective(v.Control) {
		if ch.Kind == intent.TaskSpec {
			continue
		}
		switch it, err := g.load(v.Store, ch); {
		case err == nil:
			items = append(items, it)
		case refusal.Is(err):
			damage = err
		default:
			return nil, err
		}
	}
	return items, damage
}

func (g Governor) load(tx *store.Tx, ch change) (*policyset.Item, error) {
	proposal, err := ch.proposal(tx)
	if err != nil {
		return nil, err
	}
	it, err := policyset.Read(ch.Name, strings.NewReader(proposal.Content), ch.Kind, g.Limits)
	if err != nil {
		return nil, refusal.New(intent.CodeUnavailable, "%s %s is in effect, and does not load in this process: %v", ch.Name, ch.Version, err)
	}
	it.Change, it.Approval, it.Rests = ch.ID, ch.AnswerRecord, ch.hashes()
	return it, nil
}
