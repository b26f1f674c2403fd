package browse

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// eventsAtOnce bounds the events that one read looks through, and that one commit erases.
const eventsAtOnce = 1000

// An Event is a prompt or a result, as the store has it. It is no part of the log, and is not proven.
type Event struct {
	engine.EventNote
	// Next is the seq of the first record after it.
	ID, Next int64
	Time     time.Time
	of       owned
}

// owned tells sessions apart, without their names.
type owned struct {
	agent string
	owner engine.Owner
}

func eventsOf(rows []store.Event) []Event {
	events := make([]Event, len(rows))
	for i, row := range rows {
		events[i] = Event{ID: row.ID, Next: row.Next, Time: time.UnixMicro(row.Time), of: owned{row.Agent, ownerOf(row)}}
		_ = json.Unmarshal([]byte(row.Detail), &events[i].EventNote) // One that is damaged has no kind.
	}
	return events
}

func ownerOf(e store.Event) engine.Owner {
	o, _ := engine.ReadOwner(slices.Concat(e.User, e.Session)) // One that is damaged is nobody's.
	return o
}

// underHold returns a test of whether a legal hold names a session or its user.
func underHold(v access.View) func(engine.Owner) bool {
	var subjects []call.Subject
	for _, h := range retention.Holds(v.Control) {
		subjects = append(subjects, h.Subject)
	}
	return owners(v, subjects...)
}

// findEvents reads them all, a part at a time.
func (e *erasure) findEvents(ctx context.Context) error {
	for last := int64(0); ; {
		rows, err := access.Read(ctx, e.log, identity.ManageLog, func(v access.View) ([]store.Event, error) {
			return v.Store.EventsPast(last, eventsAtOnce)
		})
		if len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			if e.takes(ownerOf(row)) {
				e.events = append(e.events, row.ID)
			}
		}
		last = rows[len(rows)-1].ID
	}
}

// eventsStep erases the events that are as old as the calls that are pruned, but for those under a legal hold.
func (p *pruning) eventsStep(b *access.Batch) (func() bool, error) {
	rows, err := b.Store.EventsPast(p.lastEvent, eventsAtOnce)
	if err != nil {
		return nil, err
	}
	before, held := p.cutoff(b.View()), underHold(b.View())
	old := slices.DeleteFunc(rows, func(e store.Event) bool { return !time.UnixMicro(e.Time).Before(before) })
	var ids []int64
	for _, e := range old {
		if !held(ownerOf(e)) {
			ids = append(ids, e.ID)
		}
	}
	return func() bool {
		if len(old) > 0 {
			p.lastEvent = old[len(old)-1].ID
		}
		return len(old) == eventsAtOnce
	}, b.Store.EraseEvents(ids)
}
