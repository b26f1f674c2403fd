package console

import (
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/browse"
)

const (
	activityPage = 50
	wouldStop    = "would-stop"
	// minuteLayout is that of an input of the type datetime-local.
	minuteLayout = "2006-01-02T15:04"
)

// A selection is one choice of what to show.
type selection struct {
	Label, Value string
	kind         audit.Type
}

var selections = []selection{
	{"Everything", "", ""}, {"Decisions", "decision", audit.Decision},
	{"Allowed", "allow", audit.Decision}, {"Redacted", "redact", audit.Decision},
	{"Held", "hold", audit.Decision}, {"Blocked", "block", audit.Decision},
	{"Would have been stopped", wouldStop, audit.Decision},
	{"Answers to holds", "approval", audit.Approval}, {"Outcomes", "outcome", audit.Outcome}, {"Runs", "run", audit.Run},
	{"Results masked or withheld", "result", audit.Result},
	{"Proposals", "proposal", audit.Proposal}, {"Answers to proposals", "change_answer", audit.ChangeAnswer},
	{"Freezes", "freeze", audit.Freeze}, {"Unfreezes", "unfreeze", audit.Unfreeze},
	{"Keys added", "key_added", audit.KeyAdded}, {"Keys revoked", "key_revoked", audit.KeyRevoked},
}

// filters are the fields of Activity's form, as they were typed.
type filters struct {
	Text, Show, Agent, Tool, User, Session, Approver, Request, Rule string
	// From and To are minutes in UTC, both included.
	From, To string
}

func filtersOf(x *exchange) filters {
	f := filters{
		Text: x.param("q"), Show: x.param("show"), Agent: x.param("agent"), Tool: x.param("tool"),
		User: x.param("user"), Session: x.param("session"), Approver: x.param("approver"), Request: x.param("request"),
		Rule: x.param("rule"), From: x.param("from"), To: x.param("to"),
	}
	if len(f.From) == len(time.DateOnly) {
		f.From += "T00:00"
	}
	if len(f.To) == len(time.DateOnly) {
		f.To += "T23:59"
	}
	return f
}

// More reports whether a field is filled in that the form otherwise folds away.
func (f filters) More() bool { return f != filters{Text: f.Text, Show: f.Show} }

// Any reports whether any is.
func (f filters) Any() bool { return f != filters{} }

func (f filters) search() (s browse.Search, _ error) {
	at := slices.IndexFunc(selections, func(s selection) bool { return s.Value == f.Show })
	if at < 0 {
		return s, refusal.New(intent.CodeBadInput, "choose what to show from the list")
	}
	s = browse.Search{Text: f.Text, Approver: f.Approver, Request: f.Request, Rule: f.Rule, WouldStop: f.Show == wouldStop}
	s.Query = audit.Query{Type: selections[at].kind, Agent: globOf(f.Agent), Tool: globOf(f.Tool), User: f.User, Session: f.Session}
	if string(s.Type) != f.Show && !s.WouldStop {
		s.Action = intent.Action(f.Show)
	}
	for into, text := range map[*time.Time]string{&s.Since: f.From, &s.Until: f.To} {
		minute, err := time.Parse(minuteLayout, text)
		if err != nil && text != "" {
			return s, refusal.New(intent.CodeBadInput, "write a date as 2031-05-13, or with a time in UTC as 2031-05-13T09:30")
		}
		*into = minute
	}
	if f.To != "" {
		s.Until = s.Until.Add(time.Minute)
	}
	if f.To != "" && !s.Since.Before(s.Until) {
		return s, refusal.New(intent.CodeBadInput, "the time in To is before that in From; swap them")
	}
	return s, nil
}

// globOf takes a name in quotes as whole, one with a * as a glob, and any other as part of a name.
func globOf(typed string) string {
	switch {
	case len(typed) > 2 && strings.HasPrefix(typed, `"`) && strings.HasSuffix(typed, `"`):
		return typed[1 : len(typed)-1]
	case typed == "" || strings.Contains(typed, "*"):
		return typed
	}
	return "*" + typed + "*"
}

type activityView struct {
	filters
	Selections   []selection
	Status       intent.Snapshot
	Verification verificationView
	// Chart is nil for records that are not decisions, and past the first page.
	Chart   *chart
	Entries []entry
	// Newest and Older are addresses, or empty. Short says that Older may find more for this very page.
	Newest, Older string
	Short         bool
}

func activity(x *exchange) error {
	v := activityView{filters: filtersOf(x), Selections: selections}
	s, err := v.search()
	if err != nil {
		return err
	}
	s.To = x.seq("before")
	found, err := x.as.Search(x.Context(), s, activityPage)
	if err != nil {
		return err
	}
	v.Entries, v.Older, v.Short = entriesOf(found.Rows), x.withSeq("before", found.Older), len(found.Rows) < activityPage
	if s.To > 0 {
		v.Newest = x.with("before", "")
	} else if s.Type == "" || s.Type == audit.Decision {
		if v.Chart, err = drawChart(x, s, found.Rows); err != nil {
			return err
		}
	}
	if v.Status, err = x.as.Snapshot(x.Context()); err != nil {
		return err
	}
	v.Verification = x.check.view(x) // It comes last, since the search may have found a fault.
	return page(x, "activity", frame{Title: "Activity", Tab: "activity"}, v)
}
