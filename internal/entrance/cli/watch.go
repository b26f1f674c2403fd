package cli

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/entrance/words"
)

// A described record has what its call is about. That is empty if it has none, or the call is not to be had.
type described struct {
	audit.Record
	subject, project string
}

// describe looks up the calls of some records, several at a time, since each may be a request to a server.
func describe(ctx context.Context, s site, records []audit.Record) []described {
	all := make([]described, len(records))
	var lookups errgroup.Group
	lookups.SetLimit(8)
	for i, r := range records {
		all[i].Record = r
		if r.Type == audit.Decision && r.Call != "" {
			lookups.Go(func() error {
				_, stored, _ := s.Record(ctx, r.Seq) // A damaged call must not hide the rest of a list.
				call := jsonv.Own(stored).Get("intent")
				all[i].subject, all[i].project = words.Subject(call), words.Project(call)
				return nil
			})
		}
	}
	_ = lookups.Wait()
	return all
}

// take returns up to n records.
func take(records iter.Seq2[audit.Record, error], n int) (page []audit.Record, _ error) {
	for r, err := range records {
		if err != nil || len(page) == n {
			return page, err
		}
		page = append(page, r)
	}
	return page, nil
}

const (
	pageSize  = 500
	pollEvery = 250 * time.Millisecond
)

type watchCmd struct {
	Action *string `enum:"allow,redact,hold,block" placeholder:"ACTION" help:"Just the decisions with this action: ${enum}."`
	Agent  string  `placeholder:"GLOB" help:"Just these agents."`
	Tool   string  `placeholder:"GLOB" help:"Just these tools."`
	Last   uint16  `default:"10" placeholder:"N" help:"Begin with this many of the latest decisions (${default})."`
}

// Run follows the log until it is interrupted. It waits out a store or a server that has gone away, and misses nothing.
func (c *watchCmd) Run(a *app, s reader) error {
	ctx, stop := a.untilSignal()
	defer stop()
	q, err := c.start(ctx, s.site)
	if err != nil {
		return err
	}
	a.aside("Watching %s. Ctrl-C ends it.", s.Store())
	for down := false; ; {
		page, err := take(s.Records(ctx, q), pageSize)
		for _, r := range describe(ctx, s.site, page) {
			q = q.After(r.Seq)
			a.showLive(r)
		}
		switch {
		case a.flush() != nil || ctx.Err() != nil:
			return nil
		case slices.Contains(refusals, refusal.Code(err)):
			return err
		case err != nil && !down:
			a.notef("warning: %s; trying again", err)
		}
		down = err != nil
		if len(page) < pageSize {
			select {
			case <-ctx.Done():
			case <-time.After(pollEvery):
			}
		}
	}
}

// start returns the query for the latest decisions and all that comes after them.
func (c *watchCmd) start(ctx context.Context, s site) (audit.Query, error) {
	now, err := s.Snapshot(ctx)
	if err != nil {
		return audit.Query{}, err
	}
	q := (&auditListCmd{Action: c.Action, Agent: c.Agent, Tool: c.Tool}).query()
	back := q
	back.Type, back.To, back.Newest = audit.Decision, now.Records, true
	latest, err := take(s.Records(ctx, back), int(c.Last))
	q.From = now.Records
	if len(latest) > 0 {
		q.From = latest[len(latest)-1].Seq
	}
	return q, err
}

// showLive leaves outcomes out for people, since one follows nearly every call.
func (a *app) showLive(r described) {
	asJSON(a, struct {
		Record  jsontext.Value `json:"record"`
		Subject string         `json:"subject,omitzero"`
		Project string         `json:"project,omitzero"`
	}{r.Raw, r.subject, r.project})
	if r.Type == audit.Outcome {
		return
	}
	parts := slices.DeleteFunc([]string{cmp.Or(r.project, r.Agent), r.Tool, r.subject}, func(part string) bool { return part == "" })
	if r.Type != audit.Decision {
		parts = append(parts, words.Record(r.Record))
	}
	a.line("%s %6d  %s  %s", r.Time.Local().Format(time.TimeOnly), r.Seq, a.action(actionOrType(r.Record), 6), strings.Join(parts, "  "))
	if r.Type == audit.Decision && cmp.Or(r.WouldHave, r.Action) != intent.Allow {
		a.line("%24s %s", "", words.Record(r.Record))
	}
}
