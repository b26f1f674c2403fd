package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
)

type pruneCmd struct {
	Before moment `placeholder:"TIME" help:"Erase the calls older than this date, time or age, such as 30d. Default: the retention setting."`
}

func (c *pruneCmd) Run(a *app, s writer) error {
	if c.Before.IsZero() {
		keeping, err := s.Keeping(a.ctx)
		if err != nil {
			return err
		} else if keeping.Keep == "" {
			return errors.New("no retention is set; give --before TIME, or set one with `bridle audit retention --keep 90d`")
		}
		c.Before.Time = time.Now().Add(-textio.Duration(keeping.Keep))
	}
	erased, err := s.Prune(a.ctx, c.Before.Time)
	if err != nil {
		return err
	}
	asJSON(a, map[string]int64{"erased": erased})
	a.line("Erased %s from %s", words.Count(erased, "call"), s.Store())
	return nil
}

type eraseCmd struct {
	User     string `xor:"whom" required:"" placeholder:"ID" help:"The user, exactly as calls give it."`
	Session  string `xor:"whom" required:"" placeholder:"NAME" help:"The session, of any agent and user."`
	Mentions bool   `help:"Also erase others' calls and facts that hold the id."`
	DryRun   bool   `help:"Count what would be erased, and erase nothing."`
}

func (c *eraseCmd) Run(a *app, s writer) error {
	e, err := s.Erase(a.ctx, call.Erasure{Subject: call.Subject{User: c.User, Session: c.Session}, Mentions: c.Mentions, DryRun: c.DryRun})
	if err != nil {
		return err
	}
	asJSON(a, e)
	did := "Erased"
	if c.DryRun {
		did = "Would erase"
	}
	a.line("%s %s and %s from %s", did, words.Count(e.Calls, "call"), words.Count(e.Facts, "remembered fact"), s.Store())
	if e.Held > 0 {
		a.line("Left under a legal hold: %d. `bridle audit retention` lists the holds.", e.Held)
	}
	if e.Young > 0 {
		a.line("Left below the minimum age: %d. Erase again later, or on the store with its key file.", e.Young)
	}
	if e.Mentions > 0 {
		a.line("Left that are not theirs, but hold the id: %d. Add --mentions to erase those too.", e.Mentions)
	}
	return failedIf(e.Held+e.Young > 0)
}

type retentionCmd struct {
	Keep   string `placeholder:"AGE" help:"Prune calls at this age, such as 90d, or forever to keep them."`
	MinAge string `placeholder:"AGE" help:"Let no call be pruned below this age, such as 30d, or none."`
	Reason string `help:"Why. The log keeps it for good."`
}

func (c *retentionCmd) Run(a *app) error {
	if c.Keep == "" && c.MinAge == "" {
		return c.show(a)
	}
	s, err := a.writer()
	if err != nil {
		return err
	}
	keeping, err := s.Keeping(a.ctx)
	if err != nil {
		return err
	}
	next := call.Retention{Keep: cmp.Or(c.Keep, keeping.Keep), MinimumAge: cmp.Or(c.MinAge, keeping.MinimumAge)}
	if next.Keep == "forever" {
		next.Keep = ""
	}
	if next.MinimumAge == "none" {
		next.MinimumAge = ""
	}
	if err := policyset.CheckRetention(next); err != nil {
		return err
	}
	if s.server != nil {
		return a.proposeRetention(s.site, cmp.Or(c.Reason, "Change how long calls are kept"), map[string]call.Retention{"retention": next})
	}
	if err := s.local.SetRetention(a.ctx, next, c.Reason); err != nil {
		return err
	}
	keeping.Retention = next
	a.keeping(keeping)
	return nil
}

func (*retentionCmd) show(a *app) error {
	s, err := a.open(core.Config{Access: core.Read})
	if err != nil {
		return err
	}
	keeping, err := s.Keeping(a.ctx)
	if err == nil {
		a.keeping(keeping)
	}
	return err
}

func (a *app) keeping(k call.Keeping) {
	asJSON(a, k)
	a.line("Keep         %s", cmp.Or(k.Keep, "forever"))
	a.line("Minimum age  %s", cmp.Or(k.MinimumAge, "none"))
	for _, h := range k.Holds {
		a.line("Legal hold   %s, on %s, since %s  %s", h.Name, covered(h), h.Placed.Format(time.RFC3339), h.Reason)
	}
}

func covered(h call.LegalHold) string {
	switch {
	case h.User != "":
		return "user " + h.User
	case h.Session != "":
		return "session " + h.Session
	}
	return "all calls"
}

func (a *app) proposeRetention(s site, reason string, content any) error {
	text, err := jsonv.Marshal(content)
	if err != nil {
		return err
	}
	change, err := s.Propose(a.ctx, intent.Proposal{Kind: intent.Retention, Reason: reason, Content: text})
	if err != nil {
		return err
	}
	asJSON(a, wire.AsPolicyChange(change))
	a.line("Proposed %s in %s. Another admin puts it in effect with:", string(text), s.Store())
	a.line("  bridle policy approve %s --ssh-key FILE", change.ID)
	return nil
}

type holdCmd struct {
	Name    string `arg:"" help:"A name for the hold, such as case-1042. The log keeps it for good."`
	User    string `xor:"whom" required:"" placeholder:"ID" help:"Cover this user."`
	Session string `xor:"whom" required:"" placeholder:"NAME" help:"Cover this session."`
	All     bool   `xor:"whom" required:"" help:"Cover every call."`
	Reason  string `help:"Why. The log keeps it for good."`
}

func (c *holdCmd) Run(a *app, s writer) error {
	h, err := s.PlaceHold(a.ctx, call.LegalHold{
		Name: c.Name, Subject: call.Subject{User: c.User, Session: c.Session}, All: c.All, Reason: c.Reason,
	})
	if err != nil {
		return err
	}
	asJSON(a, h)
	a.line("Placed the legal hold %s on %s in %s", h.Name, covered(h), s.Store())
	return nil
}

type liftCmd struct {
	Name   string `arg:"" help:"The hold's name."`
	Reason string `help:"Why. The log keeps it for good."`
}

func (c *liftCmd) Run(a *app, s writer) error {
	if s.server != nil {
		return c.propose(a, s.site)
	}
	if err := s.local.LiftHold(a.ctx, c.Name, c.Reason); err != nil {
		return err
	}
	asJSON(a, map[string]string{"lifted": c.Name})
	a.line("Lifted the legal hold %s in %s", c.Name, s.Store())
	return nil
}

func (c *liftCmd) propose(a *app, s site) error {
	keeping, err := s.Keeping(a.ctx)
	if err != nil {
		return err
	}
	for _, h := range keeping.Holds {
		if h.Name != c.Name {
			continue
		}
		if err := retention.CheckLifting(h, c.Reason); err != nil {
			return err
		}
		return a.proposeRetention(s, cmp.Or(c.Reason, "Lift the legal hold "+h.Name), struct {
			Hold   string `json:"liftHold"`
			Record int64  `json:"record"`
		}{h.Name, h.Record})
	}
	return refusal.New(intent.CodeNotFound, "there is no such legal hold; `bridle audit retention` lists them")
}
