package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/rules/call"
)

type timelineView struct {
	// Thread is zero until one is chosen.
	browse.Thread
	// Record is the decision that it was found by, or 0. OfUser says that it follows that one's user.
	Record int64
	OfUser bool
	// HasUser says that it could.
	HasUser bool
	Moments []moment
	// Earlier and Later are addresses, or empty.
	Earlier, Later string
	Crowded        bool
}

// A moment has an entry or an event.
type moment struct {
	Entry *entry
	Event *eventView
	// Causes are those events on the page for which the entry's call was distrusted.
	Causes []eventView
	// Whose is set where a timeline of several sessions turns to another. It is zero if that is not known.
	Whose *browse.Thread
}

type eventView struct {
	browse.Event
	// Led lists the records of the calls that were distrusted for it.
	Led []int64
}

// Badge says what it is, and for a result how far it is trusted.
func (e eventView) Badge() badge {
	switch {
	case e.Kind == intent.Prompt:
		return badge{"Prompt", "plain"}
	case e.Kind == intent.Gap:
		return badge{"Gap", "hold"}
	case e.Kind != intent.Result:
		return badge{"Damaged event", "block"}
	case e.Trusted:
		return badge{"Trusted result", "plain"}
	}
	return badge{"Untrusted result", "plain"}
}

func timeline(x *exchange) error {
	v := timelineView{Thread: browse.Thread{Subject: call.Subject{User: x.param("user"), Session: x.param("session")}}}
	if x.param("record") != "" {
		if err := v.findThread(x); err != nil {
			return err
		}
	}
	if v.Thread != (browse.Thread{}) {
		found, err := x.as.Timeline(x.Context(), v.Thread, cmp.Or(x.seq("at"), v.Record))
		if err != nil {
			return err
		}
		v.Earlier, v.Later, v.Crowded = x.withSeq("at", found.Earlier), x.withSeq("at", found.Later), found.Crowded
		v.addMoments(found.Moments, x.seq("record"))
	}
	return page(x, "timeline", frame{Title: "Timeline", Tab: "activity"}, v)
}

// withSeq is with for a place in the log. It returns "" for 0.
func (x *exchange) withSeq(name string, seq int64) string {
	if seq == 0 {
		return ""
	}
	return x.with(name, strconv.FormatInt(seq, 10))
}

// findThread goes by a record's own call, or else by that of another in its story. So no user's id need be in an address.
func (v *timelineView) findThread(x *exchange) error {
	p, err := x.as.Prove(x.Context(), x.seq("record"))
	if err != nil {
		return err
	}
	for _, r := range append([]browse.Row{{Entry: *p.Entry}}, p.Story...) {
		thread, ok := r.Thread()
		if !ok {
			continue
		}
		v.Thread, v.Record, v.HasUser, v.OfUser = thread, r.Seq, thread.User != "", x.param("of") == "user"
		if v.OfUser && !v.HasUser {
			return refusal.New(intent.CodeNotFound, "the call of record %d names no user", r.Seq)
		} else if v.OfUser {
			v.Agent, v.Session = "", ""
		}
		return nil
	}
	return refusal.New(intent.CodeNotFound, "record %d has no call, or that was erased, so its session is not known", p.Seq)
}

func (v *timelineView) addMoments(found []browse.Moment, current int64) {
	events, last := map[int64]*eventView{}, v.Thread
	for _, m := range found {
		var next moment
		if whose := cmp.Or(m.Session, new(browse.Thread)); *whose != last && v.Agent == "" {
			next.Whose, last = whose, *whose
		}
		if m.Event != nil {
			next.Event = &eventView{Event: *m.Event}
			events[m.Event.ID] = next.Event
		} else {
			next.Entry = new(entryOf(*m.Row))
			next.Entry.Current = m.Row.Seq == current
			for _, id := range slices.DeleteFunc(m.Row.Causes(), func(id int64) bool { return events[id] == nil }) {
				events[id].Led = append(events[id].Led, m.Row.Seq)
				next.Causes = append(next.Causes, *events[id])
			}
		}
		v.Moments = append(v.Moments, next)
	}
}
