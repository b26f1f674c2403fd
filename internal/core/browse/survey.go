package browse

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/store"
)

// maxCounted is how many records are looked through for WouldStop, which the running tallies cannot tell.
const maxCounted = 5000

// A Tally counts decisions by action. Those that WouldStop are not also in Allow.
type Tally struct {
	store.Tally
	WouldStop int64
}

// A Survey sums up the decisions that a search selects. Its counts are the store's, and are not proven.
type Survey struct {
	// Tallies has one for each span of time.
	Tallies []Tally
	// Coarse says that Allow includes the calls that would have been stopped.
	Coarse bool
	// Rules has those that ask most first.
	Rules []RuleCount
	// TalliesFrom and RulesFrom, if not zero, are where counting stopped: nothing earlier is in those.
	TalliesFrom, RulesFrom time.Time
}

// A RuleCount says how often one of an agent's rules asked people, and what they said. A repeat of a waiting call is no new question.
type RuleCount struct {
	Agent string
	// Rule is empty for holds that no rule caused, which go by their Code.
	Rule, Code                string
	Asked, Approved, Rejected int64
}

// Now is the log's present time.
func (b Browser) Now(ctx context.Context) (time.Time, error) {
	return access.Read(ctx, b.Log, identity.Read, func(v access.View) (time.Time, error) { return v.Now, nil })
}

// Survey counts in spans of whole minutes, from s.Since to s.Until. With an Approver, it counts the holds that they answered.
func (b Browser) Survey(ctx context.Context, s Search, span time.Duration) (Survey, error) {
	return proving(ctx, b, func(w *witness) (v Survey, _ error) {
		v.Tallies = make([]Tally, (s.Until.Sub(s.Since)+span-1)/span)
		plain := s == Search{Query: audit.Query{Type: s.Type, Since: s.Since, Until: s.Until}}
		s.Type = audit.Decision
		n, err := w.narrow(s)
		if err != nil || n.empty || len(v.Tallies) == 0 {
			return v, err
		}
		if plain {
			err = w.tally(&v, n, span)
		} else {
			n.Since = s.Since
			err = w.count(&v, n, span)
		}
		if err != nil || s.WouldStop || s.Action != "" && s.Action != intent.Hold {
			return v, err
		}
		n.Action = string(intent.Hold)
		if n.Among == nil { // Holds have an index, by which the search may reach further.
			s.Action = intent.Hold
			if n, err = w.narrow(s); err != nil {
				return v, err
			}
		}
		return v, w.countRules(&v, n)
	})
}

// tally reads the running tallies. The last span may be a short one.
func (w *witness) tally(v *Survey, n narrowed, span time.Duration) error {
	v.Coarse, n.WouldStop = n.To-n.From > maxCounted, true
	if !v.Coarse {
		if err := w.count(v, n, span); err != nil {
			return err
		}
	}
	last := len(v.Tallies) - 1
	rest := n.Since.Add(time.Duration(last) * span)
	whole, err := w.Tallies(w.Store, n.Since, span, last+1)
	short, failed := w.Tallies(w.Store, rest, n.Until.Sub(rest), 2) // The last of any runs up to the present.
	if err := cmp.Or(err, failed); err != nil {
		return err
	}
	whole[last] = short[0]
	for i, t := range whole {
		t.Allow = max(0, t.Allow-v.Tallies[i].WouldStop)
		v.Tallies[i].Tally = t
	}
	return nil
}

func (w *witness) count(v *Survey, n narrowed, span time.Duration) error {
	counts, err := w.Store.Counts(n.Filter, span, reach)
	if err != nil {
		return err
	}
	total, first := int64(0), n.To
	for _, c := range counts {
		total, first = total+c.Records, min(first, c.First)
		t := &v.Tallies[c.Span] // The filter keeps it within the spans.
		switch action := intent.Action(c.Action); {
		case c.WouldStop && action == intent.Allow:
			t.WouldStop += c.Records
		case action == intent.Allow:
			t.Allow += c.Records
		case action == intent.Redact:
			t.Redact += c.Records
		case action == intent.Hold:
			t.Hold += c.Records
		default:
			t.Block += c.Records
		}
	}
	if total == reach && first > n.From {
		n.stopped = first
	}
	v.TalliesFrom, err = w.timeOf(n.stopped)
	return err
}

// timeOf returns the zero time for seq 0.
func (w *witness) timeOf(seq int64) (time.Time, error) {
	rows, err := w.Store.Records(store.Filter{From: seq}, 1)
	if seq == 0 || len(rows) == 0 {
		return time.Time{}, err
	}
	return time.UnixMicro(rows[0].Time), nil
}

func (w *witness) countRules(v *Survey, n narrowed) error {
	rows, err := w.sample(&n, n.Filter)
	if err != nil {
		return err
	}
	questions, seqs := map[string]audit.Record{}, []int64{}
	for _, row := range rows { // The earliest hold of a request comes last, and is the one that is answered.
		r := parsed(row)
		questions[cmp.Or(r.ApprovalID, strconv.FormatInt(r.Seq, 10))], seqs = r, append(seqs, r.Seq)
	}
	verdicts, err := w.verdicts(seqs)
	if err != nil {
		return err
	}
	counts := map[[3]string]RuleCount{}
	for _, r := range questions {
		if len(r.Rules) > 0 {
			r.Code = ""
		} else {
			r.Rules = []string{""}
		}
		for _, rule := range r.Rules {
			key := [3]string{r.Agent, rule, r.Code}
			c := cmp.Or(counts[key], RuleCount{Agent: r.Agent, Rule: rule, Code: r.Code})
			c.add(verdicts[r.Seq])
			counts[key] = c
		}
	}
	v.Rules = slices.SortedFunc(maps.Values(counts), func(a, b RuleCount) int {
		return cmp.Or(cmp.Compare(b.Asked, a.Asked), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Agent, b.Agent))
	})
	v.RulesFrom, err = w.timeOf(n.stopped)
	return err
}

func (c *RuleCount) add(verdict intent.Verdict) {
	c.Asked++
	switch verdict {
	case intent.Approve:
		c.Approved++
	case intent.Reject:
		c.Rejected++
	}
}

// verdicts gives people's last word on each of some holds. Where the host's own user was asked, a call that succeeded had their yes.
func (w *witness) verdicts(holds []int64) (map[int64]intent.Verdict, error) {
	rows, err := w.Store.Records(store.Filter{Following: holds}, math.MaxInt32)
	verdicts := map[int64]intent.Verdict{}
	for _, row := range rows {
		r := parsed(row)
		verdicts[r.About] = r.Verdict
		if r.Outcome == intent.Succeeded {
			verdicts[r.About] = intent.Approve
		}
	}
	return verdicts, err
}
