// Package draft writes a guard policy that allows the calls which it is shown, and little else.
// It keeps a summary of each tool, and no call. A bound that some call would not meet is left out.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/guard"
)

// These bound the summary.
const (
	maxTools     = 2000
	maxArguments = 64
)

// A Draft is a summary of calls.
type Draft struct {
	// Calls counts those that it allows, Refused those that did not run as they were, and Unread those that could not be read.
	Calls, Refused, Unread int64
	// Fault says why the earliest of the unread could not be.
	Fault string

	agent     string // "*" once there are several
	tools     map[string]*tool
	untrusted bool
	spent     spending
	// bare declares nothing, and tells what a call carries and risks by itself.
	bare *guard.Policy
}

type tool struct {
	name             string
	calls, wouldStop int64 // wouldStop counts those that an observing policy would have held or blocked.
	arguments        map[string]*argument
	// overflowed says that it had arguments that are not kept, or cannot be named.
	overflowed bool
	carried    map[string]bool
	// risk is the highest score, and riskIfDeclared that if its destinations are declared.
	risk, riskIfDeclared int
	reach
}

// Read summarizes a source. agent is that of calls which name none, and may be empty.
func Read(source history.Source, agent string) (*Draft, error) {
	d := &Draft{tools: map[string]*tool{}, bare: guard.None(intent.Limits{})}
	ids := users{}
	for e, err := range source {
		if err != nil {
			return nil, err
		}
		ids.add(e)
		switch {
		case e.Logged() && e.Record.Type != "" && (stops(e.Record.Action) || e.Record.Approvals != nil):
			d.Refused++
		case e.Cause != "":
			d.Unread, d.Fault = d.Unread+1, cmp.Or(d.Fault, history.Place(e.Sample())+": "+e.Why)
		case e.Call == nil:
		case e.Hosted().Veto != "":
			d.Refused++
		default:
			if err := d.add(e, cmp.Or(e.Agent, agent, "*")); err != nil {
				return nil, err
			}
		}
	}
	if d.Calls == 0 {
		return nil, errors.New("there is no call to draw a policy from; " + cmp.Or(d.Fault, "record some under a policy with `mode: observe`"))
	}
	ids.removeFrom(d)
	return d, nil
}

func (d *Draft) add(e *history.Entry, agent string) error {
	name := strings.ToLower(e.Tool)
	if d.tools[name] == nil {
		if len(d.tools) == maxTools {
			return fmt.Errorf("the calls name more tools than the limit of %d; choose fewer with --agent or --since", maxTools)
		}
		d.tools[name] = &tool{name: e.Tool, arguments: map[string]*argument{}, carried: map[string]bool{}}
	}
	d.Calls++
	if d.Calls > 1 && d.agent != agent {
		agent = "*"
	}
	d.agent, d.untrusted = agent, d.untrusted || e.Origin == intent.UntrustedContent
	d.spent.add(e)
	d.tools[name].add(e, d.bare.Inspect(e.Call, e.Hits).Decide())
	return nil
}

func (t *tool) add(e *history.Entry, bare guard.Ruling) {
	t.calls++
	if stops(e.Record.WouldHave) {
		t.wouldStop++
	}
	for _, f := range bare.Findings {
		t.carried[f.Category] = true
	}
	score := bare.Risk.Score
	if !slices.ContainsFunc(bare.Risk.Factors, func(f intent.Factor) bool { return f.Name == string(guard.External) }) {
		score += guard.PointsExternal
	}
	t.risk, t.riskIfDeclared = max(t.risk, bare.Risk.Score), max(t.riskIfDeclared, min(score, guard.MaxScore))

	found := map[string]bool{}
	for _, hit := range e.Hits {
		if path := hit.Path(); hit.Part == "args" && len(path) > 0 {
			found[path[0].Key] = true
		}
	}
	for i, key := range e.Args.Keys() {
		folded := jsonv.Fold(key)
		if t.arguments[folded] == nil && len(t.arguments) < maxArguments && len(key) <= maxName {
			t.arguments[folded] = newArgument(key)
		}
		if a := t.arguments[folded]; a != nil {
			a.add(key, e.Args.Items()[i], found[key])
		} else {
			t.overflowed = true
		}
	}
	t.reach.add(e)
}

// freeTexts lists the arguments that were ever more than a number or a flag.
func (t *tool) freeTexts() (names []string) {
	for _, a := range t.arguments {
		if a.wordy {
			names = append(names, a.name)
		}
	}
	return names
}

func stops(a intent.Action) bool { return a == intent.Hold || a == intent.Block }

// isClean reports whether the detectors find nothing in a text.
func isClean(text string) bool { return len(detect.Inspect(text)) == 0 }

// spending is what calls cost, by day.
type spending struct {
	first, last    time.Time
	today, busiest float64
}

const day = 24 * time.Hour

func (s *spending) add(e *history.Entry) {
	now, cost := e.Record.Time, 1.0
	if e.Cost.Kind == jsonv.Number {
		cost = max(cost, e.Cost.Float())
	}
	if s.first.IsZero() {
		s.first = now
	}
	if !now.Truncate(day).Equal(s.last.Truncate(day)) {
		s.today = 0
	}
	s.last, s.today = now, s.today+cost
	s.busiest = max(s.busiest, s.today)
}

// limit is more than any 24 hours held, since those lie within two days. It is not ok unless
// the calls show a whole day's work.
func (s *spending) limit() (limit string, ok bool) {
	if s.busiest >= 1e12 {
		return "", false
	}
	return roundOut(2*s.busiest + 1), s.last.Sub(s.first) >= day
}
