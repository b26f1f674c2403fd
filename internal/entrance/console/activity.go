package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/browse"
)

const activityPage = 50

// A selection is one choice of what to show.
type selection struct {
	Label, Value string
	kind         audit.Type
}

var selections = []selection{
	{"Everything", "", ""}, {"Decisions", "decision", audit.Decision},
	{"Allowed", "allow", audit.Decision}, {"Redacted", "redact", audit.Decision},
	{"Held", "hold", audit.Decision}, {"Blocked", "block", audit.Decision},
	{"Answers to holds", "approval", audit.Approval}, {"Outcomes", "outcome", audit.Outcome}, {"Runs", "run", audit.Run},
	{"Results masked or withheld", "result", audit.Result},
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
	Show, Agent, Tool, User, Session, From, To string
	Filtered                                   bool
	Records                                    []audit.Record
	// Newest and Older are addresses, or empty. Short says that Older may find more for this very page.
	Newest, Older string
	Short         bool
}

func (v *activityView) query() (q audit.Query, _ error) {
	at := slices.IndexFunc(selections, func(s selection) bool { return s.Value == v.Show })
	if at < 0 {
		return q, refusal.New(intent.CodeBadInput, "choose what to show from the list")
	}
	q = audit.Query{Type: selections[at].kind, Agent: v.Agent, Tool: v.Tool, User: v.User, Session: v.Session}
	if string(q.Type) != v.Show {
		q.Action = intent.Action(v.Show)
	}
	for into, text := range map[*time.Time]string{&q.Since: v.From, &q.Until: v.To} {
		day, err := time.Parse(time.DateOnly, text)
		if err != nil && text != "" {
			return q, refusal.New(intent.CodeBadInput, "write a date as 2031-05-13")
		}
		*into = day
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
		User: x.param("user"), Session: x.param("session"),
	}
	q, err := v.query()
	if err != nil {
		return err
	}
	q.To = x.seq("before")
	if q.To > 0 {
		v.Newest = x.with("before", "")
	}
	found, err := x.as.Search(x.Context(), q, activityPage)
	if err != nil {
		return err
	}
	v.Records = found.Records
	if found.Older > 0 {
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

// A period is how much time a chart shows, in bars of one span each.
type period struct {
	Name, Each string
	span       time.Duration
	bars       int
	layout     string
}

var periods = []period{
	{"hour", "a minute", time.Minute, 60, "15:04"},
	{"day", "half an hour", 30 * time.Minute, 48, "15:04"},
	{"week", "four hours", 4 * time.Hour, 42, "Mon 15:04"},
	{"month", "a day", 24 * time.Hour, 30, "2 Jan"},
}

// A chart has a unit of width for each bar, and a unit of height for each decision.
type chart struct {
	period
	Periods []periodLink
	Bars    []bar
	Top     int64
	Total   browse.Tally
	Labels  []string
}

type periodLink struct{ Name, Address string }

type bar struct {
	browse.Tally
	Start string
	Parts []part
}

type part struct {
	Action    string
	Y, Height int64
}

func total(t browse.Tally) int64 { return t.Allow + t.Redact + t.Hold + t.Block }

// choosePeriod returns the one that is asked for. The default is the day, or the hour if all of the day's decisions fall in it.
func choosePeriod(x *exchange) (period, error) {
	if at := slices.IndexFunc(periods, func(p period) bool { return p.Name == x.param("period") }); at >= 0 {
		return periods[at], nil
	}
	hour, day := periods[0], periods[1]
	_, counts, err := x.as.Tallies(x.Context(), day.span, day.bars)
	if err == nil && !slices.ContainsFunc(counts[:day.bars-2], func(t browse.Tally) bool { return total(t) > 0 }) {
		return hour, nil
	}
	return day, err
}

func drawChart(x *exchange) (c chart, err error) {
	if c.period, err = choosePeriod(x); err != nil {
		return c, err
	}
	start, counts, err := x.as.Tallies(x.Context(), c.span, c.bars)
	if err != nil {
		return c, err
	}
	for _, p := range periods {
		c.Periods = append(c.Periods, periodLink{p.Name, x.with("period", p.Name)})
	}
	for _, t := range counts {
		c.Top = max(c.Top, total(t))
		c.Total.Allow += t.Allow
		c.Total.Redact += t.Redact
		c.Total.Hold += t.Hold
		c.Total.Block += t.Block
	}
	c.Top = roundUp(c.Top)
	for i, t := range counts {
		b, y := bar{Tally: t, Start: start.Add(time.Duration(i) * c.span).Format(c.layout)}, c.Top
		for _, p := range []part{{"allow", 0, t.Allow}, {"redact", 0, t.Redact}, {"hold", 0, t.Hold}, {"block", 0, t.Block}} {
			y -= p.Height
			if p.Height > 0 {
				b.Parts = append(b.Parts, part{p.Action, y, p.Height})
			}
		}
		c.Bars = append(c.Bars, b)
		if i%(c.bars/3) == 0 {
			c.Labels = append(c.Labels, b.Start)
		}
	}
	return c, nil
}

// roundUp gives the top of the scale, which is 0 for an empty chart.
func roundUp(n int64) int64 {
	unit := int64(1)
	for unit*10 < n {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}
