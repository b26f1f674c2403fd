package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core/requests"
)

// justBefore is how many moments a dossier has.
const justBefore = 8

// A ProvenDossier has its answers from the signed log. One that is not proven has just its Record.
type ProvenDossier struct {
	requests.Dossier
	// Void has the approvals of an open request that no longer count.
	Void []audit.Record
	// Before is the latest that came before the hold in its session or, with none, for its user. It is oldest first.
	Before []Moment
}

// ProveDossier refuses one whose hold has been changed.
func (b Browser) ProveDossier(ctx context.Context, d requests.Dossier) (ProvenDossier, error) {
	return proving(ctx, b, func(w *witness) (p ProvenDossier, _ error) {
		hold, err := w.entry(d.Record)
		if err != nil {
			return p, err
		}
		given, err := w.following([]int64{d.Record})
		p.Dossier = d
		p.takeAnswers(given)
		var failed error
		if of, known := (Row{Entry: *hold}).Thread(); known && of.User+of.Session != "" {
			p.Before, failed = w.before(of, d.Record)
		}
		return p, cmp.Or(err, failed)
	})
}

// takeAnswers lets the request's row say which answers count, and nothing of what they were.
func (p *ProvenDossier) takeAnswers(given []Row) {
	given = slices.DeleteFunc(given, func(r Row) bool { return r.Type != audit.Approval })
	p.Answers = slices.Clone(p.Answers)
	for i, a := range p.Answers {
		p.Answers[i] = intent.Answer{Record: a.Record}
		if at := slices.IndexFunc(given, func(r Row) bool { return r.Seq == a.Record }); at >= 0 {
			r := given[at]
			p.Answers[i] = intent.Answer{
				Record: r.Seq, By: r.By, Verdict: r.Verdict,
				Reason: jsonv.Own([]byte(r.Statement)).Get("reason").Text, Note: jsonv.Own(r.Stored).Get("note").Text,
			}
		}
	}
	for _, r := range given {
		counts := slices.ContainsFunc(p.Answers, func(a intent.Answer) bool { return a.By == r.By })
		if (p.Status == intent.Pending || p.Status == intent.Approved) && r.Verdict == intent.Approve && !counts {
			p.Void = append(p.Void, r.Record)
		}
	}
}

func (w *witness) before(of Thread, seq int64) (moments []Moment, _ error) {
	if of.Session == "" {
		of.Agent = ""
	}
	f := of.filter()
	f.To, f.Newest = seq, true
	calls, err := w.rows(f, justBefore)
	events, failed := w.Store.Events(w.eventLike(of), seq, false, justBefore)
	for _, row := range slices.DeleteFunc(calls, of.lacks) {
		moments = append(moments, Moment{Row: &row})
	}
	for _, event := range slices.Backward(eventsOf(events)) {
		moments = append(moments, Moment{Event: &event})
	}
	slices.SortStableFunc(moments, Moment.compare)
	return moments[max(0, len(moments)-justBefore):], cmp.Or(err, failed)
}
