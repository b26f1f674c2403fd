package engine

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/store"
)

// noteLife is how long an event's note is kept, unless it is pruned or erased before.
const noteLife = 30 * 24 * time.Hour

// An EventNote is what a timeline shows of a prompt or a result. It has nothing of the text but its length.
type EventNote struct {
	Kind    intent.EventKind `json:"kind"`
	Tool    string           `json:"tool,omitzero"`
	Bytes   int64            `json:"bytes,omitzero"`
	Trusted bool             `json:"trusted,omitzero"`
	Unread  bool             `json:"unread,omitzero"`
	// Findings is as in a record.
	Findings []string `json:"findings,omitempty"`
	// Record is the one that says that the result was masked or withheld, or 0.
	Record int64 `json:"record,omitzero"`
}

func noteOf(policy *guard.Policy, event *call.Event, found []intent.Finding) EventNote {
	return EventNote{
		Kind: event.Kind, Tool: event.Tool, Bytes: int64(len(event.Text)), Unread: event.Unread, Findings: kindsOf(found),
		Trusted: event.Kind == intent.Prompt || policy.Trusts(event.Tool),
	}
}

// kindsOf lists each kind once, as in "pii:card".
func kindsOf(found []intent.Finding) (kinds []string) {
	for _, f := range found {
		kinds = append(kinds, f.Category+":"+f.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// addNote returns the event's id, which is 0 in a dry run.
func (e Engine) addNote(s session, agent string, note EventNote) (int64, error) {
	if e.config.DryRun {
		return 0, nil
	}
	detail, err := json.Marshal(note)
	if err != nil {
		return 0, err
	}
	b := s.batch
	owner, _ := ReadOwner(s.owner) // It is a session's.
	return b.Store.AddEvent(store.Event{
		Next: b.Next(), Time: b.Now.UnixMicro(), Agent: agent, User: owner.User[:], Session: owner.Session[:], Detail: string(detail),
	}, noteLife)
}
