package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/action"
)

// A Mandate is an approval signed ahead, which a call carries in one of an action policy's approval signals.
type Mandate struct {
	Signal int
	// Fault says why it does not count, if it does not.
	Fault error
	// Pins reports whether parameters have the values that were signed. It is nil for one that is not for this call.
	Pins func(parameters jsonv.Value) bool

	// ID is the same for every copy of it. The rest is for the record of its spending.
	ID, By  string
	Signed  intent.Signed
	Expires time.Time
}

// checkBindings puts the call to its action policies, which apply in observe mode too.
func checkBindings(d *decision) error {
	for i, b := range d.call.Bindings {
		d.Enforce()
		if d.Action == intent.Block {
			break
		}
		if b.Item == nil {
			d.BlockAlways(intent.CodeNoPolicy, fmt.Sprintf("%s must pass action policy %s, which is not in effect", d.call.Tool, b.Name))
			break
		}
		d.effects.ActionPolicies = append(d.effects.ActionPolicies, b.Item.Name+"@"+b.Item.Version)
		switch mandates := d.facts.Mandates(i); {
		case b.fault != nil:
			d.BlockAlways(intent.CodeSignalMismatch, b.fault.Error())
		case d.Masked() && b.readsMask(jsonv.Own(d.Args), mandates):
			d.BlockAlways(intent.CodeCannotRedact,
				"a redact rule would mask a parameter that action policy "+b.Name+" reads, or that an approval pins")
		default:
			d.evaluate(b, mandates)
		}
	}
	return nil
}

// readsMask reports whether masking changes a parameter that the policy reads or a mandate pins.
func (b Binding) readsMask(masked jsonv.Value, mandates []Mandate) bool {
	after := b.Input
	after.Parameters = masked
	for _, field := range b.Item.Action.Fields() {
		was, _ := b.Input.Field(field)
		if is, _ := after.Field(field); !jsonv.Equal(was, is) {
			return true
		}
	}
	return slices.ContainsFunc(mandates, func(m Mandate) bool { return m.Pins != nil && !m.Pins(masked) })
}

// evaluate takes an action policy's reject for a block, unless approvals alone would turn it. Then it is a hold.
func (d *decision) evaluate(b Binding, mandates []Mandate) {
	policy := b.Item.Action
	var have action.Set
	var faults []string
	for _, m := range mandates {
		if m.Fault != nil {
			faults = append(faults, fmt.Sprintf("the approval in %s does not count: %v", policy.Approvals[m.Signal].Artifact, m.Fault))
			continue
		}
		have |= 1 << m.Signal
		d.effects.Mandates = append(d.effects.Mandates, m)
	}
	result := policy.Evaluate(b.Input, have)
	if result.Approved {
		d.Note(result.Rule, result.Reason)
		return
	}
	lacking, then := policy.Lacking(b.Input, have)
	if lacking == 0 {
		d.BlockAlways(result.Code, result.Reason)
	}
	for _, need := range policy.Needs(lacking) {
		d.Hold(result.Code, need)
		d.afterApproval = append(d.afterApproval, then)
	}
	d.Note(result.Rule, append([]string{result.Reason}, faults...)...)
}
