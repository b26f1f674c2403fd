package decide

import (
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// An Input is a call whose agent is settled.
type Input struct {
	*call.Call
	// Hits are those of Call.Scan. Nil has the call scanned.
	Hits []call.Hit
	// Ask is for the policy's outside detectors.
	Ask guard.Asker
	// Named is the agent that the call gave, if any. A credential may have said otherwise.
	Named string
	// Execution, if not nil, is the policy named by a call that is for a connector.
	Execution *intent.PolicyRef
	// Callback, if not nil, is the hold that the program's own callback has said yes to.
	Callback *intent.Decision
}

// A Judged call has been through all that needs no Facts, under one set of policies. That is the
// slow part of a decision, so it is done before any lock is taken.
type Judged struct {
	Input
	Set *policyset.Set
	// Connector may be nil.
	Guard, Connector *policyset.Item
	Case             *guard.Case
	Bindings         []Binding
	// Traced is empty unless the call is Sensitive.
	Traced provenance.Call

	// doubted is Case with its origin taken to be untrusted content. It is nil unless the call is Sensitive.
	doubted *guard.Case
	// ruled and ruledInDoubt are for the two, and nil if they wait for the session's past.
	ruled, ruledInDoubt *ruled
}

// A ruled call has a ruling, or the error of its Fits.
type ruled struct {
	guard.Ruling
	err error
}

// blocks reports whether the call is refused, whatever its session has read.
func (r *ruled) blocks() bool { return r.Action == intent.Block && !r.Observed && r.err == nil }

// A Binding is an action policy that a call must pass, with the call as it sees it.
type Binding struct {
	Name string
	// Item is nil if no such policy is in effect.
	Item  *policyset.Item
	Input action.Input
	// fault says why the signals could not be read.
	fault error
}

// Judge puts a call, which it does not change, to the policies in a set.
func Judge(in Input, set *policyset.Set) *Judged {
	j := &Judged{Input: in, Set: set, Guard: set.For(in.Agent), Connector: set.Connectors[strings.ToLower(in.Tool)]}
	// Where the machine has no bearing, an approval must not be tied to the folder that asked for it.
	if j.Located != nil {
		if _, declared := j.Guard.Guard.Files(j.Tool); !declared {
			j.Call = j.AsGiven()
		}
	}
	if j.Hits == nil {
		j.Hits = j.Guard.Guard.Scan(j.Call)
	}
	j.Hits = j.Guard.Guard.Detect(j.Call, j.Hits, j.Ask)
	j.Case = j.Guard.Guard.Inspect(j.Call, j.Hits)
	if j.Connector != nil {
		j.Case.Bind(j.Connector.Connector.Policy)
	}
	for _, declared := range j.Case.Bindings() {
		signals, fault := declared.Fill(j.Call)
		seen := action.Input{Target: j.Target, Parameters: j.Args, Signals: signals}
		j.Bindings = append(j.Bindings, Binding{declared.Policy, set.Actions[declared.Policy], seen, fault})
	}
	j.ruled = j.prepare(j.Case)
	if r := j.ruled; j.Case.Sensitive() && (r == nil || !r.blocks()) {
		j.doubted, j.Traced = j.Case.Untrusted(), j.Case.Traced()
		j.ruledInDoubt = j.prepare(j.doubted)
	}
	return j
}

func (j *Judged) prepare(k *guard.Case) *ruled {
	if k.Recalls() {
		return nil
	}
	return new(j.rule(k))
}

// Sensitive reports whether what the call's session has read can bear on the decision.
func (j *Judged) Sensitive() bool { return j.doubted != nil }

func (j *Judged) rule(k *guard.Case) ruled {
	var err error
	r := k.Decide()
	r.ID = call.Label(j.ID)
	if j.Fits != nil && r.Masked() {
		var fits bool
		fits, err = j.Fits(call.Mask{Args: r.Args, Payload: r.Payload})
		if !fits {
			r.Block(intent.CodeCannotRedact, "a redact rule matched, and the tool cannot take the masked arguments")
		}
	}
	if j.Execution != nil {
		j.checkExecution(&r)
	}
	if veto := j.Host.Get("veto").Text; veto != "" {
		r.BlockAlways(intent.CodeHostRefused, call.Note(veto))
	}
	if j.Named != "" && j.Named != j.Agent {
		r.BlockAlways(intent.CodeAgentMismatch, "the key is agent "+j.Agent+"'s, and the call names "+j.Named)
	}
	return ruled{r, err}
}

// checkExecution refuses, whatever any rule says, a call made for other terms than are in effect.
func (j *Judged) checkExecution(r *guard.Ruling) {
	if j.Connector == nil {
		r.BlockAlways(intent.CodeNoConnector, "no connector is registered for "+j.Tool)
		return
	}
	it := j.Set.Actions[j.Connector.Connector.Policy]
	if it != nil && *j.Execution != (intent.PolicyRef{Name: it.Name, Version: it.Version}) {
		r.BlockAlways(intent.CodePolicyNotInEffect, fmt.Sprintf(
			"the request names another policy or version than the one in effect for %s, which is %s %s", j.Tool, it.Name, it.Version))
	}
}
