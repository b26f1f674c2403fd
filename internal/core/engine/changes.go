package engine

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// The control state holds each change by its id, the id of the one in effect by kind and name,
// and the epoch. A change's content is in its proposal's record, and counts only by its hash.
const (
	kindChange = "change"
	kindEffect = "effect"
	kindEpoch  = "epoch"
	// kindPerson holds a person's latest change or revocation, so that an older proposal cannot undo it.
	kindPerson = "person"
)

// A change is what is sealed about a proposal.
type change struct {
	intent.Change
	// Agent is a guard policy's.
	Agent string `json:"agent,omitzero"`
	// Binds lists the action policies that it names.
	Binds []string `json:"binds,omitempty"`
	// Beside lists the other changes that were in effect, and bore on its evidence.
	Beside []string `json:"beside,omitempty"`
	// Makers are all who may have proposed it: the key's holder, and whoever asked for that key.
	Makers []string `json:"makers"`
	// ProposalHash and AnswerHash are the hashes of its two records.
	ProposalHash tlog.Hash `json:"proposalHash"`
	AnswerHash   tlog.Hash `json:"answerHash,omitzero"`
}

func slot(kind intent.ChangeKind, name string) string { return string(kind) + "/" + name }

func changeOf(c ledger.Control, id string) (change, bool) {
	return readChange(c, id, func() []change { return effective(c) })
}

// readChange asks what is in effect for a pending change alone.
func readChange(c ledger.Control, id string, others func() []change) (ch change, ok bool) {
	if json.Unmarshal([]byte(c[kindChange][id]), &ch) != nil {
		return change{}, false
	}
	ch.InEffect, ch.Stale = ch.current(c) == id && ch.Kind != intent.Person, ch.Status == intent.ChangePending && ch.outdated(c, others())
	return ch, true
}

// effective returns the changes in effect.
func effective(c ledger.Control) (all []change) {
	for _, id := range c[kindEffect] {
		ch, _ := changeOf(c, id)
		all = append(all, ch)
	}
	return all
}

// outdated reports whether what ch replaces, or what its evidence rests on, has changed. A first
// version is not outdated by others' first versions, so that a set of them can be proposed together.
func (ch change) outdated(c ledger.Control, effective []change) bool {
	now := ch.beside(effective)
	return ch.Base != ch.current(c) || ch.Base != "" && len(now) != len(ch.Beside) ||
		slices.ContainsFunc(ch.Beside, func(id string) bool { return !slices.Contains(now, id) })
}

// beside lists the changes in effect that have a say in the same calls as a policy.
func (ch change) beside(effective []change) (ids []string) {
	if ch.Kind != intent.GuardPolicy && ch.Kind != intent.ActionPolicy {
		return nil
	}
	for _, other := range effective {
		related := ch.Kind == intent.ActionPolicy && slices.Contains(other.Binds, ch.Name)
		if ch.Kind == intent.GuardPolicy {
			related = other.Kind == intent.Connector || other.Kind == intent.ActionPolicy && slices.Contains(ch.Binds, other.Name) ||
				other.Kind == intent.GuardPolicy && glob.Glob(ch.Agent).Overlaps(glob.Glob(other.Agent))
		}
		if related && (other.Kind != ch.Kind || other.Name != ch.Name) {
			ids = append(ids, other.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// current names what ch would replace if it took effect now.
func (ch change) current(c ledger.Control) string {
	if ch.Kind == intent.Person {
		return c[kindPerson][ch.Name]
	}
	return c[kindEffect][slot(ch.Kind, ch.Name)]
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

func (ch change) save(b *batch) error {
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

// checkRecords refuses a change whose records are not as they were written.
func checkRecords(tx *store.Tx, hashes map[int64]tlog.Hash, name, version string) error {
	bodies, err := tx.Bodies(slices.Collect(maps.Keys(hashes)))
	if err != nil {
		return err
	}
	for seq, hash := range hashes {
		if tlog.RecordHash(bodies[seq]) != hash {
			return refusal.New(intent.CodeUnavailable, "record %d, on which %s %s rests, was changed outside Bridle, so that authorizes nothing; run `bridle audit verify`",
				seq, name, version)
		}
	}
	return nil
}

// proposal returns the record that holds the change's content, which it checks.
func (ch change) proposal(tx *store.Tx) (*ledger.Entry, error) {
	if err := checkRecords(tx, ch.hashes(), ch.Name, ch.Version); err != nil {
		return nil, err
	}
	return ledger.Read(tx, ch.Record)
}

func (ch change) shown(tx *store.Tx, log string) (intent.Change, error) {
	entry, err := ch.proposal(tx)
	if err != nil {
		return intent.Change{}, err
	}
	if ch.Log, ch.Content = log, []byte(entry.Content); len(entry.Reasons) > 0 {
		ch.Reason = entry.Reasons[0]
	}
	if entry.Evidence != "" {
		err = json.Unmarshal([]byte(entry.Evidence), &ch.Evidence)
	}
	return ch.Change, err
}

var errNoChange = refusal.New(intent.CodeNotFound, "there is no such change; `bridle policy pending` shows them")

// Change returns a change with its content.
func (e *Engine) Change(ctx context.Context, id string) (shown intent.Change, err error) {
	err = e.view(ctx, func(tx *store.Tx, state *ledger.State, _ time.Time) (err error) {
		ch, ok := changeOf(state.Control, id)
		if !ok {
			return errNoChange
		}
		shown, err = ch.shown(tx, state.Seal.Log)
		return err
	})
	return shown, err
}

// Outline returns every change without its reason, content and evidence, oldest first.
func (e *Engine) Outline(ctx context.Context) (all []intent.Change, _ error) {
	state, err := e.state(ctx)
	if err != nil {
		return nil, err
	}
	for _, ch := range allChanges(state.Control) {
		all = append(all, ch.Change)
	}
	return all, nil
}

// Changes yields the changes with a status, or with "" all, whose record is past after. One
// whose content is damaged comes without it. It ends after an error.
func (e *Engine) Changes(ctx context.Context, status intent.ChangeStatus, after int64) iter.Seq2[intent.Change, error] {
	return func(yield func(intent.Change, error) bool) {
		state, err := e.state(ctx)
		if err != nil {
			yield(intent.Change{}, err)
			return
		}
		for _, ch := range allChanges(state.Control) {
			if ch.Record <= after || status != "" && ch.Status != status {
				continue
			}
			shown, err := e.Change(ctx, ch.ID)
			if refusal.Is(err) {
				shown, err = ch.Change, nil
			}
			if !yield(shown, err) || err != nil {
				return
			}
		}
	}
}
