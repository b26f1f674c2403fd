package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/tree"
)

type auditCmd struct {
	Verify     verifyCmd     `cmd:"" help:"Check the store, or an export or a receipt with the log's public key."`
	List       auditListCmd  `cmd:"" help:"List records."`
	Show       auditShowCmd  `cmd:"" help:"Show one record with its call."`
	Receipt    receiptCmd    `cmd:"" help:"Write the evidence for one decision, which verifies with the public key alone."`
	Export     exportCmd     `cmd:"" help:"Write every record, then the checkpoint, as JSON Lines."`
	Key        keyCmd        `cmd:"" help:"Print the log's public key."`
	Checkpoint checkpointCmd `cmd:"" help:"Print the latest signed checkpoint, to keep elsewhere."`
	Prune      pruneCmd      `cmd:"" help:"Erase old calls. Their records stay, and the log still verifies."`
	Erase      eraseCmd      `cmd:"" help:"Erase all that is stored of one user or session. The log still verifies."`
	Retention  retentionCmd  `cmd:"" help:"Show or set how long calls are kept, and list the legal holds."`
	Hold       holdCmd       `cmd:"" help:"Place a legal hold, which keeps calls from being pruned or erased."`
	Lift       liftCmd       `cmd:"" help:"Lift a legal hold. Through a server it takes a second admin."`
	Restored   restoredCmd   `cmd:"" help:"Void every open approval. Run it after restoring a backup."`
	Intact     intactCmd     `cmd:"" help:"Declare that a failover or a move lost no commit, so that open approvals count again."`
	Clock      clockCmd      `cmd:"" help:"Set the log's time to the clock's. Run it after a jump, once the clock is right."`
	Rotate     rotateCmd     `cmd:"" help:"Have the log signed by a new key."`
}

// A moment is a time given as a flag.
type moment struct{ time.Time }

// UnmarshalText reads a date, a time or an age. With no zone it is UTC, as the log is.
func (m *moment) UnmarshalText(text []byte) (err error) {
	if age := textio.Duration(string(text)); age >= 0 {
		m.Time = time.Now().Add(-age)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05"} {
		if m.Time, err = time.Parse(layout, string(text)); err == nil {
			return nil
		}
	}
	return errors.New("write a time as 2026-03-31 or 2026-03-31T09:00:00Z, or an age as 90m, 12h or 30d")
}

type exportCmd struct{}

func (*exportCmd) Run(a *app, s reader) error { return s.Export(a.ctx, a.out) }

type keyCmd struct{}

func (*keyCmd) Run(a *app, s reader) error {
	key, err := s.PublicKey(a.ctx)
	if err != nil {
		return err
	}
	asJSON(a, wire.Key{Key: key})
	a.line("%s", key)
	return nil
}

type checkpointCmd struct{}

func (*checkpointCmd) Run(a *app, s reader) error {
	snapshot, err := s.Snapshot(a.ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		return tree.WriteCheckpoint(a.out, snapshot.Checkpoint)
	}
	a.text(snapshot.Checkpoint)
	return nil
}

type restoredCmd struct {
	Reason string `help:"What was restored and why. The log keeps it for good."`
}

func (c *restoredCmd) Run(a *app, s writer) error {
	voided, err := s.Restored(a.ctx, c.Reason)
	if err != nil {
		return err
	}
	asJSON(a, map[string]int64{"voided": voided})
	a.line("Voided %s in %s", words.Count(voided, "open request"), s.Store())
	return nil
}

type rotateCmd struct{}

func (*rotateCmd) Run(a *app) error {
	store, err := a.openStore(core.Config{Access: core.Write})
	if err != nil {
		return err
	}
	key, err := store.Rotate(a.ctx)
	if err != nil {
		return err
	}
	asJSON(a, wire.Key{Key: key})
	a.aside("The log in %s is now signed with the key file's last line. Every process needs that line, and no other. Its public key is:",
		store.Store())
	a.line("%s", key)
	return nil
}

type receiptCmd struct {
	Seq int64 `arg:"" help:"The decision's place in the log."`
}

func (c *receiptCmd) Run(a *app, s writer) error {
	file, err := s.Receipt(a.ctx, c.Seq)
	if err == nil {
		a.rawJSON(file)
	}
	return err
}

type auditListCmd struct {
	Action  *string `enum:"allow,redact,hold,block" placeholder:"ACTION" help:"Decisions with this action: ${enum}."`
	Type    *string `enum:"${recordTypes}" placeholder:"TYPE" help:"Records of this type: ${enum}."`
	Agent   string  `placeholder:"GLOB" help:"Records of these agents."`
	Tool    string  `placeholder:"GLOB" help:"Records of these tools."`
	User    string  `placeholder:"ID" help:"Decisions on calls for exactly this user."`
	Session string  `placeholder:"NAME" help:"Decisions on calls in exactly this session."`
	Since   moment  `placeholder:"TIME" help:"From this date, time or age, such as 2026-03-31 or 2h."`
	Until   moment  `placeholder:"TIME" help:"Up to, but not at, this date, time or age."`
	Newest  bool    `help:"Start with the newest."`
	Limit   uint    `placeholder:"N" help:"At most this many. Default: all."`
	After   *int64  `placeholder:"SEQ" help:"Go on from the page that ended with this record."`
}

func (c *auditListCmd) query() audit.Query {
	q := audit.Query{Agent: c.Agent, Tool: c.Tool, User: c.User, Session: c.Session,
		Since: c.Since.Time, Until: c.Until.Time, Newest: c.Newest}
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

func (c *auditListCmd) Run(a *app, s reader) error {
	var shown uint
	var last int64
	var page []audit.Record
	var failed error
	more := false
	for r, err := range s.Records(a.ctx, c.query()) {
		failed, more = err, err == nil && shown == c.Limit && shown > 0
		if failed != nil || more {
			break
		}
		if shown == 0 {
			a.line(recordRow, "SEQ", "TIME", "WHAT         ", "AGENT", "TOOL", "DETAIL")
		}
		shown, last, page = shown+1, r.Seq, append(page, r)
		if len(page) == pageSize {
			a.listRecords(s.site, page)
			page = nil
		}
	}
	a.listRecords(s.site, page)
	if more {
		a.notef("There are more; add --after %d for the next page.", last)
	}
	if failed == nil {
		a.aside("%s from %s", words.Count(int(shown), "record"), s.Store())
	}
	return failed
}

const recordRow = "%6v  %-20s  %s  %-18s  %-24s  %s"

func (a *app) listRecords(s site, page []audit.Record) {
	if a.JSON {
		for _, r := range page {
			a.rawJSON(r.Raw)
		}
		return
	}
	for _, r := range describe(a.ctx, s, page) {
		detail := words.Record(r.Record)
		if r.subject != "" {
			detail = r.subject + "  # " + detail
		}
		a.line(recordRow, r.Seq, r.Time.Format(time.RFC3339), a.action(actionOrType(r.Record), 13), r.Agent, r.Tool, detail)
	}
}

func actionOrType(r audit.Record) intent.Action { return cmp.Or(r.Action, intent.Action(r.Type)) }

type auditShowCmd struct {
	Seq int64 `arg:"" help:"The record's place in the log."`
}

func (c *auditShowCmd) Run(a *app, s reader) error {
	record, stored, err := s.Record(a.ctx, c.Seq)
	if err != nil {
		return err
	}
	text, err := jsonv.Marshal(wire.Record{Record: record, Call: stored})
	if err != nil {
		return err
	}
	if a.JSON {
		a.rawJSON(text)
	}
	return a.indented(text)
}

// showOverruns is the part of status that says who is past a quota, and what to do.
func (a *app) showOverruns(overruns []intent.Overrun) {
	for _, o := range overruns {
		a.line("Quota      %s %s", o.Agent, o.Reason)
	}
	if len(overruns) > 0 {
		a.line("           See what it sends with `bridle audit list --newest --limit 20 --agent NAME`. If that is its work, start")
		a.line("           whatever decides for it with a higher --max-stored-bytes or --max-blocked-bytes. If not, revoke its key.")
	}
}
