package replay

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/decide"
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

// supposed is a side's facts, with what a session made of a call given, and perhaps room in every budget.
type supposed struct {
	*decide.Memory
	distrusted, roomy bool
}

func (s supposed) Distrust(*decide.Judged) ([]string, error) {
	if s.distrusted {
		return []string{"its session gave cause"}, nil
	}
	return nil, nil
}

func (s supposed) Overdrawn(j *decide.Judged, c guard.Charge) string {
	if s.roomy {
		return ""
	}
	return s.Memory.Overdrawn(j, c)
}

// compare returns the zero Finding, or one whose rulings are alike, for a call that does not flip.
func (r *replayer) compare(e *history.Entry, judged [2]*decide.Judged) (f Finding) {
	if slices.Contains(beyondPolicy, e.Record.Code) {
		return f
	}
	settle := func(distrusted [2]bool, roomy bool) (rulings [2]guard.Ruling) {
		for i, s := range r.sides {
			s.Now = e.Record.Time
			rulings[i], _, _ = decide.Decide(judged[i], supposed{s.Memory, distrusted[i], roomy}) // Nothing here can fail.
		}
		return rulings
	}
	facts := r.sessionFacts(e, judged)
	rulings := settle(facts[0], false)
	f = finding(rulings)
	for _, other := range facts[1:] {
		if g := finding(settle(other, false)); differ(g.From, g.To) != differ(f.From, f.To) {
			f = Finding{Cause: causeSession, Why: "it depends on what its session had read, which was not looked at as these versions would"}
			break
		}
	}
	for i, s := range r.sides {
		if ran(e, rulings[i]) {
			s.Charge(judged[i], rulings[i].Charges)
		}
		if e.Repeats || readsSecret(e, judged[i]) {
			f = errSecret
		}
	}
	if !e.Logged() && f.From.Code == intent.CodeBudgetExceeded && f.To.Code == intent.CodeBudgetExceeded {
		if g := finding(settle(facts[0], true)); differ(g.From, g.To) {
			f = Finding{Cause: causeBudget, Why: "it flips if a budget has room again, and a file does not say when its calls were made"}
		}
	}
	return f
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
func (r *replayer) sessionFacts(e *history.Entry, j [2]*decide.Judged) (facts [][2]bool) {
	if !j[0].Sensitive() && !j[1].Sensitive() {
		return [][2]bool{{}}
	}
	asked := 0 // The version that is taken to have decided the call.
	if e.Record.Policy == j[1].Guard.Guard.Digest {
		asked = 1
	}
	alike := j[0].Sensitive() && j[1].Sensitive() && slices.Equal(j[0].Targets, j[1].Targets) &&
		r.traceAlike(j[0].Guard.Guard, j[1].Guard.Guard)
	var possible [2][]bool
	for i := range j {
		switch {
		case !j[i].Sensitive():
			possible[i] = []bool{false}
		case !e.Logged():
			reasons, _ := r.sides[i].Distrust(j[i]) // It cannot fail.
			possible[i] = []bool{reasons != nil}
		case e.Provenance == j[i].Guard.Guard.Provenance && (alike || i == asked):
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
	return facts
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

var errSecret = Finding{Cause: history.Secret, Why: "its verdict may depend on the value of a secret, which is not stored"}

// readsSecret reports whether a policy may look at a value for which the call has a stand-in.
// Hosts and shell syntax are never concealed, so destinations and commands read as they did.
func readsSecret(e *history.Entry, j *decide.Judged) bool {
	if e.Secrets == nil {
		return false
	}
	name := strings.ToLower(e.Tool)
	concerns := func(tools []glob.Glob) bool { return tools == nil || glob.Any(tools, name) }
	for i := range j.Guard.Guard.Rules {
		if r := &j.Guard.Guard.Rules[i]; r.When != nil && concerns(r.Tools) && tests(r.When, e.Secrets) {
			return true
		}
	}
	var read []cond.Path
	for _, b := range j.Guard.Guard.Budgets {
		if b.Sum != "" && concerns(b.Tools) {
			read = append(read, b.Sum)
		}
	}
	for _, t := range j.Guard.Guard.Tools {
		for _, b := range t.Bindings {
			if t.Glob.Match(name) {
				read = append(read, b.Arguments...)
			}
		}
	}
	return inArgs(e.Secrets, read...) ||
		slices.ContainsFunc(j.Bindings, func(b decide.Binding) bool { return b.Item != nil && requestHides(b.Item.Action, e.Secrets) })
}

func tests(n cond.Node, secrets []call.Hit) bool {
	within := func(n cond.Node) bool { return tests(n, secrets) }
	switch n := n.(type) {
	case cond.All:
		return slices.ContainsFunc(n, within)
	case cond.Any:
		return slices.ContainsFunc(n, within)
	case *cond.Compare:
		return n.Op != cond.Exists && inArgs(secrets, n.Path)
	}
	return true // An expression can read anything.
}

func inArgs(secrets []call.Hit, paths ...cond.Path) bool {
	return slices.ContainsFunc(secrets, func(hit call.Hit) bool {
		return hit.Part == "args" && slices.ContainsFunc(paths, func(p cond.Path) bool { return p.Covers(hit.Path()) })
	})
}

func requestHides(p *action.Policy, secrets []call.Hit) bool {
	in := func(part string) bool {
		return slices.ContainsFunc(secrets, func(hit call.Hit) bool { return hit.Part == part })
	}
	return in("signals") || slices.ContainsFunc(p.Fields(), func(field cond.Path) bool {
		if parameter, ok := strings.CutPrefix(string(field), "parameters."); ok {
			return inArgs(secrets, cond.Path(parameter))
		}
		return in("target")
	})
}
