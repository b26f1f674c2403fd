package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
)

const activityPage = 50

// A selection is one choice of what to show.
type selection struct {
	Label, Value string
	kind         audit.Type
}

var selections = []selection{
	{"Everything", "", ""}, {"Decisions", "decision", audit.Decision},
	{"Allowed", "allow", audit.Decision}, {"Redacted", "redact", audit.Decision}, {"Held", "hold", audit.Decision}, {"Blocked", "block", audit.Decision},
	{"Answers to holds", "approval", audit.Approval}, {"Outcomes", "outcome", audit.Outcome}, {"Runs", "run", audit.Run},
	{"Proposals", "proposal", audit.Proposal}, {"Answers to proposals", "change_answer", audit.ChangeAnswer},
	{"Freezes", "freeze", audit.Freeze}, {"Unfreezes", "unfreeze", audit.Unfreeze},
	{"Keys added", "key_added", audit.KeyAdded}, {"Keys revoked", "key_revoked", audit.KeyRevoked},
}

type activityView struct {
	Status       intent.Snapshot
	Verification verificationView
	Chart        chart
	Selections   []selection
	// These are the filters, as they were typed.
	Show, Agent, Tool, From, To string
	Filtered                    bool
	Records                     []audit.Record
	// Newest and Older are addresses, or empty. Short says that Older may find more for this very page.
	Newest, Older string
	Short         bool
}

func (v *activityView) query() (q audit.Query, _ error) {
	at := slices.IndexFunc(selections, func(s selection) bool { return s.Value == v.Show })
	if at < 0 {
		return q, refusal.New(intent.CodeBadInput, "choose what to show from the list")
	}
	if q = (audit.Query{Type: selections[at].kind, Agent: v.Agent, Tool: v.Tool}); string(q.Type) != v.Show {
		q.Action = intent.Action(v.Show)
	}
	for into, text := range map[*time.Time]string{&q.Since: v.From, &q.Until: v.To} {
		var err error
		if *into, err = time.Parse(time.DateOnly, text); err != nil && text != "" {
			return q, refusal.New(intent.CodeBadInput, "write a date as 2031-05-13")
		}
	}
	if v.To != "" {
		q.Until = q.Until.AddDate(0, 0, 1)
	}
	v.Filtered = q != audit.Query{}
	return q, nil
}

func activity(x *exchange) error {
	v := activityView{
		Verification: x.check.view(), Selections: selections,
		Show: x.param("show"), Agent: x.param("agent"), Tool: x.param("tool"), From: x.param("from"), To: x.param("to"),
	}
	q, err := v.query()
	if err != nil {
		return err
	}
	if q.To = x.seq("before"); q.To > 0 {
		v.Newest = x.with("before", "")
	}
	found, err := x.as.Search(x.Context(), q, activityPage)
	if err != nil {
		return err
	}
	if v.Records = found.Records; found.Older > 0 {
		v.Older, v.Short = x.with("before", strconv.FormatInt(found.Older, 10)), len(v.Records) < activityPage
	}
	if v.Status, err = x.as.Snapshot(x.Context()); err != nil {
		return err
	}
	if v.Chart, err = drawChart(x); err != nil {
		return err
	}
	return page(x, "activity", frame{Title: "Activity", Tab: "activity"}, v)
}
