package guard

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// Alone is the engine's decision on the first call to an empty store, with no action policy
// in effect. It takes those of the engine's steps that can bear on such a call, in their order.
// The hits are those that Inspect was given.
func (k *Case) Alone(hits []call.Hit) intent.Decision {
	v := k.Decide()
	v.ID = call.Label(k.call.ID)
	v.HeedVeto(k.call)
	for _, c := range v.Charges {
		if reason := c.NeverFits(); reason != "" && v.Action != intent.Block {
			v.Block(intent.CodeBudgetExceeded, reason)
		}
	}
	if k.tool.Bindings != nil {
		if v.Enforce(); v.Action != intent.Block {
			v.Unbound(k.call.Tool, k.tool.Bindings[0].Policy)
		}
	}
	v.RefuseHidden(hits)
	return v.Answer()
}

// Hits returns the texts behind the decision's findings, each with those that count, if any do.
func (k *Case) Hits() []call.Hit { return k.hits }

const maxVeto = 2000

// HeedVeto refuses a call that its host will not run.
func (v *Ruling) HeedVeto(c *call.Call) {
	if veto := c.Host.Get("veto").Text; veto != "" {
		v.BlockAlways(intent.CodeHostRefused, textio.Clip(call.Label(veto), maxVeto))
	}
}

// NeverFits says why even an empty budget has no room for c, or returns "".
func (c Charge) NeverFits() string {
	if c.Amount.Cmp(c.Limit) <= 0 {
		return ""
	}
	return fmt.Sprintf("budget %s allows %s, and this call alone is more; there will never be room for it", c.Name, c.Terms)
}

// Unbound refuses a call that must pass an action policy which is not in effect.
func (v *Ruling) Unbound(tool, policy string) {
	v.BlockAlways(intent.CodeNoPolicy, fmt.Sprintf("%s must pass action policy %s, which is not in effect", tool, policy))
}

// RefuseHidden blocks a held call that could not be shown for what it is.
func (v *Ruling) RefuseHidden(hits []call.Hit) {
	if at := slices.IndexFunc(hits, call.Hit.Hides); at >= 0 && v.Action == intent.Hold {
		v.Block(intent.CodeCannotRedact, "the call needs approval, and "+hits[at].Field()+" repeats a secret from another field, so a person could not be shown it")
	}
}
