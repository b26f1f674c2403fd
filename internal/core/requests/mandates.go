package requests

import (
	"cmp"
	"errors"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// The control state remembers each spent mandate until it expires, when the store was last
// restored, which may have made it forget some, and when each SSH key was last revoked.
const (
	kindSpent    = "spent"
	kindRestored = "restored"
	kindRevoked  = "revoked"
)

// SpentOnce lists the kinds of control state that count for nothing from before a doubt.
var SpentOnce = []string{kindGrants, kindSpent}

// spentFor is how long after its expiry the sealed table remembers a spent mandate, in case a clock should come to its dates again.
const spentFor = 365 * 24 * time.Hour

// Mandates are the approvals signed ahead that a call carries for one action policy, checked as
// far as they can be without the store.
type Mandates []mandate

type mandate struct {
	decide.Mandate
	key, role string
	issued    time.Time
}

// OpenMandates checks the signatures in a binding's approval signals, and that they cover the call.
func OpenMandates(log string, c *call.Call, b decide.Binding) (all Mandates) {
	if b.Item == nil {
		return nil
	}
	for i, signal := range b.Item.Action.Approvals {
		artifact := b.Input.Signals.Get(signal.Artifact)
		if artifact.Kind <= jsonv.Null {
			continue
		}
		opened, signed, key, err := approval.OpenMandate(artifact)
		switch resource, value, ok := signal.Covered(b.Input); {
		case err != nil:
		case !ok:
			err = errors.New("the call lacks the resource or the amount")
		case call.Label(signed.Statement) != signed.Statement:
			err = errors.New("it holds a secret, which would be stored")
		default:
			err = opened.Covers(approval.Use{
				Log: log, Agent: c.Agent, Action: c.Tool, Target: c.Target, Resource: resource, Value: value, Parameters: c.Args,
			})
		}
		m := decide.Mandate{Signal: i, Fault: err, ID: approval.Hash([]byte(key + "\n" + opened.Nonce)), Signed: signed, Expires: opened.Expires}
		if err == nil {
			m.Pins = opened.Pins
		}
		all = append(all, mandate{m, key, signal.Approver, opened.Issued})
	}
	return all
}

// Admit returns them, each with why it does not count now, if it does not.
func (all Mandates) Admit(v access.View) (admitted []decide.Mandate) {
	taken := map[string]bool{}
	for _, m := range all {
		who, known := identity.Signing(v.Control, m.key)
		forgotten := Forgotten(v, m.issued)
		spent, _ := v.Table.Get(v.Table.Key(kindSpent, m.ID))
		revoked, _ := time.Parse(time.RFC3339Nano, v.Control[kindRevoked][m.key])
		switch {
		case m.Fault != nil:
		case !known || !approval.Eligible(who, []intent.Requirement{{Role: m.role}}):
			m.Fault = errors.New("its signer is not " + cmp.Or(m.role, "a known person"))
		case !m.current(v):
			m.Fault = errors.New("it has expired, or is dated ahead")
		case forgotten != "":
			m.Fault = errors.New(forgotten)
		case !m.issued.After(v.Seal.Doubt.Time.Add(approval.Skew)): // It could be spent that long before its date.
			m.Fault = errors.New(v.Seal.Doubt.Warning())
		case !m.issued.After(revoked):
			m.Fault = errors.New("it was signed before its signer was revoked")
		case v.Control[kindSpent][m.ID] != "" || spent != nil || taken[m.ID]:
			m.Fault = errors.New("it has been spent")
		default:
			m.By, taken[m.ID] = who.Name, true
		}
		admitted = append(admitted, m.Mandate)
	}
	return admitted
}

// current goes by the clock, as the signer did. One from before the clock went back must be good by the log's time too.
func (m mandate) current(v access.View) bool {
	setBack := v.Seal.Timing.SetBack
	signedSince := !setBack.IsZero() && m.issued.After(setBack) && !m.issued.After(v.Clock)
	return v.Clock.Before(m.Expires) && m.issued.Sub(v.Clock) <= approval.Skew && (signedSince || v.Now.Before(m.Expires))
}

// SpendMandates records those that a call's release rests on, and returns the records.
func SpendMandates(b *access.Batch, c *call.Call, mandates []decide.Mandate) (records []int64, _ error) {
	for _, m := range mandates {
		if b.Control()[kindSpent][m.ID] != "" { // for another of the call's policies
			continue
		}
		// The statement names the call's resource and amount, so it lies beside the log, as calls do.
		seq, err := b.Append(audit.Record{
			Type: audit.Approval, Agent: c.Agent, Tool: c.Tool, By: m.By, Verdict: intent.Approve, Signature: m.Signed.Signature,
		}, []byte(m.Signed.Statement))
		for id, text := range b.Control()[kindSpent] {
			if expires, _ := time.Parse(time.RFC3339Nano, text); b.Now.After(expires) && b.Clock.After(expires) {
				err = errors.Join(err, b.Set(kindSpent, id, ""))
			}
		}
		if err := errors.Join(err, b.Set(kindSpent, m.ID, m.Expires.Format(time.RFC3339Nano))); err != nil {
			return nil, err
		}
		b.Table.Put(b.Table.Key(kindSpent, m.ID), []byte{1}, b.Now.Add(m.Expires.Sub(b.Clock)+spentFor), nil)
		records = append(records, seq)
	}
	return records, nil
}
