package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/identity"
)

// The control state remembers each spent mandate until it expires, when the store was last
// restored, which may have made it forget some, and when each SSH key was last revoked.
const (
	kindSpent    = "spent"
	kindRestored = "restored"
	kindRevoked  = "revoked"
)

// A bound policy is an action policy that a call must pass, with the call as it sees it.
type bound struct {
	name    string
	item    *policyset.Item // nil if no such policy is in effect
	request action.Input
	// fault says why the binding's signals could not be read.
	fault    error
	mandates []mandate
}

// A mandate is an approval signed ahead, checked as far as it can be without the store.
type mandate struct {
	approval.Mandate
	signal int
	signed intent.Signed
	key    string
	fault  error
	by     string // once admitted
}

func (e *Engine) bind(set *policyset.Set, binding *guard.Binding, c *call.Call) bound {
	p := bound{name: binding.Policy, item: set.Actions[binding.Policy], request: action.Input{Target: c.Target, Parameters: c.Args}}
	if p.request.Signals, p.fault = binding.Fill(c); p.item == nil {
		return p
	}
	for i, a := range p.item.Action.Approvals {
		artifact := p.request.Signals.Get(a.Artifact)
		if artifact.Kind <= jsonv.Null {
			continue
		}
		m := mandate{signal: i}
		m.Mandate, m.signed, m.key, m.fault = approval.OpenMandate(artifact)
		if resource, value, ok := a.Covered(p.request); m.fault == nil && !ok {
			m.fault = errors.New("the call lacks the resource or the amount")
		} else if m.fault == nil && call.Label(m.signed.Statement) != m.signed.Statement {
			m.fault = errors.New("it holds a secret, which would be stored")
		} else if m.fault == nil {
			m.fault = m.Covers(approval.Use{Log: e.log.Keys().Name(), Agent: c.Agent, Action: c.Tool, Target: c.Target, Resource: resource, Value: value, Parameters: c.Args})
		}
		p.mandates = append(p.mandates, m)
	}
	return p
}

func (m *mandate) id() string { return approval.Hash([]byte(m.key + "\n" + m.Nonce)) }

// admit returns why m does not count now for a signal, beside those already taken.
func (m *mandate) admit(b *batch, a action.Approval, taken []mandate) error {
	who, known := identity.Signing(b.Control(), m.key)
	restored, _ := time.Parse(time.RFC3339Nano, b.Control()[kindRestored][""])
	revoked, _ := time.Parse(time.RFC3339Nano, b.Control()[kindRevoked][m.key])
	switch m.by = who.Name; {
	case m.fault != nil:
		return m.fault
	case !known || !approval.Eligible(who, []intent.Requirement{{Role: a.Approver}}):
		return errors.New("its signer is not " + cmp.Or(a.Approver, "a known person"))
	case !b.Now.Before(m.Expires) || m.Issued.Sub(b.Now) > approval.Skew:
		return errors.New("it has expired, or is dated ahead")
	case !m.Issued.After(restored):
		return errors.New("it was signed before the store was restored")
	case !m.Issued.After(revoked):
		return errors.New("it was signed before its signer was revoked")
	case b.Control()[kindSpent][m.id()] != "" || slices.ContainsFunc(taken, func(other mandate) bool { return other.id() == m.id() }):
		return errors.New("it has been spent")
	}
	return nil
}

// checkBound puts the call to its action policies, which apply in observe mode too. A reject is
// a block, unless approvals alone would turn it: then it is a hold.
func checkBound(b *batch, r *ruling) error {
	for _, p := range r.bound {
		if r.Enforce(); r.Action == intent.Block {
			return nil
		}
		if p.item == nil {
			r.Unbound(r.call.Tool, p.name)
			return nil
		}
		r.record.ActionPolicies = append(r.record.ActionPolicies, p.item.Name+"@"+p.item.Version)
		switch {
		case p.fault != nil:
			r.BlockAlways(intent.CodeSignalMismatch, p.fault.Error())
		case r.Masked() && masksAField(p, r.Args):
			r.BlockAlways(intent.CodeCannotRedact, "a redact rule would mask a parameter that action policy "+p.name+" reads, or that an approval pins")
		default:
			p.decide(b, r)
		}
	}
	return nil
}

func masksAField(p bound, masked []byte) bool {
	after := p.request
	after.Parameters = jsonv.Own(masked)
	for _, field := range p.item.Action.Fields() {
		was, _ := p.request.Field(field)
		if is, _ := after.Field(field); !jsonv.Equal(was, is) {
			return true
		}
	}
	return slices.ContainsFunc(p.mandates, func(m mandate) bool { return m.fault == nil && !m.Pins(after.Parameters) })
}

func (p bound) decide(b *batch, r *ruling) {
	policy := p.item.Action
	var have action.Set
	var taken []mandate
	var faults []string
	for _, m := range p.mandates {
		a := policy.Approvals[m.signal]
		if err := m.admit(b, a, taken); err != nil {
			faults = append(faults, fmt.Sprintf("the approval in %s does not count: %v", a.Artifact, err))
		} else {
			have, taken = have|1<<m.signal, append(taken, m)
		}
	}
	r.mandates = append(r.mandates, taken...)
	result := policy.Evaluate(p.request, have)
	if result.Approved {
		r.Note(result.Rule, result.Reason)
		return
	}
	lacking, then := policy.Lacking(p.request, have)
	if lacking == 0 {
		r.BlockAlways(result.Code, result.Reason)
	}
	for _, need := range policy.Needs(lacking) {
		r.Await(result.Code, need)
		r.once = append(r.once, then)
	}
	r.Note(result.Rule, append([]string{result.Reason}, faults...)...)
}

// spendMandates records the approvals signed ahead that a release rests on.
func spendMandates(b *batch, r *ruling) error {
	for _, m := range r.mandates {
		if b.Control()[kindSpent][m.id()] != "" { // for another of the call's policies
			continue
		}
		// The statement names the call's resource and amount, so it lies beside the log, as calls do.
		seq, err := b.Append(audit.Record{
			Type: audit.Approval, Agent: r.call.Agent, Tool: r.call.Tool, By: m.by, Verdict: intent.Approve, Signature: m.signed.Signature,
		}, []byte(m.signed.Statement))
		if err != nil {
			return err
		}
		r.record.Approvals = append(r.record.Approvals, seq)
		for id, text := range b.Control()[kindSpent] {
			if expires, _ := time.Parse(time.RFC3339Nano, text); b.Now.After(expires) {
				err = errors.Join(err, b.Set(kindSpent, id, ""))
			}
		}
		if err := errors.Join(err, b.Set(kindSpent, m.id(), m.Expires.Format(time.RFC3339Nano))); err != nil {
			return err
		}
	}
	return nil
}
