package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/history"
)

const (
	maxExamples = 5
	// Past maxGroups, flips of a new sort are grouped by their actions alone.
	maxGroups = 200
	// Longer arguments are left out of examples.
	maxArgs = 4 << 10
)

type tally struct {
	Config
	intent.Replay
	groups map[string]*intent.Flip
	order  []*intent.Flip
}

func (t *tally) add(e *history.Entry, f Finding) error {
	if f.Cause == "" {
		t.Judged++
		if !differ(f.From, f.To) {
			return nil
		}
	}
	f.Sample = e.Sample()
	if f.Cause != "" {
		at := slices.IndexFunc(t.Unjudged, func(u intent.Unjudged) bool { return u.Cause == f.Cause })
		if at < 0 {
			at, t.Unjudged = len(t.Unjudged), append(t.Unjudged, intent.Unjudged{Cause: f.Cause, Example: f.Sample, Why: f.Why})
		}
		t.Unjudged[at].Count++
	} else {
		group := t.group(f)
		t.Flipped, group.Count = t.Flipped+1, group.Count+1
		wanted := len(group.Examples) < maxExamples
		if t.WithArgs && (wanted || t.Each != nil) {
			if args := e.Shown().Literal(); len(args) <= maxArgs {
				f.Args = args
			}
		}
		if wanted {
			group.Examples = append(group.Examples, f.Sample)
		}
	}
	if t.Each == nil {
		return nil
	}
	return t.Each(f)
}

func (t *tally) group(f Finding) *intent.Flip {
	key := fmt.Sprintf("%#v %#v %t", f.From, f.To, f.Observed)
	if t.groups[key] == nil && len(t.groups) >= maxGroups {
		f.From, f.To = intent.Ruling{Action: f.From.Action}, intent.Ruling{Action: f.To.Action}
		key = fmt.Sprint(f.From.Action, f.To.Action, f.Observed)
	}
	if t.groups[key] == nil {
		t.groups[key] = &intent.Flip{From: f.From, To: f.To, Observed: f.Observed}
		t.order = append(t.order, t.groups[key])
	}
	return t.groups[key]
}

// flips puts the largest groups first.
func (t *tally) flips() (all []intent.Flip) {
	for _, group := range t.order {
		all = append(all, *group)
	}
	slices.SortStableFunc(all, func(a, b intent.Flip) int { return cmp.Compare(b.Count, a.Count) })
	return all
}
