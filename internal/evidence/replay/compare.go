package replay

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/guard"
)

// The causes, beside those of package history, for which a call cannot be judged.
const (
	causeSession = "session"
	causeSignals = "signals"
	causeBudget  = "budget"
)

// beyondPolicy lists the codes of calls that were refused whatever any policy said.
var beyondPolicy = []string{intent.CodeFrozen, intent.CodeReplayed, intent.CodeAgentMismatch, intent.CodeStoreIsGoverned}

// compare returns the zero Finding, or one whose rulings are alike, for a call that does not flip.
func (r *replayer) compare(e *history.Entry, hearings [2]Hearing) (f Finding, _ error) {
	if slices.Contains(beyondPolicy, e.Record.Code) {
		return f, nil
	}
	facts, err := r.sessionFacts(e, hearings)
	if err != nil {
		return f, err
	}
	settle := func(distrusted [2]bool) (v [2]guard.Ruling) {
		for i, s := range r.sides {
			v[i] = hearings[i].Settle(distrusted[i], func(charges []guard.Charge) bool { return s.budgets.fits(hearings[i].Agent, e.Record.Time, charges) })
		}
		return v
	}
	verdicts := settle(facts[0])
	f = finding(verdicts)
	for _, other := range facts[1:] {
		if g := finding(settle(other)); differ(g.From, g.To) != differ(f.From, f.To) {
			f = Finding{Cause: causeSession, Why: "it depends on what its session had read, which was not looked at as these versions would"}
			break
		}
	}
	for i, s := range r.sides {
		if ran(e, verdicts[i]) {
			s.budgets.charge(hearings[i].Agent, e.Record.Time, verdicts[i].Charges)
		}
		if e.Repeats || readsSecret(e, hearings[i]) {
			f = errSecret
		}
	}
	if !e.Logged() && f.From.Code == intent.CodeBudgetExceeded && f.To.Code == intent.CodeBudgetExceeded {
		ample := func([]guard.Charge) bool { return true }
		if g := finding([2]guard.Ruling{hearings[0].Settle(facts[0][0], ample), hearings[1].Settle(facts[0][1], ample)}); differ(g.From, g.To) {
			f = Finding{Cause: causeBudget, Why: "it flips if a budget has room again, and a file does not say when its calls were made"}
		}
	}
	return f, nil
}

// ran reports whether a call would have been charged. One that people approved is in the log
// twice, held and released, and is charged once.
func ran(e *history.Entry, v guard.Ruling) bool {
	if v.Action == intent.Hold {
		return e.Record.Approvals != nil || e.Record.Code == intent.CodeAskUser
	}
	return v.Released() && (e.Record.Approvals == nil || e.Record.ApprovalID == "")
}

func finding(v [2]guard.Ruling) Finding {
	observed := v[0].Observed && v[1].Observed
	ruling := func(v guard.Ruling) intent.Ruling {
		if v.Observed && !observed {
			return intent.Ruling{Action: intent.Allow}
		}
		return intent.Ruling{Action: v.Action, Code: v.Code, Rules: v.Rules, Requires: byRole(v.Requires)}
	}
	return Finding{From: ruling(v[0]), To: ruling(v[1]), Observed: observed}
}

// sessionFacts lists what each version may make of the call's session. A file has its events.
// A log has just the answer that was found, which holds for a version that asks the same question.
func (r *replayer) sessionFacts(e *history.Entry, h [2]Hearing) (facts [][2]bool, _ error) {
	if !h[0].Sensitive && !h[1].Sensitive {
		return [][2]bool{{}}, nil
	}
	asked := 0 // The version that is taken to have decided the call.
	if e.Record.Policy == h[1].Guard.Digest {
		asked = 1
	}
	alike := h[0].Sensitive && h[1].Sensitive && slices.Equal(h[0].Targets, h[1].Targets) && r.traceAlike(h[0].Guard, h[1].Guard)
	var possible [2][]bool
	for i := range h {
		switch {
		case !h[i].Sensitive:
			possible[i] = []bool{false}
		case !e.Logged():
			distrusted, err := h[i].Distrusted()
			if possible[i] = []bool{distrusted}; err != nil {
				return nil, err
			}
		case e.Provenance == h[i].Guard.Provenance && (alike || i == asked):
			possible[i] = []bool{e.Untrusted}
		default:
			possible[i] = []bool{false, true}
		}
	}
	for _, before := range possible[0] {
		for _, after := range possible[1] {
			if before == after || !alike || !e.Logged() {
				facts = append(facts, [2]bool{before, after})
			}
		}
	}
	return facts, nil
}

// traceAlike reports whether two policies draw the same from a session's events.
func (r *replayer) traceAlike(a, b *guard.Policy) bool {
	alike, known := r.alike[[2]*guard.Policy{a, b}]
	if !known {
		alike = a.Provenance == b.Provenance && slices.Equal(trust(a), trust(b))
		r.alike[[2]*guard.Policy{a, b}] = alike
	}
	return alike
}

func trust(p *guard.Policy) (declared []string) {
	for _, t := range p.Tools {
		if t.Trusted {
			declared = append(declared, "+"+string(t.Glob))
		} else if t.Untrusted {
			declared = append(declared, "-"+string(t.Glob))
		}
	}
	slices.Sort(declared)
	return declared
}
