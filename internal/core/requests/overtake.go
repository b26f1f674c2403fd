package requests

import (
	"fmt"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/state/ledger"
)

// A held call may come to run without its request, as when the policy changes. So that the release finds the request, the
// sealed table has its id under the call. It also has a mark for the agent and tool, which spares other releases a digest and a read.

func (h *Hold) toolKey() ledger.Key { return h.Batch.Table.Key("asked of", h.Call.Agent, h.Call.Tool) }

func (h *Hold) callKey(notes jsonv.Value) ledger.Key {
	return h.Batch.Table.Key("asked", approval.Hash(approval.Subject(h.Call.Shown(notes.With(decide.NoteOverBudget, jsonv.Value{})))))
}

func (h *Hold) noteAsked(id string, notes jsonv.Value, expires time.Time) {
	table := h.Batch.Table
	table.Put(h.callKey(notes), []byte(id), expires, nil)
	if _, marked := table.Get(h.toolKey()); marked.Before(expires) {
		table.Put(h.toolKey(), nil, expires.Add(time.Hour), nil)
	}
}

// A Release is that of a call which spent no request.
type Release struct {
	Notes jsonv.Value
	// Policy is the digest of the guard policy. BySession says that another session might have been held.
	Policy    string
	BySession bool
}

// Overtake ends the request of a call that the batch's next record releases without it, so that nobody
// answers for what has run, and no approval is left to release it a second time. A rejection stands.
func (h *Hold) Overtake(release Release) error {
	if _, marked := h.Batch.Table.Get(h.toolKey()); marked.IsZero() {
		return nil
	}
	for _, sameSession := range []jsonv.Value{{}, jsonv.NewBool(true)} {
		if id, _ := h.Batch.Table.Get(h.callKey(release.Notes.With(decide.NoteSameSession, sameSession))); id != nil {
			if err := h.overtake(string(id), release); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *Hold) overtake(id string, release Release) error {
	b := h.Batch
	row, err := b.Store.Request(id)
	if row == nil {
		return err
	}
	r, _ := decode(b.View(), row) // One that is damaged must not stop the call.
	if r == nil || r.Released != 0 || !r.open() && r.Status != intent.Rejected {
		return nil
	}
	if release.BySession {
		entry, err := r.entry(b.View())
		if refusal.Is(err) || isTampered(err) {
			return nil
		} else if err != nil {
			return err
		}
		if entry.Policy == release.Policy && callOf(entry).Get("session").Text != h.Call.Session {
			return nil // The session that asked is waiting still.
		}
	}
	r.Released = b.Next()
	r.Outlook = intent.Outlook{Kind: Ran, Message: fmt.Sprintf("the call came to need no approval, and was released in record %d", r.Released)}
	if r.open() {
		r.Status = intent.Spent
	}
	if err := r.save(b, "", 0); err != nil {
		return err
	}
	return setGrants(b, id, nil)
}
