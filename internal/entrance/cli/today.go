package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/summary"
	"github.com/bridle/bridle/internal/entrance/words"
)

type todayCmd struct {
	Since moment `placeholder:"TIME" help:"From this date, time or age, such as 7d. Default: midnight here."`
	Agent string `placeholder:"GLOB" help:"Just these agents."`
}

type todayResult struct {
	Store string    `json:"store"`
	Since time.Time `json:"since"`
	summary.Summary
	// Pending counts the requests that wait for people, whenever they were made.
	Pending int64    `json:"pending"`
	Frozen  []string `json:"frozen"`
}

func (c *todayCmd) Run(a *app, s reader) error {
	year, month, day := time.Now().Date()
	result := todayResult{Store: s.Store(), Since: cmp.Or(c.Since.Time, time.Date(year, month, day, 0, 0, 0, 0, time.Local))}
	var tally summary.Tally
	err := s.Decisions(a.ctx, audit.Query{Agent: c.Agent, Since: result.Since}, func(r audit.Record, stored []byte) bool {
		d := intent.Decision{Action: r.Action, WouldHave: r.WouldHave, Code: r.Code, Rules: r.Rules, Reasons: r.Reasons, ApprovalID: r.ApprovalID}
		tally.Add(d, r.Tool, jsonv.Own(stored).Get("intent"), summary.Place{Time: r.Time, Record: r.Seq})
		return true
	})
	now, unread := s.Snapshot(a.ctx)
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	for _, err := range s.Approvals(a.ctx, intent.Pending, 0) {
		if err != nil {
			return err
		}
		result.Pending++
	}
	result.Summary, result.Frozen = tally.Summary(), now.Frozen
	asJSON(a, result)
	a.line("Since     %s, in %s", result.Since.Local().Format(dayAndTime), result.Store)
	a.summary(result.Summary)
	if result.Pending > 0 {
		a.line("Waiting   %s; `bridle approvals list` has each", words.Count(result.Pending, "request"))
	}
	if len(result.Frozen) > 0 {
		a.line("Frozen    %s", freezeList(result.Frozen))
	}
	return nil
}

const dayAndTime = "2006-01-02 15:04 MST"

// maxGroups bounds those that are shown to people, for questions and for blocks.
const maxGroups = 15

func (p *printer) summary(s summary.Summary) {
	p.line("Calls     %d: %s", s.Calls, p.tally(s.Actions))
	if s.Observed > 0 {
		p.line("          %d of them ran whatever the answer, since the policy observes", s.Observed)
	}
	names := slices.SortedFunc(maps.Keys(s.Projects), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Projects[b], s.Projects[a]), strings.Compare(a, b))
	})
	for i, name := range names {
		names[i] = fmt.Sprint(name, " ", s.Projects[name])
	}
	if len(names) > 0 {
		p.line("Projects  %s", strings.Join(names, ", "))
	}
	p.groups("Asked", s.Questions)
	p.groups("Blocked", s.Blocks)
}

func (p *printer) groups(heading string, kind summary.Kind) {
	p.line("%-9s %d (%s of calls)", heading, kind.Count, fmt.Sprintf("%.1f%%", 100*kind.Rate))
	for _, g := range kind.Groups[:min(len(kind.Groups), maxGroups)] {
		p.line("  %6d  %s", g.Count, g.Cause)
		for _, e := range g.Examples {
			when := e.Time.Local().Format("Jan 2 15:04")
			if e.Record > 0 {
				when = fmt.Sprint("record ", e.Record)
			}
			p.line("            %s  (%s)", strings.TrimSpace(e.Tool+"  "+e.Subject), strings.TrimPrefix(e.Project+", "+when, ", "))
		}
	}
	if more := len(kind.Groups) - maxGroups; more > 0 {
		p.line("          and %s; --json has them all", words.Count(more, "more cause"))
	}
}
