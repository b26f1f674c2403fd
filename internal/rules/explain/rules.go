package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
)

// rules puts a stored call to a policy's rules again, one at a time.
type rules struct {
	conditions
	all     []*guard.Rule
	context jsonv.Value
	view
	// trusted is the call before its origin was doubted, if it was.
	trusted *view
}

// A view is a call twice over. judged has a stand-in for each secret, so that commands and findings read
// as they did. shown has them concealed, so that a condition on one can be told from any other.
type view struct{ judged, shown *guard.Case }

func newRules(p *guard.Policy, concealed *call.Call, stored Stored, now time.Time) *rules {
	past := &recall.Stored{Facts: stored.Read, Time: now}
	revived, _ := concealed.Revive(stored.Findings) // If they cannot be placed, the lines say that they differ from the record.
	s := &rules{conditions: conditions{past, p.Limits}, context: concealed.Context}
	s.view = view{p.Inspect(revived.Call, revived.Hits).With(past), p.Inspect(concealed, nil).With(past)}
	if stored.Untrusted {
		s.trusted = new(s.view)
		s.view = view{s.judged.Untrusted(), s.shown.Untrusted()}
	}
	s.all = s.judged.Rules()
	return s
}

// try goes through a rule's matchers, but for an allow rule's runs and touches.
func (s *rules) try(r *guard.Rule) checks {
	found := s.tryOn(s.view, r)
	if s.trusted != nil && r.Action != intent.Allow { // Losing trust frees a call from no rule.
		if before := s.tryOn(*s.trusted, r); before.truth() > found.truth() {
			return before
		}
	}
	return found
}

func (s *rules) tryOn(v view, r *guard.Rule) checks {
	found := plain(v.judged.Checks(r))
	if r.Context != nil {
		found = append(found, s.check(r.Context, &cond.Env{Args: s.context}, "context.")...)
	}
	if r.When != nil {
		found = append(found, s.check(r.When, v.shown.Env(), "")...)
	}
	if r.After != nil {
		s.past.Missed = false
		after := check{Check: v.judged.CheckAfter(r)}
		if s.past.Missed && after.Truth == cond.Unknown {
			after = unchecked("the session's earlier calls were not looked at")
		}
		found = append(found, after)
	}
	return found
}

func title(r *guard.Rule) string {
	return strings.ToUpper(string(r.Action[:1])) + string(r.Action[1:]) + " rule " + r.Label
}

// matched tells of the rules that the record names. A rejection's names none, so there it tells of those that hold the call.
func (e *explainer) matched() {
	wasHeld := e.Code == intent.CodeRejected || e.Code == intent.CodeQueueFull
	for _, r := range e.rules.all {
		recorded := slices.Contains(e.Rules, r.Label)
		if !recorded && (!wasHeld || r.Action != intent.Hold) {
			continue
		}
		found := e.rules.try(r)
		if !recorded && (found.truth() == cond.False || found.unchecked()) {
			continue
		}
		if r.Action == intent.Allow && r.OnWork() {
			found = append(found, plain(e.rules.judged.Grants(r, nil)).with(cond.True)...)
		}
		name := title(r)
		if r.Reason != "" {
			name += " (" + r.Reason + ")"
		}
		switch {
		case found.truth() == cond.False:
			e.say("%s matched. The stored call does not show why: its secrets are not stored", name)
		case found == nil:
			e.say("%s matched: it is for %s", name, e.toolsOf(r))
		case found.truth() == cond.Unknown && !found.unchecked():
			e.say("%s applies because it could not be ruled out: %s", name, found)
		default:
			e.say("%s matched: %s", name, found)
		}
		e.earlier(r)
	}
}

func (e *explainer) toolsOf(r *guard.Rule) string {
	for _, g := range r.Tools {
		if g.Match(strings.ToLower(e.Tool)) && !g.Literal() {
			return "every call to " + string(g) + ", and so to " + e.Tool
		}
	}
	return "every call to " + e.Tool
}

func (e *explainer) earlier(r *guard.Rule) {
	for i := 0; r.After != nil && i < len(r.After.Tools); i++ {
		if latest := e.Earlier[string(r.After.Tools[i])]; latest != "" {
			e.say("The session's latest call to %s was %s", r.After.Tools[i], latest)
		}
	}
}

// others tells of the rules that did not decide, unless the call was refused whatever they might say.
func (e *explainer) others() {
	if e.Code != "" && steps[e.Code] == "" ||
		slices.Contains([]string{intent.CodeFrozen, intent.CodeReplayed, intent.CodeHostRefused}, e.Code) {
		return
	}
	if !slices.ContainsFunc(e.rules.all, func(r *guard.Rule) bool { return r.Action == intent.Allow && slices.Contains(e.Rules, r.Label) }) {
		e.nearest()
	}
	if e.Released() && e.Code == "" {
		e.escaped()
	}
}

// escaped tells why a call that was released met none of the first few conditions that hold or block its tool.
func (e *explainer) escaped() {
	left := 3
	for _, r := range e.rules.all {
		conditional := r.When != nil || r.Context != nil || r.After != nil || r.Unless != nil
		if left == 0 || !conditional || r.Action != intent.Hold && r.Action != intent.Block || slices.Contains(e.Rules, r.Label) {
			continue
		}
		if failed := e.rules.try(r).with(cond.False); failed != nil {
			e.say("%s did not match: %s", title(r), failed)
			left--
		}
	}
}

// A candidate is an allow rule for the call's tool.
type candidate struct {
	*guard.Rule
	checks
}

// nearest tells of the allow rule that lacks the least.
func (e *explainer) nearest() {
	var candidates []candidate
	var passing []*guard.Rule // Each of these may cover a part of the call.
	for _, r := range e.rules.all {
		if r.Action != intent.Allow {
			continue
		}
		c := candidate{r, e.rules.try(r)}
		candidates = append(candidates, c)
		if r.OnWork() && c.truth() == cond.True {
			passing = append(passing, r)
		}
	}
	if candidates == nil {
		e.unnamed()
		return
	}
	for i, c := range candidates {
		if c.OnWork() {
			candidates[i].checks = slices.Concat(c.checks, plain(e.rules.judged.Grants(c.Rule, passing)))
		}
	}
	best := slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.misses()-b.misses(), b.closeMisses()-a.closeMisses(), len(b.with(cond.True))-len(a.with(cond.True)))
	})
	switch {
	case best.truth() == cond.False:
		e.say("%s came nearest, but %s", title(best.Rule), best.with(cond.False))
	case best.truth() == cond.Unknown && !best.unchecked():
		e.say("%s came nearest, but what is unknown never allows: %s", title(best.Rule), best.with(cond.Unknown))
	case best.truth() == cond.Unknown:
		e.say("%s came nearest, and cannot be checked in full: %s", title(best.Rule), best.with(cond.Unknown))
	default:
		e.say("%s fits the call too, but what holds or blocks a call comes first", title(best.Rule))
	}
}

func (e *explainer) unnamed() {
	if e.Guard.Default == intent.Allow || e.ActionPolicies != nil {
		return
	}
	var names []string
	for _, r := range e.Guard.Rules {
		for i := 0; r.Action == intent.Allow && i < len(r.Tools); i++ {
			names = append(names, string(r.Tools[i]))
		}
	}
	if near := suggest.Slip(e.Tool, names); near != "" {
		e.say("No allow rule names %s. The nearest name in one is %s", e.Tool, near)
	} else {
		e.say("No allow rule names %s", e.Tool)
	}
}

// actionPolicies tells of each one's deciding rule.
func (e *explainer) actionPolicies() {
	for _, named := range e.ActionPolicies {
		at := slices.IndexFunc(e.Actions, func(p *action.Policy) bool { return p.ID+"@"+p.Version == named })
		if at < 0 {
			e.Lacks = call.LacksPolicy
			e.say("It was put to action policy %s, which is not at hand", named)
			continue
		}
		p := e.Actions[at]
		in := action.Input{Target: e.concealed.Target, Parameters: e.concealed.Args, Signals: e.concealed.Signals}
		for _, b := range e.rules.shown.Bindings() {
			if b.Policy == p.ID {
				in.Signals, _ = b.Fill(e.concealed) // The record's reason gives any fault.
			}
		}
		e.actionPolicy(fmt.Sprintf("In action policy %s %s", p.ID, p.Version), p, in)
	}
}

func (e *explainer) actionPolicy(where string, p *action.Policy, in action.Input) {
	// The record does not say which approval signals were true. Take the first set that gives its rule.
	var signed action.Set
	for set := range 1 << len(p.Approvals) {
		if result := p.Evaluate(in, action.Set(set)); slices.Contains(e.Rules, result.Rule) && (result.Approved || !e.Released()) {
			signed = action.Set(set)
			break
		}
	}
	env, result := &cond.Env{Args: signals(p, in, signed)}, p.Evaluate(in, signed)
	if result.Code == intent.CodeSignalMismatch {
		for _, b := range p.Bound {
			if claimed := in.Signals.Get(b.Name); claimed.Kind != jsonv.Missing && !jsonv.Equal(claimed, env.Args.Get(b.Name)) {
				e.say("%s, signal %s is %s, and %s is %s", where, b.Name, expr.Show(claimed), b.Field, expr.Show(env.Args.Get(b.Name)))
			}
		}
		return
	}
	var nearest *action.Rule
	var lacked checks
	for i, r := range p.Rules {
		found := e.rules.check(r.Condition, env, "signal ")
		if r.ID == result.Rule && slices.Contains(e.Rules, r.ID) {
			e.say("%s, rule %s decided: %s", where, r.ID, cmp.Or(found.String(), "it applies when no earlier rule has"))
		}
		if r.Approves && found.truth() != cond.True && (nearest == nil || found.misses() < lacked.misses()) {
			nearest, lacked = &p.Rules[i], found
		}
	}
	if !result.Approved && nearest != nil {
		e.say("%s, rule %s came nearest to approving, but %s", where, nearest.ID, lacked.with(lacked.truth()))
	}
}

// signals returns them as the policy's conditions see them.
func signals(p *action.Policy, in action.Input, signed action.Set) jsonv.Value {
	all := in.Signals
	for _, b := range p.Bound {
		v, _ := in.Field(b.Field)
		all = all.With(b.Name, v)
	}
	for i, a := range p.Approvals {
		all = all.With(a.Name, jsonv.NewBool(signed>>i&1 == 1))
	}
	return all
}
