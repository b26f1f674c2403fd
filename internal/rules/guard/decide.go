package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/cond"
)

// checkAgent blocks an agent that the policy is not for, and reports whether it is.
func (p *Policy) checkAgent(ruling *Ruling, agent string) bool {
	switch {
	case p.Digest == "":
		ruling.BlockAlways(intent.CodeNoPolicy, "no policy is in effect for agent "+agent)
	case !p.Agent.Match(agent):
		ruling.BlockAlways(intent.CodeAgentNotCovered, fmt.Sprintf("the policy is for agent %s, and does not cover %s", p.Agent, agent))
	default:
		return true
	}
	return false
}

// Decide judges the call by the policy alone.
func (k *Case) Decide() (ruling Ruling) {
	p := k.policy
	ruling.Risk, ruling.Findings, ruling.Observed = k.risk(), k.findings, p.Observe
	if !p.checkAgent(&ruling, k.call.Agent) {
		return ruling
	}
	m := k.matchRules()
	switch {
	case m.block != nil:
		ruling.set(intent.Block, intent.CodeRuleBlocked, m.block...)
	case len(m.hold) > 0:
		ruling.set(intent.Hold, intent.CodeRuleHeld, m.hold...)
	case len(m.allow) > 0:
		ruling.set(intent.Allow, "", m.allow...)
	case k.tool.Bindings != nil:
		ruling.set(intent.Allow, "", ground{reason: k.call.Tool + " is bound to action policy " + k.tool.Bindings[0].Policy})
	case p.Default == intent.Allow:
		ruling.set(intent.Allow, "", k.byDefault())
	case k.unlistedMethod():
		ruling.set(intent.Allow, "", ground{reason: "no rule matched for " + k.call.Tool + ", which is not a tool"})
	default:
		ruling.set(p.Default, intent.CodeNoRuleMatched, k.byDefault())
		ruling.explain(m.doubted...)
	}
	// An operand that may be a blocked file holds a call, but frees none that is blocked anyway.
	if m.unresolved != nil && ruling.Action != intent.Block {
		ruling.set(intent.Hold, intent.CodeRuleHeld, append(m.hold, m.unresolved...)...)
	}
	if ruling.Action == intent.Allow && ruling.Risk.Score >= p.HoldAbove {
		ruling.set(intent.Hold, intent.CodeHighRisk,
			ground{reason: fmt.Sprintf("risk score %d is at or above %d", ruling.Risk.Score, p.HoldAbove)})
	}
	if reason := k.writesMask(); reason != "" && ruling.Action != intent.Block {
		ruling.Block(intent.CodeWritesMask, reason)
	}
	// A held call is masked and priced too, so that nobody is asked about one that cannot run.
	if ruling.Action != intent.Block {
		k.mask(&ruling, m.redact)
	}
	if ruling.Action != intent.Block {
		k.price(&ruling)
	}
	if ruling.Action == intent.Allow {
		ruling.release()
	}
	return ruling
}

// matches holds the rules that match, and the allow rules that could not be evaluated.
// Block rules that may match an operand, as only running would show, are in unresolved.
type matches struct{ block, hold, allow, redact, doubted, unresolved []ground }

// matchRules is where doubt never grants: that counts against an allow rule, and for any other.
func (k *Case) matchRules() (m matches) {
	var partial []*Rule // allow rules that may each grant a part of the call
	for _, i := range k.policy.ruleIndex.Find(k.name, nil) {
		r := &k.policy.Rules[i]
		if r.Action == intent.Allow && len(m.block)+len(m.hold) > 0 {
			continue // It could change nothing.
		}
		var result cond.Result
		var found *search
		if r.Action == intent.Allow {
			result = k.match(r)
		} else {
			result, found = k.restricts(r)
		}
		switch {
		case result.Truth == cond.False:
		case r.Action == intent.Block && r.Touches != nil && !found.sure:
			m.unresolved = append(m.unresolved, ground{r, fmt.Sprintf("block rule %s may apply, since %s", r.Label, result.Doubt)})
		case r.Action == intent.Block:
			m.block = append(m.block, k.matched(r, result, found))
		case r.Action == intent.Hold:
			m.hold = append(m.hold, k.matched(r, result, found))
		case r.Action == intent.Redact:
			m.redact = append(m.redact, k.matched(r, result, found))
		case result.Truth == cond.True && r.OnWork():
			partial = append(partial, r)
		case result.Truth == cond.True:
			m.allow = append(m.allow, k.matched(r, result, found))
		default:
			m.doubted = append(m.doubted, ground{reason: fmt.Sprintf("rule %s does not apply, since %s", r.Label, result.Doubt)})
		}
	}
	granting, lack := k.work.grant(partial)
	for _, r := range granting {
		m.allow = append(m.allow, k.matched(r, cond.Known(true), nil))
	}
	if lack != "" {
		m.doubted = append(m.doubted, ground{reason: lack})
	}
	return m
}

// restricts evaluates a hold, block or redact rule, and returns what it found among the call's commands and paths.
func (k *Case) restricts(r *Rule) (cond.Result, *search) {
	result := k.match(r)
	if k.trusted != nil { // Losing trust frees a call from no rule.
		result = result.Or(k.trusted.match(r))
	}
	if result.Truth == cond.False {
		return result, nil
	}
	exceptions, lifted := k.exceptions(r)
	switch {
	case lifted:
		return cond.Known(false), nil
	case !r.OnWork():
		return result, nil
	}
	found := k.work.find(r, exceptions)
	return found.And(result), found
}

func (k *Case) matched(r *Rule, result cond.Result, found *search) ground {
	reason := "matched " + string(r.Action) + " rule for " + k.call.Tool
	if r.ID != "" {
		reason += " (" + r.ID + ")"
	}
	if result.Truth == cond.Unknown {
		reason += ", since " + result.Doubt.String()
	}
	if result.Doubt.Cause == cond.Absent {
		reason += " (if it is optional, add exists: true to the rule)"
	}
	switch words := found.describe(); {
	case words != "" && r.Reason != "":
		reason += ": " + words + ". " + r.Reason
	case words != "" || r.Reason != "":
		reason += ": " + words + r.Reason
	}
	return ground{r, reason}
}

// describe names the command that the rule matched most surely, and what it would do. A nil search has none.
func (s *search) describe() string {
	if s == nil || !s.rule.onCommands() {
		return ""
	}
	at := slices.IndexFunc(s.parts, func(p part) bool { return p.truth == s.Truth })
	if at < 0 {
		return ""
	}
	return s.words(s.parts[at].step, s.parts[at].act)
}

func (k *Case) byDefault() ground {
	return ground{reason: "no rule matched for " + k.call.Tool + ", and the default action is " + string(k.policy.Default)}
}
