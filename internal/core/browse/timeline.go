package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/store"
)

// A timeline has up to so many calls, and events, on either side of a record.
const sideCalls, sideEvents = 40, 200

// A Thread is whose doings a timeline follows. With an Agent it is one session, which may lack a user or a name.
// With none it is all that has the user, the session's name, or both.
type Thread struct {
	Agent string
	call.Subject
}

// Thread returns the session of a decision, or of what an answer or an outcome is about. It reports false if the call is not there.
func (r Row) Thread() (Thread, bool) {
	if r.Of != nil {
		return r.Of.Thread()
	}
	return Thread{r.Agent, retention.SubjectOf(jsonv.Own(r.Stored))}, r.Type == audit.Decision && r.Stored != nil
}

// lacks reports whether a row is known to be of another thread, whose labels are the same.
func (t Thread) lacks(r Row) bool {
	own, known := r.Thread()
	within := t.Agent == "" && cmp.Or(t.User, own.User) == own.User && cmp.Or(t.Session, own.Session) == own.Session
	return known && t != own && !within
}

func (t Thread) filter() store.Filter {
	f := filter(audit.Query{Type: audit.Decision, Agent: t.Agent, User: t.User, Session: t.Session})
	f.ExactLabels = t.Agent != ""
	return f
}

// A Moment has a Row or an Event.
type Moment struct {
	Row   *Row
	Event *Event
	// Session is nil if no call in the timeline gives its name.
	Session *Thread
}

// place orders moments. An event comes just before its Next.
func (m Moment) place() int64 {
	if m.Event != nil {
		return 2*m.Event.Next - 1
	}
	return 2 * m.Row.Seq
}

func (m Moment) compare(other Moment) int { return cmp.Compare(m.place(), other.place()) }

// A Timeline is a stretch of a thread, oldest first: its calls with their answers and outcomes, and its prompts and results.
type Timeline struct {
	Moments []Moment
	// Earlier and Later, if not 0, are records around which there may be more.
	Earlier, Later int64
	// Crowded says that there were too many events in a row to list.
	Crowded bool
}

// Timeline returns the stretch around a record, or with 0 the latest. The thread must not be the zero one.
func (b Browser) Timeline(ctx context.Context, of Thread, around int64) (Timeline, error) {
	return proving(ctx, b, func(w *witness) (t Timeline, _ error) {
		around = min(cmp.Or(around, w.Seal.Size), w.Seal.Size)
		calls, err := w.callsAround(&t, of, around)
		if err != nil {
			return t, err
		}
		seqs, ofCall, ofEvent := make([]int64, len(calls)), map[int64]*Thread{}, map[owned]*Thread{}
		for i, r := range calls {
			seqs[i] = r.Seq
			if s, known := r.Thread(); known {
				ofCall[r.Seq], ofEvent[owned{s.Agent, engine.OwnerOf(w.Table, s.User, s.Session)}] = &s, &s
			}
		}
		later, err := w.following(seqs)
		events, failed := w.eventsAround(&t, of, around)
		for _, row := range slices.Concat(calls, later) {
			t.Moments = append(t.Moments, Moment{Row: &row, Session: cmp.Or(ofCall[row.Seq], ofCall[row.About])})
		}
		for _, event := range events {
			t.Moments = append(t.Moments, Moment{Event: &event, Session: ofEvent[event.of]})
		}
		slices.SortStableFunc(t.Moments, Moment.compare)
		return t, cmp.Or(err, failed)
	})
}

// callsAround sets t's Earlier and Later.
func (w *witness) callsAround(t *Timeline, of Thread, around int64) ([]Row, error) {
	f := of.filter()
	back, on := f, f
	back.To, back.Newest, on.From = around, true, around
	if !f.Indexed() && around > reach {
		back.From, t.Earlier = around-reach, around-reach
	}
	if !f.Indexed() && around+reach < w.Seal.Size {
		on.To, t.Later = around+reach, around+reach
	}
	before, err := w.rows(back, sideCalls+1)
	after, failed := w.rows(on, sideCalls+1)
	if len(before) > sideCalls {
		before, t.Earlier = before[:sideCalls], before[sideCalls].Seq
	}
	if len(after) > sideCalls {
		after, t.Later = after[:sideCalls], after[sideCalls].Seq
	}
	return slices.DeleteFunc(append(before, after...), of.lacks), cmp.Or(err, failed)
}

// eventLike returns what a thread's events have in common.
func (w *witness) eventLike(of Thread) store.Event {
	like, owner := store.Event{Agent: of.Agent}, engine.OwnerOf(w.Table, of.User, of.Session)
	if of.Agent != "" || of.User != "" {
		like.User = owner.User[:]
	}
	if of.Agent != "" || of.Session != "" {
		like.Session = owner.Session[:]
	}
	return like
}

// eventsAround returns those between t's Earlier and Later, in order.
func (w *witness) eventsAround(t *Timeline, of Thread, around int64) ([]Event, error) {
	like := w.eventLike(of)
	before, err := w.Store.Events(like, around, false, sideEvents)
	after, failed := w.Store.Events(like, around, true, sideEvents)
	outside := func(e store.Event) bool { return e.Next <= t.Earlier || t.Later > 0 && e.Next > t.Later }
	before, after = slices.DeleteFunc(before, outside), slices.DeleteFunc(after, outside)
	t.Crowded = len(before) == sideEvents || len(after) == sideEvents
	slices.Reverse(before)
	return eventsOf(append(before, after...)), cmp.Or(err, failed)
}
