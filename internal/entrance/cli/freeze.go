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

func (c *freezeCmd) Run(a *app, b writer) error {
	if err := b.Freeze(a.ctx, c.Agent, c.Reason); err != nil {
		return err
	}
	if a.JSON {
		printJSON(a.printer, freezeResult{c.Agent, true, b.Store()})
	} else {
		a.line("%s is frozen in %s", c.Agent, b.Store())
	}
	// A misspelt name, or the wrong store, would otherwise look like success.
	_ = a.flush()
	for range b.Records(a.ctx, audit.Query{Type: audit.Decision, Agent: c.Agent, Newest: true}) {
		return nil
	}
	a.notef("warning: this store has no call from %s; check the name and the store", c.Agent)
	return nil
}

type unfreezeCmd struct {
	Agent  string `arg:"" help:"The name or glob that was frozen."`
	Reason string `help:"Why, for the log."`
}

func (c *unfreezeCmd) Run(a *app, b writer) error {
	before, err := b.Snapshot(a.ctx)
	if err == nil {
		err = b.Unfreeze(a.ctx, c.Agent, c.Reason)
	}
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(before.Frozen), func(name string) bool { return strings.EqualFold(name, c.Agent) })
	switch {
	case a.JSON:
		printJSON(a.printer, freezeResult{c.Agent, false, b.Store()})
	case len(others) == len(before.Frozen):
		a.line("%s was not frozen in %s", c.Agent, b.Store())
	default:
		a.line("%s is unfrozen in %s", c.Agent, b.Store())
	}
	if len(others) > 0 {
		a.notef("still frozen: %s", strings.Join(others, ", "))
	}
	return nil
}

type statusCmd struct{}

func (*statusCmd) Run(a *app, b reader) error {
	s, err := b.Snapshot(a.ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		printJSON(a.printer, s)
		return nil
	}
	if len(s.Frozen) == 0 {
		s.Frozen = []string{"none"}
	}
	a.line("Store      %s", s.Store)
	a.line("Log        %s, %s, the latest at %s", s.Log, words.Count(s.Records, "record"), s.LastRecord.Format(time.RFC3339))
	a.line("Decisions  %d: %s", s.Decisions, a.tally(s.Actions))
	a.line("Frozen     %s", strings.Join(s.Frozen, ", "))
	for _, mismatch := range s.Mismatches {
		a.line("Mismatch   %s", mismatch)
	}
	return nil
}
