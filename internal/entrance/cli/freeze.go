package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/entrance/words"
)

type freezeCmd struct {
	Agent  string `arg:"" help:"The agent's name, or a glob such as '*'. Case is ignored."`
	Reason string `help:"Why, for the log."`
}

type freezeResult struct {
	Agent  string `json:"agent"`
	Frozen bool   `json:"frozen"`
	Store  string `json:"store"`
}

func (c *freezeCmd) Run(a *app, s writer) error {
	if err := s.Freeze(a.ctx, c.Agent, c.Reason); err != nil {
		return err
	}
	asJSON(a, freezeResult{c.Agent, true, s.Store()})
	a.line("%s is frozen in %s", c.Agent, s.Store())
	// A misspelt name, or the wrong store, would otherwise look like success.
	_ = a.flush()
	for range s.Records(a.ctx, audit.Query{Type: audit.Decision, Agent: c.Agent, Newest: true}) {
		return nil
	}
	a.notef("warning: this store has no call from %s; check the name and the store", c.Agent)
	return nil
}

type unfreezeCmd struct {
	Agent  string `arg:"" help:"The name or glob that was frozen."`
	Reason string `help:"Why, for the log."`
}

func (c *unfreezeCmd) Run(a *app, s writer) error {
	before, err := s.Snapshot(a.ctx)
	if err == nil {
		err = s.Unfreeze(a.ctx, c.Agent, c.Reason)
	}
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(before.Frozen), func(name string) bool { return strings.EqualFold(name, c.Agent) })
	asJSON(a, freezeResult{c.Agent, false, s.Store()})
	if len(others) == len(before.Frozen) {
		a.line("%s was not frozen in %s", c.Agent, s.Store())
	} else {
		a.line("%s is unfrozen in %s", c.Agent, s.Store())
	}
	if len(others) > 0 {
		a.notef("still frozen: %s", strings.Join(others, ", "))
	}
	return nil
}

type statusCmd struct{}

func (*statusCmd) Run(a *app, s reader) error {
	now, err := s.Snapshot(a.ctx)
	if err != nil {
		return err
	}
	asJSON(a, now)
	if len(now.Frozen) == 0 {
		now.Frozen = []string{"none"}
	}
	a.line("Store      %s", now.Store)
	a.line("Log        %s, %s, the latest at %s", now.Log, words.Count(now.Records, "record"), now.LastRecord.Format(time.RFC3339))
	a.line("Decisions  %d: %s", now.Decisions, a.tally(now.Actions))
	a.line("Frozen     %s", strings.Join(now.Frozen, ", "))
	for _, mismatch := range now.Mismatches {
		a.line("Mismatch   %s", mismatch)
	}
	return nil
}
