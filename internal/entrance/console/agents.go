package console

import (
	"context"
	"math/big"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/rules/guard"
)

const agentsPage = 50

type agentsView struct {
	Agents []agentView
	// Freezes lists those that are not of one of the page's agents by name.
	Freezes []string
	Next    string
}

type agentView struct {
	engine.Standing
	// ByName says that a freeze names the agent, where a glob might match it.
	ByName bool
	Gauges []gauge
	// Split lists the budgets that are kept by a value or by session, and so have no gauge.
	Split []guard.Budget
}

type gauge struct {
	Name, Used, Limit, Window, Tone string
	Percent                         float64
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	whole, fraction, _ := strings.Cut(r.FloatString(digits), ".")
	n, _ := new(big.Int).SetString(whole, 10) // FloatString wrote it.
	return strings.TrimSuffix(humanize.BigComma(n)+"."+fraction, ".")
}

func gaugeOf(s engine.Spending) gauge {
	_, window, _ := strings.Cut(s.Terms, " ")
	g := gauge{s.Name, decimal(s.Used), decimal(s.Limit), window, "block", 100}
	if s.Used.Cmp(s.Limit) < 0 {
		share, _ := new(big.Rat).Quo(s.Used, s.Limit).Float64()
		g.Percent, g.Tone = 100*share, "hold"
		if share < 0.8 {
			g.Tone = "allow"
		}
	}
	return g
}

func agents(x *exchange) error {
	known, err := x.as.Identities(x.Context())
	if err != nil {
		return err
	}
	var v agentsView
	var names []string
	for _, who := range known {
		if who.Holder == intent.Agent && who.Name > x.param("after") {
			names = append(names, who.Name)
		}
	}
	if len(names) > agentsPage {
		names, v.Next = names[:agentsPage], x.with("after", names[agentsPage-1])
	}
	standings, err := x.as.Standings(x.Context(), names)
	if err != nil {
		return err
	}
	status, err := x.as.Snapshot(x.Context())
	if err != nil {
		return err
	}
	v.Freezes = slices.Clone(status.Frozen)
	for _, s := range standings {
		a := agentView{Standing: s, ByName: slices.Contains(status.Frozen, strings.ToLower(s.Name))}
		for _, spending := range s.Budgets {
			a.Gauges = append(a.Gauges, gaugeOf(spending))
		}
		a.Split = slices.DeleteFunc(s.Policy.AllBudgets(), func(b guard.Budget) bool { return b.By == "" && b.Window > 0 })
		v.Agents = append(v.Agents, a)
		v.Freezes = slices.DeleteFunc(v.Freezes, func(name string) bool { return name == strings.ToLower(s.Name) })
	}
	return page(x, "agents", frame{Title: "Agents", Tab: "agents"}, v)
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
