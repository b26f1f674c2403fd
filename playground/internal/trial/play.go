package trial

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/explain"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// A player keeps what a store would between the steps of a session.
type player struct {
	*Report
	policy *guard.Policy
	memory *decide.Memory
}

func (p *player) play(in input) Step {
	s := Step{Kind: "call", Line: in.line, LastLine: in.line + strings.Count(in.text, "\n")}
	switch {
	case in.fault != nil:
		d := refusal.Decision(intent.CodeBadInput, fmt.Errorf("line %d: %w", in.number, in.fault))
		d.ID = call.Label(in.value.Get("id").Text)
		s.Answer, s.Decision, s.Brief = printed(d), decisionOf(d, p.policy), brief(in.text)
	case in.event != nil:
		p.observe(&s, in.event)
	case in.call != nil:
		p.decide(&s, in)
	default:
		p.memory.Now = p.memory.Now.Add(in.wait)
		s.Kind, s.Brief = "wait", brief(in.value.Get("wait").Text)
		s.Notes = []string{"The clock moves on, to " + p.memory.Now.UTC().Format("Monday 2 January 2006, 15:04 MST") + "."}
	}
	return s
}

func (p *player) decide(s *Step, in input) {
	j := p.memory.Judge(in.call, nil)
	ruling, effects, _ := decide.Decide(j, p.memory) // This keeps nothing, and shows what the decision reads. It cannot fail.
	d := p.memory.Decide(j)
	s.Tool, s.Brief = j.Tool, brief(cmp.Or(members(j.Args), j.Payload))
	s.Answer, s.Decision, s.Notes = printed(d), decisionOf(d, p.policy), list(p.explain(j, d, effects))
	s.mark(j.Case.Hits())
	for _, c := range ruling.Charges[:min(len(ruling.Charges), maxItems)] {
		s.Budgets = append(s.Budgets, gaugeOf(c.Budget, p.memory.Used(j, c)))
	}
	if in.outcome != "" && d.Released() {
		p.memory.Report(in.outcome)
	} else if in.outcome != "" {
		p.add(inSession, true, doc.Problem{Line: in.line, Message: "this call does not run, so its outcome is ignored"})
	}
}

// noDigest stands in for a store's keyed digest of a secret.
func noDigest(string) string { return "" }

// explain returns what `bridle explain` would say of the call's record, less its summary, reasons and risk, which the page has.
func (p *player) explain(j *decide.Judged, d intent.Decision, effects decide.Effects) []string {
	stored, _ := json.Marshal(explain.Stored{ // If it fails, the explanation says what the decision alone gives.
		Intent:   j.Conceal(j.Hits, noDigest).Value().Canonical(),
		Findings: call.Findings(slices.DeleteFunc(slices.Clone(j.Hits), func(hit call.Hit) bool { return !hit.Carried() })),
		Read:     effects.Read, Untrusted: effects.Distrusted,
	})
	d.Reasons, d.Risk = nil, intent.Risk{}
	return explain.Decision(explain.Input{
		Decision: d, Agent: j.Agent, Tool: j.Tool, Time: p.memory.Now, Stored: stored, Guard: p.policy,
	}).Lines[1:]
}

// members spells an object in less room than JSON takes.
func members(object jsonv.Value) string {
	var parts []string
	for i, key := range object.Keys() {
		item := object.Items()[i]
		parts = append(parts, key+": "+cmp.Or(item.Text, string(item.Literal())))
	}
	return strings.Join(parts, ", ")
}

func gaugeOf(b *guard.Budget, used *big.Rat) Gauge {
	digits, _ := used.FloatPrec() // Charges are decimals, so their sum is one.
	g := Gauge{Name: brief(b.Name), Text: brief(used.FloatString(digits) + " of " + b.Terms), Share: 1}
	if used.Cmp(b.Limit) < 0 {
		g.Share, _ = new(big.Rat).Quo(used, b.Limit).Float64()
	}
	return g
}

func (p *player) observe(s *Step, e *call.Event) {
	p.memory.Observe(e)
	seen := p.policy.Screen(e, guard.FindsNothing)
	s.Kind, s.Tool, s.Brief = string(e.Kind), e.Tool, brief(cmp.Or(e.Text, members(e.Data)))
	s.Answer, s.Shown = printed(seen.Observation), textio.VisibleLines(clip(seen.Text, maxText))
	s.mark([]call.Hit{{Part: "text", Text: e.Text, Findings: seen.Findings}})
	notes := []string{p.trust(e)}
	for _, entry := range p.policy.Remember(e, noDigest) {
		notes = append(notes, remembered(entry))
	}
	for _, reason := range seen.Reasons {
		notes = append(notes, "A rule on results matches, since "+strings.TrimSuffix(reason, ".")+".")
	}
	s.Notes = list(notes)
}

func (p *player) trust(e *call.Event) string {
	switch {
	case p.policy.Provenance == provenance.Off:
		return "Provenance is off, so it does not matter who wrote this."
	case e.Kind == intent.Gap:
		return "The agent has seen something that was not reported."
	case p.policy.Reading(e).Trusted:
		return "It is trusted, so later calls may use the targets that it names."
	}
	return "An outsider could have written it, so from here on each target of a call needs a source."
}

func remembered(e guard.Entry) string {
	switch {
	case e.Table == nil:
		return "What the session remembered is now unknown."
	case e.Fields.Kind == jsonv.Missing:
		return "It cannot be remembered, so what it might have replaced in seen." + e.Table.Name + " is now unknown."
	}
	return fmt.Sprintf("It is remembered: seen.%s[%q] is %s.", e.Table.Name, e.Listed, e.Fields.Literal())
}
