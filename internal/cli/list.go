package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/engine"
	"github.com/bridle/bridle/internal/textio"
)

type listCmd struct {
	Action *string `enum:"allow,redact,hold,block" placeholder:"ACTION" help:"Decisions with this action: ${enum}."`
	Type   *string `enum:"genesis,decision,outcome,approval,freeze,unfreeze,prune" placeholder:"TYPE" help:"Records of this type: ${enum}."`
	Agent  string  `placeholder:"GLOB" help:"Records of these agents."`
	Tool   string  `placeholder:"GLOB" help:"Records of these tools."`
	Since  moment  `placeholder:"TIME" help:"From this date, time or age, such as 2026-03-31 or 2h."`
	Until  moment  `placeholder:"TIME" help:"Up to, but not at, this date, time or age."`
	Newest bool    `help:"Start with the newest."`
	Limit  uint    `placeholder:"N" help:"At most this many. Default: all."`
	After  *int64  `placeholder:"SEQ" help:"Go on from the page that ended with this record."`
}

func (c *listCmd) query() audit.Query {
	q := audit.Query{Agent: c.Agent, Tool: c.Tool, Since: c.Since.Time, Until: c.Until.Time, Newest: c.Newest}
	if c.Action != nil {
		q.Action = intent.Action(*c.Action)
	}
	if c.Type != nil {
		q.Type = audit.Type(*c.Type)
	}
	switch {
	case c.After == nil:
	case !c.Newest:
		q.From = *c.After + 1
	case *c.After > 0:
		q.To = *c.After
	default:
		q.From, q.To = 1, 1 // Nothing is older than record 0.
	}
	return q
}

func (c *listCmd) Run(a *app) error {
	return a.reading(func(e *engine.Engine) error {
		const row = "%6v  %-20s  %s  %-18s  %-24s  %s"
		var shown uint
		var last int64
		for r, err := range e.Records(a.ctx, c.query()) {
			if err != nil {
				return err
			}
			if shown == c.Limit && shown > 0 {
				a.notef("There are more; add --after %d for the next page.", last)
				break
			}
			if shown, last = shown+1, r.Seq; a.JSON {
				a.rawJSON(r.Raw)
				continue
			}
			if shown == 1 {
				a.line(row, "SEQ", "TIME", "WHAT    ", "AGENT", "TOOL", "DETAIL")
			}
			a.line(row, r.Seq, r.Time.Format(time.RFC3339), a.action(cmp.Or(r.Action, intent.Action(r.Type)), 8), r.Agent, r.Tool, detail(r))
		}
		if !a.JSON {
			a.notef("%s from %s", count(int(shown), "record"), e.Store())
		}
		return nil
	})
}

func detail(r audit.Record) string {
	text := explain(intent.Decision{Reasons: r.Reasons, WouldHave: r.WouldHave, Requires: r.Requires})
	switch r.Type {
	case audit.Genesis:
		return "log " + r.Log
	case audit.Outcome:
		return fmt.Sprintf("record %d: %s", r.About, r.Outcome)
	case audit.Approval:
		return fmt.Sprintf("record %d: approved, unsigned", r.About)
	case audit.Prune:
		return fmt.Sprintf("calls before record %d erased", r.Before)
	}
	return text
}

type showCmd struct {
	Seq int64 `arg:"" help:"The record's place in the log."`
}

func (c *showCmd) Run(a *app) error {
	return a.reading(func(e *engine.Engine) error {
		r, stored, err := e.Record(a.ctx, c.Seq)
		if err != nil {
			return err
		}
		if stored == nil {
			stored = []byte("null")
		}
		text := fmt.Appendf(nil, `{"record":%s,"call":%s}`, r.Raw, stored)
		if a.JSON {
			a.rawJSON(text)
			return nil
		}
		return a.indented(text)
	})
}

// indented prints JSON for a person, with every invisible character escaped.
func (p *printer) indented(text []byte) error {
	v := jsontext.Value(textio.VisibleJSON(text))
	if err := v.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	fmt.Fprintln(p.out, strings.TrimSpace(string(v)))
	return nil
}
