package cli

import (
	"cmp"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/wire"
)

type listCmd struct {
	Action *string `enum:"allow,redact,hold,block" placeholder:"ACTION" help:"Decisions with this action: ${enum}."`
	Type   *string `enum:"${recordTypes}" placeholder:"TYPE" help:"Records of this type: ${enum}."`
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
	if c.After != nil {
		q = q.After(*c.After)
	}
	return q
}

func (c *listCmd) Run(a *app, b reader) error {
	const row = "%6v  %-20s  %s  %-18s  %-24s  %s"
	var shown uint
	var last int64
	for r, err := range b.Records(a.ctx, c.query()) {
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
			a.line(row, "SEQ", "TIME", "WHAT         ", "AGENT", "TOOL", "DETAIL")
		}
		a.line(row, r.Seq, r.Time.Format(time.RFC3339), a.action(what(r), 13), r.Agent, r.Tool, words.Record(r))
	}
	if !a.JSON {
		a.notef("%s from %s", words.Count(int(shown), "record"), b.Store())
	}
	return nil
}

func what(r audit.Record) intent.Action { return cmp.Or(r.Action, intent.Action(r.Type)) }

type showCmd struct {
	Seq int64 `arg:"" help:"The record's place in the log."`
}

func (c *showCmd) Run(a *app, b reader) error {
	record, stored, err := b.Record(a.ctx, c.Seq)
	if err != nil {
		return err
	}
	text, err := jsonv.Marshal(wire.Record{Record: record, Call: stored})
	if err != nil {
		return err
	}
	if a.JSON {
		a.rawJSON(text)
		return nil
	}
	return a.indented(text)
}
