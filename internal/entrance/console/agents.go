package console

import (
	"cmp"
	"context"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/rules/guard"
)

const agentsPage = 50

type agentsView struct {
	Freezes  []freezeView
	Policies []policyView
	Agents   []agentView
	// Known is for suggesting names.
	Known []string
	Next  string
}

// A freezeView says whom a freeze stops, among the agents that are known.
type freezeView struct {
	browse.Freeze
	Stops []string
	Idle  []idleName
}

// An idleName is part of a freeze that stops nobody. Meant is the agent that it may be a slip for.
type idleName struct{ Name, Meant string }

type policyView struct {
	intent.PolicyInfo
	// Change is the one that put it in effect, or nil for a policy from a file.
	Change *intent.Change
	// Agents are the page's that it covers.
	Agents []string
}

type agentView struct {
	engine.Standing
	// Keyed is false for one that is known by its calls alone.
	Keyed bool
	// Freezes are those that stop it.
	Freezes []browse.Freeze
	// Change is the id of the one that put its policy in effect, if any.
	Change string
	Gauges []gauge
	// Split lists the budgets that are kept by a value or by session, and so have no gauge.
	Split []guard.Budget
}

type gauge struct {
	Name, Used, Limit, Terms, Window, Tone string
	Percent                                float64
}

// windowOf follows "the last".
func windowOf(length time.Duration) string {
	for _, unit := range []struct {
		length, from time.Duration
		name         string
	}{{day, 2 * day, "day"}, {time.Hour, 2 * time.Hour, "hour"}, {time.Minute, 2 * time.Minute, "minute"}, {time.Second, 0, "second"}} {
		if length >= unit.from && length%unit.length == 0 {
			return words.Count(int64(length/unit.length), unit.name)
		}
	}
	return length.String()
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	whole, fraction, _ := strings.Cut(r.FloatString(digits), ".")
	n, _ := new(big.Int).SetString(whole, 10) // FloatString wrote it.
	return strings.TrimSuffix(humanize.BigComma(n)+"."+fraction, ".")
}

func gaugeOf(s engine.Spending) gauge {
	_, terms, _ := strings.Cut(s.Terms, " ")
	g := gauge{s.Name, decimal(s.Used), decimal(s.Limit), terms, windowOf(s.Window), "block", 100}
	if s.Used.Cmp(s.Limit) < 0 {
		share, _ := new(big.Rat).Quo(s.Used, s.Limit).Float64()
		g.Percent, g.Tone = 100*share, "hold"
		if share < 0.8 {
			g.Tone = "allow"
		}
	}
	return g
}

func agents(x *exchange) (err error) {
	var v agentsView
	if v.Known, err = x.as.KnownAgents(x.Context()); err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Clone(v.Known), func(name string) bool { return name <= x.param("after") })
	if len(names) > agentsPage {
		names, v.Next = names[:agentsPage], x.with("after", names[agentsPage-1])
	}
	standings, err := x.as.Standings(x.Context(), names)
	keyed, failed := x.as.Identities(x.Context())
	if err := cmp.Or(err, failed, v.addFreezes(x), v.addPolicies(x)); err != nil {
		return err
	}
	for _, s := range standings {
		v.addAgent(agentView{Standing: s, Keyed: slices.ContainsFunc(keyed, func(who intent.Identity) bool { return who.Name == s.Name })})
	}
	return page(x, "agents", frame{Title: "Agents", Tab: "agents"}, v)
}

func (v *agentsView) addFreezes(x *exchange) error {
	freezes, err := x.as.Freezes(x.Context())
	for _, f := range freezes {
		stops, idle := engine.Reach(f.Pattern, v.Known)
		shown := freezeView{Freeze: f, Stops: stops}
		running := slices.DeleteFunc(slices.Clone(v.Known), func(agent string) bool {
			return slices.ContainsFunc(freezes, func(other browse.Freeze) bool { return engine.Stops(other.Pattern, agent) })
		})
		for _, name := range idle {
			shown.Idle = append(shown.Idle, idleName{name, suggest.Slip(name, running)})
		}
		v.Freezes = append(v.Freezes, shown)
	}
	return err
}

func (v *agentsView) addPolicies(x *exchange) error {
	inEffect, err := x.as.InEffect(x.Context(), "")
	changes, failed := x.as.Outline(x.Context())
	for _, info := range inEffect {
		p := policyView{PolicyInfo: info}
		at := slices.IndexFunc(changes, func(c intent.Change) bool { return c.InEffect && c.Kind == info.Kind && c.Name == info.Name })
		if at >= 0 && x.as.Governed() {
			p.Change = &changes[at]
		}
		v.Policies = append(v.Policies, p)
	}
	return cmp.Or(err, failed)
}

func (v *agentsView) addAgent(a agentView) {
	s := a.Standing
	for _, f := range v.Freezes {
		if slices.Contains(f.Stops, s.Name) {
			a.Freezes = append(a.Freezes, f.Freeze)
		}
	}
	for i, p := range v.Policies {
		if s.Policy != nil && p.Kind == intent.GuardPolicy && p.Name == s.Policy.Name {
			v.Policies[i].Agents = append(v.Policies[i].Agents, s.Name)
			a.Change = cmp.Or(p.Change, new(intent.Change)).ID
		}
	}
	for _, spending := range s.Budgets {
		a.Gauges = append(a.Gauges, gaugeOf(spending))
	}
	a.Split = slices.DeleteFunc(s.Policy.AllBudgets(), func(b guard.Budget) bool { return b.By == "" && b.Window > 0 })
	v.Agents = append(v.Agents, a)
}

// setFreeze takes a plain form, so that the kill switch needs no script and no prompt.
func setFreeze(set func(e *core.Core, ctx context.Context, agent, reason string) error) handler {
	return func(x *exchange) error {
		x.Body = http.MaxBytesReader(x.w, x.Body, maxBody)
		if err := x.ParseForm(); err != nil {
			return refusal.New(intent.CodeBadInput, "the form cannot be read, or is longer than %d bytes", maxBody)
		}
		if err := set(x.as, x.Context(), strings.TrimSpace(x.PostForm.Get("agent")), x.PostForm.Get("reason")); err != nil {
			return err
		}
		return x.redirect("/console/agents")
	}
}
