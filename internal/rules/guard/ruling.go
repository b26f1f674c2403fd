package guard

import (
	"cmp"
	"fmt"
	"math/big"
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
	// Observed says that the policy only watches.
	Observed bool
	// masks says why Args and Payload were masked, if they were.
	masks []ground
}

// A Charge is what a call adds to one budget.
type Charge struct {
	*Budget
	Amount *big.Rat
}

// A ground is a reason for an action, with the rule that it comes from, if any.
type ground struct {
	rule   *Rule
	reason string
}

func (v *Ruling) explain(grounds ...ground) {
	for _, g := range grounds {
		if !slices.Contains(v.Reasons, g.reason) {
			v.Reasons = append(v.Reasons, g.reason)
		}
		if g.rule != nil {
			v.Rules = append(v.Rules, g.rule.Label)
		}
	}
}

// set replaces the action, and all that explained the one before.
func (v *Ruling) set(action intent.Action, code string, grounds ...ground) {
	v.Action, v.Code, v.Reasons, v.Rules, v.Approver, v.Requires = action, code, nil, nil, "", nil
	if n := len(grounds); n > 0 && grounds[0].rule != nil {
		texts := make([]string, 2*n)
		v.Reasons, v.Rules = texts[:0:n], texts[n:n]
	}
	v.explain(grounds...)
	if action != intent.Hold {
		return
	}
	v.Expires, v.Requires = 0, make([]intent.Requirement, 0, len(grounds))
	for _, g := range grounds {
		need, expires := intent.Requirement{Quorum: 1}, defaultExpiry
		if g.rule != nil {
			need, expires = intent.Requirement{Role: g.rule.Approver, Quorum: g.rule.Quorum}, cmp.Or(g.rule.Expires, expires)
		}
		v.require(need, expires)
	}
}

const defaultExpiry = 24 * time.Hour

// require keeps the greatest quorum of each role, and the soonest expiry.
func (v *Ruling) require(need intent.Requirement, expires time.Duration) {
	if i := slices.IndexFunc(v.Requires, func(r intent.Requirement) bool { return r.Role == need.Role }); i >= 0 {
		v.Requires[i].Quorum = max(v.Requires[i].Quorum, need.Quorum)
	} else {
		v.Requires = append(v.Requires, need)
	}
	v.Approver, v.Expires = cmp.Or(v.Approver, need.Role), min(cmp.Or(v.Expires, expires), expires)
}

// Masked reports whether the call, if it is released, is released as Args and Payload.
func (v *Ruling) Masked() bool { return v.masks != nil && v.Action != intent.Block }

// Block refuses the call as the policy requires, so not in observe mode.
func (v *Ruling) Block(code, reason string) { v.set(intent.Block, code, ground{reason: reason}) }

// BlockAlways refuses the call whatever the policy's mode.
func (v *Ruling) BlockAlways(code, reason string) {
	v.Block(code, reason)
	v.Observed = false
}

// Distrust holds the call, unless it is held or blocked already, and adds why it may be
// acting on an outsider's word.
func (v *Ruling) Distrust(reasons []string) {
	if v.Released() {
		v.set(intent.Hold, intent.CodeUntrustedSource, ground{reason: reasons[0]})
	} else if v.Code == intent.CodeHighRisk {
		v.Code = intent.CodeUntrustedSource
	}
	v.Reasons = slices.Clip(v.Reasons)
	for _, reason := range reasons {
		v.explain(ground{reason: reason})
	}
}

// Approve releases a held call, masked if a redact rule says so.
func (v *Ruling) Approve(reason string) {
	v.Code, v.Approver, v.Requires = "", "", nil
	v.Reasons, v.Rules = append(slices.Clip(v.Reasons), reason), slices.Clip(v.Rules)
	v.release()
}

func (v *Ruling) release() {
	if v.Action = intent.Allow; v.masks != nil {
		v.Action = intent.Redact
		v.explain(v.masks...)
	}
}

// Answer returns the decision for the caller.
func (v *Ruling) Answer() intent.Decision {
	d := v.Decision
	if v.Observed {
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
		if parts[i] = cmp.Or(need.Role, "anyone"); need.Quorum > 1 {
			parts[i] = fmt.Sprintf("%d of %s", need.Quorum, parts[i])
		}
	}
	return strings.Join(parts, " and ")
}
