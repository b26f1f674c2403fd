package requests

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// A Tray is a part of the queue.
type Tray int

// The trays. A request may be in several.
const (
	// Mine has those that the principal's approval would count for.
	Mine Tray = iota
	// Open has all that are pending or approved.
	Open
	// Signed has those with an approval that is not yet spent.
	Signed
	// Lapsed has those that expired within lapsedFor, the latest first.
	Lapsed
	trays
)

const (
	lapsedFor = 24 * time.Hour
	// MaxListed is the size of the largest call that is read for a list.
	MaxListed = 16 << 10
)

// A Selection is a page of a tray. An empty Agent, Tool or Text selects all, and Text is a part of an id or a call.
type Selection struct {
	Tray              Tray
	Agent, Tool, Text string
	Skip, Limit       int
}

// A Listing is what a Selection finds.
type Listing struct {
	// Requests are in the order in which they expire. Each has its call and its outlook, unless the call is long, gone or damaged.
	Requests []intent.Approval
	More     bool
	Now      time.Time
	// Counts, Agents and Tools are of the whole queue, whatever is selected.
	Counts        [trays]int
	Agents, Tools []string
}

// List returns a page of the queue. With no Limit it just counts.
func (in Inbox) List(ctx context.Context, s Selection) (Listing, error) {
	return access.Read(ctx, in.Log, identity.Read, func(v access.View) (l Listing, _ error) {
		filters, err := l.count(v)
		if err != nil || s.Limit == 0 || l.Counts[s.Tray] == 0 {
			return l, err
		}
		f := filters[s.Tray]
		f.Agent, f.Tool, f.Text = s.Agent, s.Tool, s.Text
		rows, err := v.Store.Queued(f, s.Skip, s.Limit+1)
		l.More = len(rows) > s.Limit
		for _, row := range rows[:min(len(rows), s.Limit)] {
			r, err := in.listed(v, row)
			if err != nil {
				return l, err
			}
			l.Requests = append(l.Requests, r)
		}
		return l, err
	})
}

// count fills in all but the page, and returns the filter of each tray. A row does not say whether
// its approvals still count, so the few requests that have any are read one by one.
func (l *Listing) count(v access.View) (filters [trays]store.QueueFilter, _ error) {
	now, since := v.Now.UnixMicro(), v.Now.Add(-lapsedFor).UnixMicro()
	piles, err := v.Store.Piles(since, now)
	if err != nil {
		return filters, err
	}
	mine, signed := store.QueueFilter{After: now, Needs: []string{}}, store.QueueFilter{After: now, IDs: []string{}}
	for _, pile := range piles {
		var needs []intent.Requirement
		_ = json.Unmarshal([]byte(pile.Needs), &needs) // One that is damaged is nobody's.
		if approval.Eligible(v.Who.Identity, needs) {
			mine.Needs = append(mine.Needs, pile.Needs)
			l.Counts[Mine] += pile.Open
		}
		l.Counts[Open] += pile.Open
		l.Counts[Lapsed] += pile.Lapsed
		l.Agents, l.Tools = append(l.Agents, pile.Agent), append(l.Tools, pile.Tool)
	}
	l.Now, l.Agents, l.Tools, mine.Needs = v.Now, distinct(l.Agents), distinct(l.Tools), distinct(mine.Needs)
	granted, err := withGrants(v)
	for _, r := range granted {
		signed.IDs = append(signed.IDs, r.ID)
		if approval.Eligible(v.Who.Identity, r.Requires) && !MayApprove(v.Who.Identity, r.Approval) {
			mine.NotIDs = append(mine.NotIDs, r.ID)
		}
	}
	l.Counts[Mine] -= len(mine.NotIDs)
	l.Counts[Signed] = len(signed.IDs)
	return [trays]store.QueueFilter{Mine: mine, Open: {After: now}, Signed: signed, Lapsed: {After: since, Until: now, Latest: true}}, err
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// withGrants returns the open requests that have an approval in force.
func withGrants(v access.View) (found []*Request, _ error) {
	for ids := range slices.Chunk(slices.Collect(maps.Keys(v.Control[kindGrants])), 500) {
		rows, err := v.Store.Queued(store.QueueFilter{After: v.Now.UnixMicro(), IDs: ids}, 0, len(ids))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if r, damaged := decode(v, &row.RequestRow); damaged == nil && len(r.Answers) > 0 {
				found = append(found, r)
			}
		}
	}
	return found, nil
}

// listed lets no one damaged request take the list with it.
func (in Inbox) listed(v access.View, row store.QueuedRow) (intent.Approval, error) {
	r, _ := decode(v, &row.RequestRow)
	if r == nil {
		return intent.Approval{ID: row.ID, Agent: row.Agent, Record: row.Record, Expires: time.UnixMicro(row.Expires)}, nil
	}
	if row.Bytes > MaxListed {
		return r.Approval, nil
	}
	entry, err := r.entry(v)
	if refusal.Is(err) || isTampered(err) {
		return r.Approval, nil
	} else if err != nil {
		return r.Approval, err
	}
	r.Call = jsonv.Member(entry.Stored, "intent")
	err = in.foresee(v, r, entry)
	return r.Approval, err
}

// MayApprove reports whether who's approval would count, and they have not given it.
func MayApprove(who intent.Identity, a intent.Approval) bool {
	return a.Status == intent.Pending && approval.Eligible(who, a.Requires) &&
		!slices.ContainsFunc(a.Answers, func(given intent.Answer) bool { return given.By == who.Name })
}
