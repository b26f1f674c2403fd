package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/entrance/words"
)

type freezeCmd struct {
	Agent  string `arg:"" help:"The agent's name, a glob such as '*', or several with commas. Case is ignored."`
	Reason string `help:"Why. The log keeps it for good."`
}

type freezeResult struct {
	Agent  string `json:"agent"`
	Frozen bool   `json:"frozen"`
	Store  string `json:"store"`
	// Stops lists the known agents that a freeze stops.
	Stops []string `json:"stops,omitempty"`
	// Others are the further stores that it reached.
	Others []string `json:"others,omitempty"`
}

// everywhere runs fn on the command's site, and on the other stores that a freeze reaches. One that fails keeps no
// other from its turn.
func (a *app) everywhere(result *freezeResult, fn func(site) error) error {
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
	result := &freezeResult{Agent: c.Agent, Frozen: true}
	var known []string
	err := a.everywhere(result, func(s site) error {
		if err := s.Freeze(a.ctx, c.Agent, c.Reason); err != nil {
			return err
		}
		agents := a.agentsAt(s, c.Agent)
		stopped, idle := engine.Reach(c.Agent, agents)
		switch {
		case len(stopped) > 0:
			a.line("%s is frozen in %s", c.Agent, s.Store())
		case len(idle) > 0 && len(agents) > 0:
			a.line("%s matches no known agent in %s; the freeze is kept, and stops any that has this name later", c.Agent, s.Store())
		default:
			a.line("%s is frozen in %s, which knows no agent yet", c.Agent, s.Store())
		}
		known = slices.Compact(slices.Sorted(slices.Values(append(known, agents...))))
		result.Stops, _ = engine.Reach(c.Agent, known)
		_ = a.flush()
		return nil
	})
	if len(result.Stops) > 0 && !slices.Equal(result.Stops, []string{c.Agent}) {
		a.line("It stops %s.", strings.Join(result.Stops, ", "))
	}
	// A misspelt name, or the wrong store, would otherwise look like success.
	if _, idle := engine.Reach(c.Agent, known); err == nil {
		for _, name := range idle {
			fix := "check the name and the store"
			if meant := suggest.Slip(name, known); meant != "" {
				fix = "did you mean " + meant + "?"
			}
			a.notef("warning: this store has no call from %s, and no key for it, so that stops nobody now; %s", name, fix)
		}
	}
	if _, missed := a.otherStores(); missed > 0 {
		a.notef("warning: other projects have stores of their own, which this does not reach; after `bridle setup` it does")
	}
	return err
}

// recentCalls is how many of the latest decisions are read for agents' names.
const recentCalls = 500

// agentsAt returns the agents with keys, those of recent calls, and for each part of a pattern one that ever made a call.
// The freeze has been made, so what cannot be read is left out.
func (a *app) agentsAt(s site, pattern string) (names []string) {
	identities, _ := s.Identities(a.ctx)
	for _, who := range identities {
		if who.Holder == intent.Agent {
			names = append(names, who.Name)
		}
	}
	called := func(agent string, limit int) {
		for r, err := range s.Records(a.ctx, audit.Query{Type: audit.Decision, Agent: agent, Newest: true}) {
			if err == nil && r.Agent != "" {
				names = append(names, r.Agent)
			}
			limit--
			if limit == 0 {
				return
			}
		}
	}
	called("", recentCalls)
	_, idle := engine.Reach(pattern, names)
	for _, part := range idle {
		called(part, 1)
	}
	return names
}

type unfreezeCmd struct {
	Agent  string `arg:"" help:"The name, glob or list that was frozen."`
	Reason string `help:"Why. The log keeps it for good."`
}

func (c *unfreezeCmd) Run(a *app) error {
	return a.everywhere(&freezeResult{Agent: c.Agent}, func(s site) error {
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
			a.notef("still frozen: %s", freezeList(others))
		}
		return nil
	})
}

// freezeList quotes a freeze that is a list itself, since it is lifted whole.
func freezeList(patterns []string) string {
	shown := slices.Clone(patterns)
	for i, pattern := range shown {
		if strings.Contains(pattern, ",") {
			shown[i] = strconv.Quote(pattern)
		}
	}
	return strings.Join(shown, ", ")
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
	a.line("Frozen     %s", freezeList(now.Frozen))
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
