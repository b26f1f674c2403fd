package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
)

// A Ruling is a decision in the making. Action is what enforcing the policy calls for;
// Answer gives what the caller is told.
type Ruling struct {
	intent.Decision
	// Charges are due if the call is released, and must have room if it is held.
	Charges []Charge
	// Expires is how long a request for a held call stays open.
	Expires time.Duration
	// SameSession says that an approval of a held call is good in its session alone.
	SameSession bool
	// Observed says that the policy only watches.
	Observed bool
	// masks says why Args and Payload were masked, if they were.
	masks []ground
}

// A ground is a reason for an action, with the rule that it comes from, if any.
type ground struct {
	rule   *Rule
	reason string
}

func (r *Ruling) explain(grounds ...ground) {
	for _, g := range grounds {
		if !slices.Contains(r.Reasons, g.reason) {
			r.Reasons = append(r.Reasons, g.reason)
		}
		if g.rule != nil {
			r.Rules = append(r.Rules, g.rule.Label)
		}
	}
}

// set replaces the action, and all that explained the one before.
func (r *Ruling) set(action intent.Action, code string, grounds ...ground) {
	r.Action, r.Code, r.Reasons, r.Rules, r.Approver, r.Requires = action, code, nil, nil, "", nil
	r.explain(grounds...)
	if action != intent.Hold {
		return
	}
	r.Expires, r.SameSession = 0, slices.ContainsFunc(grounds, func(g ground) bool { return g.rule != nil && g.rule.SameSession })
	for _, g := range grounds {
		need, expires := intent.Requirement{Quorum: 1}, defaultExpiry
		if g.rule != nil {
			need, expires = intent.Requirement{Role: g.rule.Approver, Quorum: g.rule.Quorum}, cmp.Or(g.rule.Expires, expires)
		}
		r.require(need, expires)
	}
}

const defaultExpiry = 24 * time.Hour

// require keeps the greatest quorum of each role, and the soonest expiry.
func (r *Ruling) require(need intent.Requirement, expires time.Duration) {
	if i := slices.IndexFunc(r.Requires, func(other intent.Requirement) bool { return other.Role == need.Role }); i >= 0 {
		r.Requires[i].Quorum = max(r.Requires[i].Quorum, need.Quorum)
	} else {
		r.Requires = append(r.Requires, need)
	}
	r.Approver, r.Expires = cmp.Or(r.Approver, need.Role), min(cmp.Or(r.Expires, expires), expires)
}

// Masked reports whether the call, if it is released, is released as Args and Payload.
func (r *Ruling) Masked() bool { return r.masks != nil && r.Action != intent.Block }

// Block refuses the call as the policy requires. In observe mode the call runs all the same.
func (r *Ruling) Block(code, reason string) { r.set(intent.Block, code, ground{reason: reason}) }

// BlockAlways refuses the call in observe mode too.
func (r *Ruling) BlockAlways(code, reason string) {
	r.Block(code, reason)
	r.Observed = false
}

// Distrust holds the call, unless it is held or blocked already, and adds why it may be
// acting on an outsider's word.
func (r *Ruling) Distrust(reasons []string) {
	if r.Released() {
		r.set(intent.Hold, intent.CodeUntrustedSource, ground{reason: reasons[0]})
	} else if r.Code == intent.CodeHighRisk {
		r.Code = intent.CodeUntrustedSource
	}
	r.Note("", reasons...)
}

// Approve releases a held call, masked if a redact rule says so.
func (r *Ruling) Approve(reason string) {
	r.Code, r.Approver, r.Requires = "", "", nil
	r.Reasons, r.Rules = append(slices.Clip(r.Reasons), reason), slices.Clip(r.Rules)
	r.release()
}

func (r *Ruling) release() {
	r.Action = intent.Allow
	if r.masks != nil {
		r.Action = intent.Redact
		r.explain(r.masks...)
	}
}

// Answer returns the decision for the caller.
func (r *Ruling) Answer() intent.Decision {
	d := r.Decision
	if r.Observed {
		d.Action, d.WouldHave = intent.Allow, d.Action
	}
	if d.Action != intent.Redact {
		d.Args, d.Payload = nil, ""
	}
	return d
}

// Approvers words requirements for people, as in "2 of finance and legal".
func Approvers(requires []intent.Requirement) string {
	parts := make([]string, len(requires))
	for i, need := range requires {
		parts[i] = cmp.Or(need.Role, "anyone")
		if need.Quorum > 1 {
			parts[i] = fmt.Sprintf("%d of %s", need.Quorum, parts[i])
		}
	}
	return strings.Join(parts, " and ")
}

// Enforce ends observing: the guard's answer becomes WouldHave, and what is decided from
// here on stands.
func (r *Ruling) Enforce() {
	if !r.Observed {
		return
	}
	if r.Action == intent.Block {
		r.Charges = nil
	}
	r.WouldHave, r.Observed, r.masks = r.Action, false, nil
	r.Action, r.Code, r.Approver, r.Requires = intent.Allow, "", "", nil
}

// Hold adds an approval to those that the call needs. A call that is blocked stays so.
func (r *Ruling) Hold(code string, need intent.Requirement) {
	if r.Action == intent.Block {
		return
	}
	if r.Action != intent.Hold {
		r.set(intent.Hold, code)
	}
	r.Requires = slices.Clone(r.Requires)
	r.require(need, defaultExpiry)
}

// Note adds reasons, and the rule behind them unless that is empty.
func (r *Ruling) Note(rule string, reasons ...string) {
	r.Reasons = slices.Clip(r.Reasons)
	for _, reason := range reasons {
		r.explain(ground{reason: reason})
	}
	if rule != "" && !slices.Contains(r.Rules, rule) {
		r.Rules = append(slices.Clip(r.Rules), rule)
	}
}
