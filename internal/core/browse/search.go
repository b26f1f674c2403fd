package browse

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/state/store"
)

// These bounds keep a search's time the same however long the log is.
const (
	// reach is how many records are looked through where no index helps, and textReach how many with their calls.
	reach, textReach = 50_000, 10_000
	// maxRead is how many of those are parsed, and readCall is the size of the longest call among them that is.
	maxRead, readCall = 1000, 16 << 10
)

// A Search selects records by more than a Query does. Its From and Newest are ignored.
type Search struct {
	audit.Query
	// WouldStop selects the calls that observe mode let run, and enforcing would have held or blocked.
	WouldStop bool
	// Request is a request's id, and Rule a rule's.
	Request, Rule string
	// Approver is part of a person's name. It selects their answers, to the holds that the other fields select.
	Approver string
	// Text is part of a name, a reason or a call, in any case.
	Text string
}

// A Found is a page of records, newest first.
type Found struct {
	Rows []Row
	// Older, if not 0, is the To that carries the search on.
	Older int64
}

// Search returns up to limit of the newest records that s selects. It may stop short of that.
func (b Browser) Search(ctx context.Context, s Search, limit int) (Found, error) {
	return proving(ctx, b, func(w *witness) (found Found, _ error) {
		n, err := w.narrow(s)
		if err != nil || n.empty {
			return found, err
		}
		if s.Approver != "" {
			if n.Filter, err = w.answersAmong(n); err != nil {
				return found, err
			}
		}
		if found.Rows, err = w.rows(n.Filter, limit+1); err != nil {
			return found, err
		}
		found.Older = n.stopped
		if len(found.Rows) > limit {
			found.Rows, found.Older = found.Rows[:limit], found.Rows[limit-1].Seq
		}
		return found, w.link(found.Rows)
	})
}

// A narrowed search is a filter that the store can answer quickly.
type narrowed struct {
	store.Filter
	// empty says that the log has no record in the search's time.
	empty bool
	// stopped, if not 0, is the least seq that was looked at, where there are earlier ones in that time.
	stopped int64
	// answers are the approver's. The filter then selects what those are about.
	answers []audit.Record
}

// limit has the filter look through no more than so many records.
func (n *narrowed) limit(records int64) {
	if !n.Indexed() && n.To-records > n.From {
		n.From, n.stopped = n.To-records, n.To-records
	}
}

func (w *witness) narrow(s Search) (n narrowed, err error) {
	n.Filter = filter(s.Query)
	n.WouldStop, n.Request, n.Rule, n.Text, n.Newest = s.WouldStop, s.Request, s.Rule, s.Text, true
	n.From, n.To, err = w.Store.Span(s.Since, s.Until, w.Seal.Size)
	n.To = min(n.To, cmp.Or(s.To, n.To))
	n.empty = n.To <= n.From
	if err != nil || n.empty {
		return n, err
	}
	if s.Approver != "" {
		if err := w.narrowToApprover(&n, s.Approver); err != nil {
			return n, err
		}
	}
	if s.Text == "" {
		n.limit(reach)
		return n, nil
	}
	// The store also finds the text in keys, hashes and signatures.
	n.limit(textReach)
	f := n.Filter
	f.WithCalls, f.MaxCall = true, readCall
	rows, err := w.sample(&n, f)
	n.Among, n.Text = []int64{}, ""
	for _, row := range rows {
		if mentions(row, s.Text) {
			n.Among = append(n.Among, row.Seq)
		}
	}
	return n, err
}

// sample returns the latest maxRead rows that f selects, and notes in n if there may be more.
func (w *witness) sample(n *narrowed, f store.Filter) ([]store.Record, error) {
	rows, err := w.Store.Records(f, maxRead)
	if len(rows) == maxRead {
		n.stopped = max(n.stopped, rows[maxRead-1].Seq)
	}
	return rows, err
}

// narrowToApprover applies the search's time to the answers, since what they are about may be older.
func (w *witness) narrowToApprover(n *narrowed, name string) error {
	f := store.Filter{From: n.From, To: n.To, Answers: true, Newest: true}
	if n.Type == string(audit.Approval) || n.Type == string(audit.ChangeAnswer) {
		f.Type, n.Type = n.Type, ""
	}
	rows, err := w.sample(n, f)
	n.From, n.Since, n.Among = 0, time.Time{}, []int64{}
	for _, row := range rows {
		if r := parsed(row); contains(r.By, name) {
			n.answers, n.Among = append(n.answers, r), append(n.Among, cmp.Or(r.About, r.Seq)) // One that was signed ahead is about nothing.
		}
	}
	return err
}

// answersAmong selects those of the approver's answers that are about what n selects.
func (w *witness) answersAmong(n narrowed) (store.Filter, error) {
	subjects, err := w.Store.Records(n.Filter, maxRead)
	f := store.Filter{Among: []int64{}, Newest: true}
	for _, r := range n.answers {
		if slices.ContainsFunc(subjects, func(subject store.Record) bool { return subject.Seq == cmp.Or(r.About, r.Seq) }) {
			f.Among = append(f.Among, r.Seq)
		}
	}
	return f, err
}

func contains(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// mentions reports whether a text is in what people read of a record. For a call that was too long to read, it takes the store's word.
func mentions(row store.Record, text string) bool {
	r := parsed(row)
	texts := slices.Concat(r.Reasons, r.Rules, r.Findings,
		[]string{r.Agent, r.Tool, r.By, r.ApprovalID, r.Change, r.Name, jsonv.Own([]byte(r.Statement)).Get("reason").Text})
	if r.Identity != nil {
		texts = append(texts, r.Identity.Name)
	}
	return row.Call == nil && row.Salt != nil || contains(strings.Join(texts, "\n"), text) || inValues(jsonv.Own(row.Call).Get("intent"), text)
}

func inValues(v jsonv.Value, text string) bool {
	return contains(v.Text, text) || slices.ContainsFunc(v.Items(), func(item jsonv.Value) bool { return inValues(item, text) })
}
