package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core/browse"
)

const (
	day     = 24 * time.Hour
	maxBars = 60
	// shownRules is how many rules are listed.
	shownRules = 10
)

// A period is a length of time up to the present, in bars of one span each.
type period struct {
	Name string
	span time.Duration
	bars time.Duration
}

var periods = []period{{"hour", time.Minute, 60}, {"day", 30 * time.Minute, 48}, {"week", 4 * time.Hour, 42}, {"month", day, 30}}

// spans are the lengths that a bar may have.
var spans = []struct {
	length time.Duration
	name   string
}{
	{time.Minute, "a minute"}, {5 * time.Minute, "five minutes"}, {30 * time.Minute, "half an hour"}, {time.Hour, "an hour"},
	{4 * time.Hour, "four hours"}, {day, "a day"}, {7 * day, "a week"}, {30 * day, "30 days"}, {365 * day, "a year"},
}

// A chart has a unit of width for each bar, and a unit of height for each decision.
type chart struct {
	browse.Survey
	// Period is empty, like Periods, if the filters give the time.
	Period       string
	Periods      []link
	Since, Until time.Time
	// Each is the length of a bar.
	Each   string
	Bars   []bar
	Labels []time.Time
	Top    int64
	Total  browse.Tally
	// WouldStop is the address of the calls that would have been stopped.
	WouldStop string
	Asking    []ruleView
	// MoreRules counts those that are not in Asking.
	MoreRules int64
}

type link struct{ Name, Address string }

type bar struct {
	browse.Tally
	Start time.Time
	Parts []part
}

type part struct {
	Class     string
	Y, Height int64
}

// Dated reports whether a time on the axis needs its day.
func (c *chart) Dated() bool { return c.Until.Sub(c.Since) > day }

// drawChart counts what a search selects. listed is the first page of its records.
func drawChart(x *exchange, s browse.Search, listed []browse.Row) (*chart, error) {
	now, err := x.as.Now(x.Context())
	if err != nil {
		return nil, err
	}
	c := &chart{WouldStop: x.with("show", wouldStop)}
	if s.Since.IsZero() {
		c.choosePeriod(x, cmp.Or(s.Until, now.Add(time.Microsecond)), listed)
	} else {
		c.Since, c.Until = s.Since, cmp.Or(s.Until, now.UTC().Truncate(time.Minute).Add(time.Minute))
	}
	if !s.Until.IsZero() {
		c.Period, c.Periods, c.Until = "", nil, s.Until
	}
	for _, span := range spans {
		if c.Since.Before(c.Until) && c.Until.Sub(c.Since) <= maxBars*span.length {
			s.Since, s.Until, c.Each = c.Since, c.Until, span.name
			c.Survey, err = x.as.Survey(x.Context(), s, span.length)
			c.addBars(span.length)
			c.addRules(x)
			return c, err
		}
	}
	return nil, nil // The time is in the future, or is longer than any log.
}

// choosePeriod takes the one that is asked for, or else the shortest that has all of the listed records.
func (c *chart) choosePeriod(x *exchange, end time.Time, listed []browse.Row) {
	at := slices.IndexFunc(periods, func(p period) bool { return p.Name == x.param("period") })
	if at < 0 {
		at = slices.IndexFunc(periods, func(p period) bool {
			return p.Name == "month" || !slices.ContainsFunc(listed, func(r browse.Row) bool { return r.Proven() && r.Time.Before(p.start(end)) })
		})
		if len(listed) == activityPage { // There is more than the page shows.
			at = max(at, 1)
		}
	}
	p := periods[at]
	c.Period, c.Since, c.Until = p.Name, p.start(end), p.start(end).Add(p.bars*p.span)
	for _, p := range periods {
		c.Periods = append(c.Periods, link{p.Name, x.with("period", p.Name)})
	}
}

// start is that of the bars of which the last has the moment before end.
func (p period) start(end time.Time) time.Time {
	return end.Add(-time.Microsecond).UTC().Truncate(p.span).Add(-(p.bars - 1) * p.span)
}

func (c *chart) addBars(span time.Duration) {
	for _, t := range c.Tallies {
		c.Top = max(c.Top, t.Allow+t.Redact+t.WouldStop+t.Hold+t.Block)
		c.Total.Allow += t.Allow
		c.Total.Redact += t.Redact
		c.Total.WouldStop += t.WouldStop
		c.Total.Hold += t.Hold
		c.Total.Block += t.Block
	}
	c.Top = roundUp(c.Top)
	for i, t := range c.Tallies {
		b, y := bar{Tally: t, Start: c.Since.Add(time.Duration(i) * span)}, c.Top
		for _, p := range []part{
			{"allow", 0, t.Allow}, {"redact", 0, t.Redact}, {"observed", 0, t.WouldStop}, {"hold", 0, t.Hold}, {"block", 0, t.Block},
		} {
			y -= p.Height
			if p.Height > 0 {
				b.Parts = append(b.Parts, part{p.Class, y, p.Height})
			}
		}
		c.Bars = append(c.Bars, b)
	}
	for third := range time.Duration(4) {
		c.Labels = append(c.Labels, c.Since.Add(time.Duration(len(c.Bars))*span/3*third))
	}
}

// roundUp gives the top of the scale, which is 0 for an empty chart.
func roundUp(n int64) int64 {
	unit := int64(1)
	for unit*10 < n {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}

type ruleView struct {
	browse.RuleCount
	// Name stands for a Rule that is empty, and Address is that of its holds.
	Name, Address string
}

// Answered counts the questions that got a yes or a no.
func (r ruleView) Answered() int64 { return r.Approved + r.Rejected }

// Yes is the percentage of those that were approved, rounded down. There must be some.
func (r ruleView) Yes() int64 { return 100 * r.Approved / r.Answered() }

var causesOfHolds = map[string]string{
	intent.CodeUntrustedSource: "Untrusted sources", intent.CodeHighRisk: "High risk", intent.CodeNoRuleMatched: "No rule matched",
	intent.CodeBudgetExceeded: "Over a budget", intent.CodeToolChanged: "A changed tool",
}

func (c *chart) addRules(x *exchange) {
	shown := c.Rules[:min(len(c.Rules), shownRules)]
	c.MoreRules = int64(len(c.Rules) - len(shown))
	for _, r := range shown {
		query := x.URL.Query()
		maps.Copy(query, url.Values{"show": {"hold"}, "agent": {`"` + r.Agent + `"`}, "rule": {r.Rule}})
		c.Asking = append(c.Asking, ruleView{r, cmp.Or(r.Rule, causesOfHolds[r.Code], "Other causes"), "?" + query.Encode()})
	}
}
