package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// A Proven entry is in the signed log, as it was written.
type Proven struct {
	*ledger.Entry
	// Story has, oldest first, the hold, answers, release and outcome that it is one of, or its change's proposal and answer.
	Story []Row
	// Causes has the results for which the story's first call was distrusted, as far as they are still kept.
	Causes []Event
}

// Prove returns a record with its call, and refuses one that has been changed.
func (b Browser) Prove(ctx context.Context, seq int64) (Proven, error) {
	return proving(ctx, b, func(w *witness) (p Proven, err error) {
		if p.Entry, err = w.entry(seq); err != nil {
			return p, err
		}
		if err := w.checkErased(p.Entry); err != nil {
			return p, err
		}
		if p.Story, err = w.story(p.Entry); err != nil {
			return p, err
		}
		causes, err := w.Store.EventsAmong(append(p.Story[0].Causes(), Row{Entry: *p.Entry}.Causes()...))
		p.Causes = eventsOf(causes)
		return p, err
	})
}

// Causes returns the ids of the events for which a decision's call was distrusted.
func (r Row) Causes() (ids []int64) {
	_ = json.Unmarshal(jsonv.Member(r.Stored, "causes"), &ids) // Most have none.
	return ids
}

// story follows the links between records, from one of them, until there are no more.
func (w *witness) story(from *ledger.Entry) ([]Row, error) {
	story, traced := []Row{{Entry: *from}}, false
	for i := 0; i < len(story); i++ {
		r := story[i]
		if !r.Proven() || r.Seq == 0 {
			continue
		}
		named, err := w.among(slices.DeleteFunc(append([]int64{r.About}, r.Approvals...), func(seq int64) bool { return seq == 0 }))
		later, failed := w.following([]int64{r.Seq})
		if err := cmp.Or(err, failed); err != nil {
			return nil, err
		}
		linked := slices.Concat(named, later)
		if r.ApprovalID != "" && !traced {
			ends, err := w.endsOf(r.ApprovalID)
			if err != nil {
				return nil, err
			}
			linked, traced = append(linked, ends...), true
		}
		for _, row := range linked {
			if !slices.ContainsFunc(story, func(known Row) bool { return known.Seq == row.Seq }) {
				story = append(story, row)
			}
		}
	}
	slices.SortFunc(story, func(a, b Row) int { return cmp.Compare(a.Seq, b.Seq) })
	return story, nil
}

// endsOf returns the record that opened a request, and any that released its call. Neither names the other.
func (w *witness) endsOf(request string) ([]Row, error) {
	f := store.Filter{Request: request}
	queued, err := w.Store.Request(request)
	if err != nil {
		return nil, err
	}
	// The queue's row is not proven. It spares a search just if the log agrees with it.
	if queued != nil {
		if hold, _ := w.Store.Record(queued.Record); hold != nil && parsed(*hold).ApprovalID == request {
			f.From = queued.Record
		}
	}
	first, err := w.rows(f, 1)
	if len(first) == 0 {
		return nil, err
	}
	f.From, f.Released = first[0].Seq, true
	release, failed := w.rows(f, 1)
	if len(release) == 0 && failed == nil && queued != nil {
		release, failed = w.ranAnyway(first[0], *queued)
	}
	return append(first, release...), cmp.Or(err, failed)
}

// ranAnyway returns any release that came without the request, as after a change of policy. Its record does not name the
// request, so it counts just if it is proven to have the hold's agent, tool, user and arguments.
func (w *witness) ranAnyway(hold Row, queued store.RequestRow) ([]Row, error) {
	var a intent.Approval
	_ = json.Unmarshal([]byte(queued.Detail), &a) // One that is damaged names no release.
	if a.Released <= hold.Seq || hold.Stored == nil {
		return nil, nil
	}
	rows, err := w.rows(store.Filter{Among: []int64{a.Released}, Released: true}, 1)
	held := jsonv.Own(hold.Stored).Get("intent")
	return slices.DeleteFunc(rows, func(r Row) bool {
		ran := jsonv.Own(r.Stored).Get("intent")
		differs := func(key string) bool { return !jsonv.Equal(held.Get(key), ran.Get(key)) }
		return r.Damaged || slices.ContainsFunc([]string{"agent", "tool", "user", "args"}, differs)
	}), err
}

// parsed proves nothing. It returns the zero Record for one that is damaged.
func parsed(row store.Record) audit.Record {
	r, _ := audit.Parse(row.Body)
	return r
}
