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
	"github.com/bridle/bridle/internal/rules/dest"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// The causes, beside those of package history, for which a call cannot be judged.
const (
	causeSession = "session"
	causePast    = "past"
	causeTime    = "time"
	causeSignals = "signals"
	causeBudget  = "budget"
)

// beyondPolicy lists the codes of calls that were refused whatever any policy said.
var beyondPolicy = []string{intent.CodeFrozen, intent.CodeReplayed, intent.CodeAgentMismatch, intent.CodeStoreIsGoverned}

// supposed is a side's facts for one call. It notes what it is asked and cannot be sure of.
type supposed struct {
	*side
	entry *history.Entry
	// distrusted is what the call's session made of it, and refilled has every sliding budget empty.
	distrusted, refilled bool

	// unknown says why a question about the past or the time had no answer, if one had none.
	unknown Finding
	// full says that a sliding budget had no room, and maybeFull that one had room only if unjudged calls did not run.
	full, maybeFull bool
}

func (s *supposed) Distrust(*decide.Judged) ([]string, error) {
	if s.distrusted {
		return []string{"its session gave cause"}, nil
	}
	return nil, nil
}

func (s *supposed) Overdrawn(j *decide.Judged, c guard.Charge) string {
	if s.refilled && c.Window > 0 || s.repeats(s.entry) {
		return ""
	}
	why := s.Memory.Overdrawn(j, c)
	s.full = s.full || why != "" && c.Window > 0
	s.maybeFull = s.maybeFull || why == "" && s.most.Overdrawn(j, c) != ""
	return why
}

// A trial is what one version makes of a call.
type trial struct {
	guard.Ruling
	runs, full bool
	// doubt has a Cause if the ruling might be another.
	doubt Finding
}

func (s supposed) try(j *decide.Judged) trial {
	ruling, effects, _ := decide.Decide(j, &s) // Nothing here can fail.
	t := trial{Ruling: ruling, runs: effects.Runs, full: s.full}
	if s.unknown.Cause != "" && mayTurnOnPast(ruling, j.Guard.Guard) {
		t.doubt = s.unknown
	} else if s.maybeFull && ruling.Action != intent.Block {
		t.doubt = errMaybeFull
	}
	return t
}

var (
	errSession = Finding{
		Cause: causeSession, Why: "it depends on what its session had read, which was not looked at as these versions would",
	}
	errRefill    = Finding{Cause: causeBudget, Why: "it flips if a budget has room again, and a file does not say when its calls were made"}
	errMaybeFull = Finding{Cause: causeBudget, Why: "whether a budget has room for it depends on earlier calls that cannot be judged"}
)

// compare returns the zero Finding, or one whose rulings are alike, for a call that does not flip.
func (r *replayer) compare(e *history.Entry, judged [2]*decide.Judged) Finding {
	if slices.Contains(beyondPolicy, e.Record.Code) {
		return Finding{}
	}
	settle := func(distrusted [2]bool, refilled bool) (trials [2]trial) {
		for i, s := range r.sides {
			s.Now, s.most.Now = e.Record.Time, e.Record.Time
			trials[i] = supposed{side: s, entry: e, distrusted: distrusted[i], refilled: refilled}.try(judged[i])
		}
		return trials
	}
	flips := func(trials [2]trial) bool {
		f := finding(trials)
		return differ(f.From, f.To)
	}
	facts := r.sessionFacts(e, judged)
	trials := settle(facts[0], false)
	var doubts []Finding // in order of precedence
	var unsure [2]bool   // whether a version would have had the call run
	for i := range trials {
		if e.Repeats || readsSecret(e, judged[i]) {
			doubts, unsure[i] = append(doubts, errSecret), true
		}
	}
	for n, distrusted := range facts {
		other := trials
		if n > 0 {
			other = settle(distrusted, false)
		}
		for i, t := range other {
			if t.doubt.Cause != "" {
				doubts = append(doubts, t.doubt)
			}
			unsure[i] = unsure[i] || t.doubt.Cause != "" || t.Action != trials[i].Action
		}
		if flips(other) != flips(trials) || flips(trials) && (other[0].Action != trials[0].Action || other[1].Action != trials[1].Action) {
			doubts = append(doubts, errSession)
		}
	}
	if !e.Logged() && trials[0].full && trials[1].full && !flips(trials) && flips(settle(facts[0], true)) {
		doubts = append(doubts, errRefill)
	}
	for i, s := range r.sides {
		s.keep(e, judged[i], trials[i], unsure[i])
	}
	if doubts != nil {
		return doubts[0]
	}
	return finding(trials)
}

// keep has a call bear on later ones. If it is unsure that the call ran, they are in doubt where that matters.
func (s *side) keep(e *history.Entry, j *decide.Judged, t trial, unsure bool) {
	id := e.Record.ApprovalID
	switch {
	case s.repeats(e):
		delete(s.charged, id)
	case unsure:
		s.most.Charge(j, j.Case.Charges())
	case ran(e, t.Ruling):
		s.Charge(j, t.Charges)
		s.most.Charge(j, t.Charges)
		if e.Record.Action == intent.Hold && id != "" && t.Charges != nil {
			s.charged[id] = true
		}
	}
	switch {
	case e.Logged():
	case unsure:
		for _, tools := range watching(j.Guard.Guard, j.Tool) {
			s.mayHaveRun[watch{j.Agent, j.User, j.Session, tools}] = true
		}
	case t.runs:
		s.Ran(j)
	}
}

// repeats reports whether a record is the release of a call that the side has charged already.
// One that people approved is in the log twice, held and released, and is charged once.
func (s *side) repeats(e *history.Entry) bool {
	return e.Record.Approvals != nil && s.charged[e.Record.ApprovalID]
}

// ran reports whether a call would have been charged.
func ran(e *history.Entry, v guard.Ruling) bool {
	return v.Released() || v.Action == intent.Hold && (e.Record.Approvals != nil || e.Record.Code == intent.CodeAskUser)
}

func finding(v [2]trial) Finding {
	observed := v[0].Observed && v[1].Observed
	ruling := func(v trial) intent.Ruling {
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
	alike := j[0].Sensitive() && j[1].Sensitive() && j[0].Traced.Equal(j[1].Traced) &&
		r.traceAlike(j[0].Guard.Guard, j[1].Guard.Guard) && !mayTurnOnInternal(e, j[asked], j[1-asked])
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

// mayTurnOnInternal reports whether the other version's internal hosts may change the answer that was found.
// The fields of a page vouch if its host is internal, so more of them can only lift distrust, and fewer only bring it.
func mayTurnOnInternal(e *history.Entry, asked, other *decide.Judged) bool {
	from, to := asked.Guard.Guard.Internal, other.Guard.Guard.Internal
	if e.Untrusted {
		from, to = to, from
	}
	return asked.Guard.Guard.Provenance == provenance.Balanced && asked.Traced.Targets != nil &&
		slices.ContainsFunc(from, func(p dest.Pattern) bool { return !slices.Contains(to, p) })
}

// traceAlike reports whether two policies draw the same from a session's events.
func (r *replayer) traceAlike(a, b *guard.Policy) bool {
	alike, known := r.alike[[2]*guard.Policy{a, b}]
	if !known {
		alike = a.Provenance == b.Provenance && slices.Equal(trust(a), trust(b)) && a.Edition == b.Edition && a.Roles() == b.Roles()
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
		if r := &j.Guard.Guard.Rules[i]; concerns(r.Tools) && (tests(r.When, "args", e.Secrets) || tests(r.Context, "context", e.Secrets)) {
			return true
		}
	}
	for _, b := range j.Guard.Guard.Budgets {
		if concerns(b.Tools) && budgetHides(b, e.Secrets) {
			return true
		}
	}
	var read []cond.Path
	for _, t := range j.Guard.Guard.Tools {
		for _, b := range t.Bindings {
			if t.Glob.Match(name) {
				read = append(read, b.Arguments...)
			}
		}
	}
	return under(e.Secrets, "args", read...) ||
		slices.ContainsFunc(j.Bindings, func(b decide.Binding) bool { return b.Item != nil && requestHides(b.Item.Action, e.Secrets) })
}

func budgetHides(b guard.Budget, secrets []call.Hit) bool {
	part, path, _ := strings.Cut(b.By, ".")
	return b.Sum != "" && under(secrets, "args", b.Sum) || under(secrets, part, cond.Path(path)) ||
		(b.Window == 0 || part == "session") && (in(secrets, "user") || in(secrets, "session"))
}

// tests reports whether a condition on one part of a call may read a secret.
func tests(n cond.Node, part string, secrets []call.Hit) bool {
	within := func(n cond.Node) bool { return tests(n, part, secrets) }
	switch n := n.(type) {
	case nil:
		return false
	case cond.All:
		return slices.ContainsFunc(n, within)
	case cond.Any:
		return slices.ContainsFunc(n, within)
	case *cond.Compare:
		return n.Op != cond.Exists && under(secrets, part, n.Path)
	}
	return true // An expression can read anything.
}

func in(secrets []call.Hit, part string) bool { return under(secrets, part, "") }

func under(secrets []call.Hit, part string, paths ...cond.Path) bool {
	return slices.ContainsFunc(secrets, func(hit call.Hit) bool {
		return hit.Part == part && slices.ContainsFunc(paths, func(p cond.Path) bool { return p.Covers(hit.Path()) })
	})
}

func requestHides(p *action.Policy, secrets []call.Hit) bool {
	return in(secrets, "signals") || slices.ContainsFunc(p.Fields(), func(field cond.Path) bool {
		if parameter, ok := strings.CutPrefix(string(field), "parameters."); ok {
			return under(secrets, "args", cond.Path(parameter))
		}
		return in(secrets, "target")
	})
}
