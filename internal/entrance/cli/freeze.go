package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
)

type freezeCmd struct {
	Agent  string `arg:"" help:"The agent's name, or a glob such as '*'. Case is ignored."`
	Reason string `help:"Why. The log keeps it for good."`
}

type freezeResult struct {
	Agent  string `json:"agent"`
	Frozen bool   `json:"frozen"`
	Store  string `json:"store"`
	// Others are the further stores that it reached.
	Others []string `json:"others,omitempty"`
}

// everywhere runs fn on the command's site, and on the other stores that a freeze reaches. One that fails keeps no
// other from its turn.
func (a *app) everywhere(result freezeResult, fn func(site) error) error {
	others, _ := a.otherStores()
	own, err := a.writer()
	if err == nil {
		err = fn(own.site)
	}
	if err == nil {
		result.Store = own.Store()
	}
	for _, dir := range others {
		failed := a.inStore(dir, core.Write, func(s *core.Core) error { return fn(siteOf(s)) })
		if failed == nil {
			result.Others = append(result.Others, dir)
		} else {
			err = errors.Join(err, fmt.Errorf("%s is as it was: %w", dir, failed))
		}
	}
	if result.Store != "" || result.Others != nil {
		asJSON(a, result)
	}
	return err
}

func (c *freezeCmd) Run(a *app) error {
	known := false
	err := a.everywhere(freezeResult{Agent: c.Agent, Frozen: true}, func(s site) error {
		if err := s.Freeze(a.ctx, c.Agent, c.Reason); err != nil {
			return err
		}
		a.line("%s is frozen in %s", c.Agent, s.Store())
		_ = a.flush()
		for range s.Records(a.ctx, audit.Query{Type: audit.Decision, Agent: c.Agent, Newest: true}) {
			known = true
			break
		}
		return nil
	})
	// A misspelt name, or the wrong store, would otherwise look like success.
	if err == nil && !known {
		a.notef("warning: this store has no call from %s; check the name and the store", c.Agent)
	}
	if _, missed := a.otherStores(); missed > 0 {
		a.notef("warning: other projects have stores of their own, which this does not reach; after `bridle setup` it does")
	}
	return err
}

type unfreezeCmd struct {
	Agent  string `arg:"" help:"The name or glob that was frozen."`
	Reason string `help:"Why. The log keeps it for good."`
}

func (c *unfreezeCmd) Run(a *app) error {
	return a.everywhere(freezeResult{Agent: c.Agent}, func(s site) error {
		before, err := s.Snapshot(a.ctx)
		if err == nil {
			err = s.Unfreeze(a.ctx, c.Agent, c.Reason)
		}
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(slices.Clone(before.Frozen), func(name string) bool { return strings.EqualFold(name, c.Agent) })
		if len(others) == len(before.Frozen) {
			a.line("%s was not frozen in %s", c.Agent, s.Store())
		} else {
			a.line("%s is unfrozen in %s", c.Agent, s.Store())
		}
		if len(others) > 0 {
			a.notef("still frozen: %s", strings.Join(others, ", "))
		}
		return nil
	})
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
	a.showOverruns(now.OverQuota)
	for _, warning := range now.Warnings {
		a.line("Warning    %s", warning)
	}
	a.showPolicy()
	return nil
}
