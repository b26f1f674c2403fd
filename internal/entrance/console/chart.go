package console

import (
	"slices"
	"time"

	"github.com/bridle/bridle/internal/core/browse"
)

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

// choosePeriod takes the day unless one is asked for, or the last hour holds all of that.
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
		c.Total = browse.Tally{Allow: c.Total.Allow + t.Allow, Redact: c.Total.Redact + t.Redact, Hold: c.Total.Hold + t.Hold, Block: c.Total.Block + t.Block}
	}
	c.Top = roundUp(c.Top)
	for i, t := range counts {
		b, y := bar{Tally: t, Start: start.Add(time.Duration(i) * c.span).Format(c.layout)}, c.Top
		for _, p := range []part{{"allow", 0, t.Allow}, {"redact", 0, t.Redact}, {"hold", 0, t.Hold}, {"block", 0, t.Block}} {
			if y -= p.Height; p.Height > 0 {
				b.Parts = append(b.Parts, part{p.Action, y, p.Height})
			}
		}
		if c.Bars = append(c.Bars, b); i%(c.bars/3) == 0 {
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
