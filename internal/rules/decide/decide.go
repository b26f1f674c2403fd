// Package decide holds the one order of a decision's steps. It does no I/O and writes nothing: the
// engine, a policy's tests and replay each supply Facts, and apply the Effects if they keep any state.
package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
)

// Facts are what a store knows that bears on a call. An error means that there is no decision.
type Facts interface {
	// Distrust says why the call's session may be acting on an outsider's word, if it may.
	Distrust(*Judged) ([]string, error)
	// Past returns what is known of the call's session, and the time.
	Past(*Judged) cond.Past
	// Released returns the record that used up the call's idempotency key, or 0, and its outcome if that is known.
	Released(*Judged) (int64, intent.Outcome, error)
	Frozen(agent string) bool
	// Overruled says that the policies come from files, and the store has approved ones.
	Overruled() bool
	// Overdrawn says why a charge does not fit, or returns "".
	Overdrawn(*Judged, guard.Charge) string
	// Mandates returns those that the call carries for one of its Bindings.
	Mandates(binding int) []Mandate
	// Redefined returns the tool's definition if that is not the accepted one. A refusal blocks the call.
	Redefined(*Judged) (jsonv.Value, error)
	// Queue is nil if there are no people to ask.
	Queue() Queue
}

// Effects are what must be stored with a ruling before anyone is told of it.
type Effects struct {
	// Runs says that the call may run with no further word, so that later calls come after it.
	Runs     bool
	Charges  []guard.Charge
	Mandates []Mandate
	// UseKey uses up the call's idempotency key, and AcceptTool accepts its tool's new definition.
	UseKey, AcceptTool bool

	// Join, if not nil, gives the call's open request these terms, and Ask makes a new request with them.
	Join, Ask *Terms
	// Spend ends the call's request. Unsigned says that the program's callback approved it.
	Spend, Unsigned bool
	// Vouch has the call's targets count as approved in its session: at once if it is released, and
	// if it is put to the host's user, once it is reported to have succeeded.
	Vouch bool

	// The rest is for the record.

	// Notes is an object of what an approver is shown, and signs, beside the call's own fields.
	Notes jsonv.Value
	// Read is what the rules read of the past.
	Read           []recall.Fact
	Distrusted     bool
	ActionPolicies []string
	// Approvals are the records of the signatures that a release rests on, but for Mandates.
	Approvals []int64
}

// The keys of Effects.Notes.
const (
	// NoteIgnored lists the arguments that an approval does not cover.
	NoteIgnored = "ignored"
	// NoteDefinition is the changed tool that an approval accepts.
	NoteDefinition = "newDefinition"
	// NoteSameSession says that an approval covers the call's session.
	NoteSameSession = "sameSession"
	// NoteOverBudget lists the budgets that an approval lets the call exceed.
	NoteOverBudget = "overBudget"
)

// Notes lists them all.
var Notes = []string{NoteIgnored, NoteDefinition, NoteSameSession, NoteOverBudget}

// A decision is a call on its way through the steps.
type decision struct {
	guard.Ruling
	call    *Judged
	facts   Facts
	effects Effects
	// afterApproval is what its action policies will say once people have signed.
	afterApproval []action.Result
}

// Decide settles a judged call. Each step can only make the ruling stricter, with two exceptions:
// checkBindings lets an observed call go on to its action policies, which are always enforced,
// and in settleHold approvals release a call that nothing but a hold stands against.
func Decide(j *Judged, f Facts) (guard.Ruling, Effects, error) {
	d := &decision{call: j, facts: f}
	for _, step := range []func(*decision) error{
		checkRules, checkReplay, checkStore, checkBudgets, checkBindings, checkTool, checkShowable, settleHold,
	} {
		if err := step(d); err != nil {
			return guard.Ruling{}, Effects{}, err
		}
	}
	// A call that is put to the host's user may run with no further word, so it is charged as a release
	// is. One that runs only because the policy observes uses up its key alone.
	runs := d.Released() || d.Code == intent.CodeAskUser
	d.effects.Runs = runs || d.Observed
	d.effects.UseKey = j.IdempotencyKey != "" && d.effects.Runs
	if runs {
		d.effects.Charges = d.Charges
	} else {
		d.effects.Mandates, d.effects.AcceptTool, d.effects.Vouch = nil, false, false
	}
	return d.Ruling, d.effects, nil
}

// Admit settles whether an agent may reach a model, by the steps that bear on that. A budget must have room for one token.
func Admit(j *Judged, f Facts) (guard.Ruling, error) {
	d := &decision{Ruling: j.Guard.Guard.Meter(j.Call, 1), call: j, facts: f}
	err := cmp.Or(checkStore(d), checkBudgets(d))
	return d.Ruling, err
}

// checkRules takes the guard policy's ruling, given what the session has read and done.
func checkRules(d *decision) (err error) {
	k, r := d.call.Case, d.call.ruled
	var distrust []string
	if d.call.Sensitive() {
		distrust, err = d.facts.Distrust(d.call)
	}
	if distrust != nil {
		k, r = d.call.doubted, d.call.ruledInDoubt
	}
	if r == nil {
		past := &recall.Reader{Past: d.facts.Past(d.call)}
		r = new(d.call.rule(k.With(past)))
		// A hold rule on the doubted origin must not put to a person what is blocked by default.
		if distrust != nil && !r.blocks() {
			if trusted := d.call.rule(d.call.Case.With(past)); trusted.blocks() {
				r = &trusted
			}
		}
		d.effects.Read = past.Facts
	}
	d.Ruling = r.Ruling
	if distrust != nil {
		d.Distrust(distrust)
		d.effects.Distrusted = true
	}
	return cmp.Or(err, r.err)
}

// checkReplay blocks a repeat of a release. Answering "allow" again would run the call twice.
func checkReplay(d *decision) error {
	if d.call.IdempotencyKey == "" || d.Code == intent.CodeAgentMismatch {
		return nil
	}
	first, outcome, err := d.facts.Released(d.call)
	if first != 0 {
		d.FirstRecord, d.Outcome = first, cmp.Or(outcome, intent.Unknown)
		d.BlockAlways(intent.CodeReplayed,
			fmt.Sprintf("record %d already released a call with this idempotency key; its outcome is %s", first, d.Outcome))
	}
	return err
}

// checkStore heeds a freeze, and keeps a policy file from being a way around the approved ones.
func checkStore(d *decision) error {
	if d.facts.Overruled() {
		d.BlockAlways(intent.CodeStoreIsGoverned,
			"this store has approved policies, so one from a file or a program cannot decide on it; use its server")
	} else if d.facts.Frozen(d.call.Agent) {
		d.BlockAlways(intent.CodeFrozen, "agent "+d.call.Agent+" is frozen")
	}
	return nil
}

// checkBudgets blocks a call that does not fit, unless the budget has it ask. That is noted for the approver
// to sign, so that an approval which was given while there was room does not exceed the budget.
func checkBudgets(d *decision) error {
	var exceeded []string
	for _, c := range d.Charges {
		if d.Action == intent.Block {
			return nil
		}
		switch why := d.facts.Overdrawn(d.call, c); {
		case why == "":
		case c.Holds:
			d.Hold(intent.CodeBudgetExceeded, intent.Requirement{Role: c.Approver, Quorum: 1})
			d.Note("", why)
			exceeded = append(exceeded, c.Name)
		default:
			d.Block(intent.CodeBudgetExceeded, why)
		}
	}
	if exceeded != nil && d.Action == intent.Hold && !d.Observed {
		d.effects.Notes = d.effects.Notes.With(NoteOverBudget, jsonv.NewStrings(exceeded))
	}
	return nil
}

// checkTool holds a call to a tool that has changed. The new definition becomes part of what the
// approver sees and signs, so approving the call accepts that definition and no later one.
func checkTool(d *decision) error {
	if d.Action == intent.Block || d.Observed {
		return nil
	}
	definition, err := d.facts.Redefined(d.call)
	if refusal.Is(err) {
		d.BlockAlways(refusal.Code(err), err.Error())
		return nil
	}
	if definition.Kind != jsonv.Missing {
		d.effects.Notes = d.effects.Notes.With(NoteDefinition, definition)
		d.effects.AcceptTool = true
		d.Hold(intent.CodeToolChanged, intent.Requirement{Quorum: 1})
		d.Note("", "the description or schema of "+d.call.Tool+" has changed; approving this call accepts the new one")
	}
	return err
}

// checkShowable blocks a held call that could not be shown for what it is, and notes
// what an approval covers.
func checkShowable(d *decision) error {
	if at := slices.IndexFunc(d.call.Hits, call.Hit.Hides); at >= 0 && d.Action == intent.Hold {
		d.Block(intent.CodeCannotRedact,
			"the call needs approval, and "+d.call.Hits[at].Field()+" repeats a secret from another field, so a person could not be shown it")
	}
	if d.SameSession && d.Action == intent.Hold {
		d.effects.Notes = d.effects.Notes.With(NoteSameSession, jsonv.NewBool(true))
	}
	if ignored := d.call.Case.Ignored(); ignored != nil {
		d.effects.Notes = d.effects.Notes.With(NoteIgnored, jsonv.NewStrings(ignored))
	}
	return nil
}
