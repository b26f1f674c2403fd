package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/state/store"
)

// A prepared call has had all done to it that no policy bears on.
type prepared struct {
	id, named    string // named is the agent that the call gave
	call, sealed *call.Call
	hits         []call.Hit
	// findings and canonical are the JSON of what the call carries and of sealed, made ahead of the lock.
	findings, canonical []byte
	// fits, if not nil, says whether the caller could run the call with masked arguments.
	fits func(args []byte) bool
	// execution, if not nil, is the policy named by a call that is for a connector.
	execution *intent.PolicyRef
}

// prepare takes over c.
func (e *Engine) prepare(c *call.Call) *prepared {
	p := &prepared{id: call.Label(c.ID), named: c.Agent, call: c, hits: c.Scan()}
	c.Agent = e.agent(c.Agent)
	p.sealed = c.Conceal(p.hits, e.secretMAC)
	carried := slices.DeleteFunc(slices.Clone(p.hits), func(hit call.Hit) bool { return !hit.Carried() })
	if p.findings = []byte("[]"); len(carried) > 0 {
		p.findings, _ = json.Marshal(call.Findings(carried)) // Findings are valid text and integers.
	}
	p.canonical = p.sealed.Value().Canonical()
	return p
}

// secretMAC is what is kept of a secret.
func (e *Engine) secretMAC(secret string) string { return e.log.Keys().MAC("secret", secret) }

// A judged call has been through the pure part of the decision, under one set of policies.
type judged struct {
	*prepared
	set              *policyset.Set
	guard, connector *policyset.Item // connector may be nil
	bound            []bound
	// ignored lists the arguments that an approval does not cover.
	ignored []string
	// verdict stands unless the session gives cause for distrust. Then untrusted does, which
	// is nil, like targets, if the session has no bearing on the call.
	verdict   guard.Ruling
	untrusted *guard.Ruling
	targets   []provenance.Target
}

func (e *Engine) judge(p *prepared, set *policyset.Set) *judged {
	j := &judged{prepared: p, set: set, guard: set.For(p.call.Agent), connector: set.Connectors[strings.ToLower(p.call.Tool)]}
	k := j.guard.Guard.Inspect(p.call, p.hits)
	if j.connector != nil {
		k.Bind(j.connector.Connector.Policy)
	}
	j.ignored = k.Ignored()
	for _, binding := range k.Bindings() {
		j.bound = append(j.bound, e.bind(set, binding, p.call))
	}
	if j.verdict = j.decide(k); k.Sensitive() && (j.verdict.Action != intent.Block || j.verdict.Observed) {
		j.untrusted, j.targets = new(j.decide(k.Untrusted())), k.Targets()
	}
	return j
}

func (j *judged) decide(k *guard.Case) guard.Ruling {
	v := k.Decide()
	if v.ID = j.id; j.fits != nil && v.Masked() && !j.fits(v.Args) {
		v.Block(intent.CodeCannotRedact, "a redact rule matched, and the tool cannot take the masked arguments")
	}
	if j.execution != nil {
		j.checkExecution(&v)
	}
	v.HeedVeto(j.call)
	if j.named != "" && j.named != j.call.Agent {
		v.BlockAlways(intent.CodeAgentMismatch, "the key is agent "+j.call.Agent+"'s, and the call names "+j.named)
	}
	return v
}

// checkExecution refuses, whatever any rule says, a request made for other terms than are in effect.
func (j *judged) checkExecution(v *guard.Ruling) {
	if j.connector == nil {
		v.BlockAlways(intent.CodeNoConnector, "no connector is registered for "+j.call.Tool)
		return
	}
	if it := j.set.Actions[j.connector.Connector.Policy]; it != nil && *j.execution != (intent.PolicyRef{Name: it.Name, Version: it.Version}) {
		v.BlockAlways(intent.CodePolicyNotInEffect, fmt.Sprintf("the request names another policy or version than the one in effect for %s, which is %s %s", j.call.Tool, it.Name, it.Version))
	}
}

// governed lists the call's policies and connector, if they were approved.
func (j *judged) governed() []*policyset.Item {
	items := []*policyset.Item{j.guard, j.connector}
	for _, p := range j.bound {
		items = append(items, p.item)
	}
	return slices.DeleteFunc(items, func(it *policyset.Item) bool { return it == nil || it.Approval == 0 })
}

// changes lists the records that put them in effect.
func (j *judged) changes() (records []int64) {
	for _, it := range j.governed() {
		if !slices.Contains(records, it.Approval) {
			records = append(records, it.Approval)
		}
	}
	return records
}

// intact checks the records that they rest on. Those in checked have been, in this transaction.
func (j *judged) intact(tx *store.Tx, checked map[string]bool) error {
	for _, it := range j.governed() {
		if checked[it.Change] {
			continue
		}
		if err := checkRecords(tx, it.Rests, it.Name, it.Version); err != nil {
			return err
		}
		checked[it.Change] = true
	}
	return nil
}
