// Package explain tells people why a call was decided as it was, with the values that its rules read. It works
// from the call as it is stored, so it never sees a secret, and it decides nothing: the record says what happened.
package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/expr"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/recall"
)

// An Input is all that is known of a decision.
type Input struct {
	// Decision needs just what a record has of one. The next four are as in the record too.
	intent.Decision
	Agent, Tool    string
	Time           time.Time
	ActionPolicies []string
	Approvals      []int64

	// Stored is the call, as it lies beside the log. If it is nil, Erased says that there was one.
	Stored []byte
	Erased bool
	// Guard is the policy that decided. If it is nil and there was one, NoGuard says why.
	Guard   *guard.Policy
	NoGuard string
	// Actions are those of ActionPolicies that are at hand.
	Actions []*action.Policy
	// Earlier has, for a glob in an `after`, the session's latest call to such a tool, if that is known.
	Earlier map[string]string
}

// Stored is what lies beside a decision's record.
type Stored struct {
	// ActionPolicies has the digests of those that the call was put to.
	ActionPolicies []string         `json:"actionPolicies"`
	Findings       []intent.Finding `json:"findings"`
	Intent         jsontext.Value   `json:"intent"`
	Read           []recall.Fact    `json:"read"`
	Untrusted      bool             `json:"untrusted"`
	// Used is what had been used of each budget that the call did not fit.
	Used map[string]jsontext.Value `json:"used"`
}

// An explainer gathers the lines about one decision.
type explainer struct {
	Input
	call.Explanation
	stored Stored
	// concealed is nil if there is no call. rules is nil without both call and policy.
	concealed *call.Call
	rules     *rules
}

// Decision explains one.
func Decision(in Input) call.Explanation {
	e := &explainer{Input: in, Explanation: call.Explanation{Record: in.Record, Action: in.Action}}
	gap := e.open()
	e.summary()
	e.reasons()
	if e.rules != nil {
		e.matched()
		e.actionPolicies()
		e.budgets()
		e.others()
	} else if len(in.Rules) > 0 {
		e.say("The record names these rules: %s", strings.Join(in.Rules, ", "))
	}
	e.risk()
	if len(in.Approvals) > 0 {
		records := strings.Fields(strings.Trim(fmt.Sprint(in.Approvals), "[]"))
		e.say("The approval is in record %s", strings.Join(records, " and record "))
	}
	if gap != "" {
		e.say("This is what the record alone gives, since %s", gap)
	}
	return e.Explanation
}

// maxLine bounds a line, in bytes.
const maxLine = 2000

// say adds a sentence. It may quote the policy, which may hold a secret.
func (e *explainer) say(format string, args ...any) {
	line := textio.Visible(textio.Clip(call.Label(fmt.Sprintf(format, args...)), maxLine))
	e.Lines = append(e.Lines, strings.TrimSuffix(line, ".")+".")
}

// open reads the stored call, and says what is missing if its rules cannot be gone through.
func (e *explainer) open() (gap string) {
	if e.Stored == nil && !e.Erased {
		return "" // The input was never a call.
	}
	e.Lacks = call.LacksCall
	if e.Stored == nil {
		return "its call has been erased"
	}
	err := json.Unmarshal(e.Stored, &e.stored)
	if err == nil {
		e.concealed, err = decode(e.stored.Intent)
	}
	if err != nil {
		return "its stored call cannot be read by this version of Bridle"
	}
	e.Lacks = ""
	if e.NoGuard != "" {
		e.Lacks = call.LacksPolicy
	}
	if e.Guard != nil && e.Guard.Digest != "" {
		e.rules = newRules(e.Guard, e.concealed, e.stored, e.Time)
	}
	return e.NoGuard
}

func decode(text []byte) (*call.Call, error) {
	v, err := jsonv.Parse(text, math.MaxUint16)
	if err != nil {
		return nil, err
	}
	for _, note := range decide.Notes {
		v = v.With(note, jsonv.Value{})
	}
	return call.Decode(v)
}

var participles = map[intent.Action]string{
	intent.Allow: "allowed", intent.Redact: "allowed with parts masked", intent.Hold: "held", intent.Block: "blocked",
}

// steps names what decided, by its code.
var steps = map[string]string{
	intent.CodeRuleBlocked:     "by a rule",
	intent.CodeRuleHeld:        "by a rule",
	intent.CodeNoRuleMatched:   "because no rule matched",
	intent.CodeHighRisk:        "for its risk score",
	intent.CodeUntrustedSource: "for what its session had read",
	intent.CodeCannotRedact:    "because it could not be masked",
	intent.CodeBudgetExceeded:  "by a budget",
	intent.CodeBadAmount:       "by a budget",
	intent.CodeNoBalance:       "by a budget",
	intent.CodeRuleRejected:    "by an action policy",
	intent.CodeSignalMismatch:  "by an action policy",
	intent.CodeRejected:        "because a person had rejected it",
	intent.CodeQueueFull:       "because too many requests were waiting",
	intent.CodeReplayed:        "as a repeat of one that had been released",
	intent.CodeFrozen:          "by a freeze",
	intent.CodeHostRefused:     "by its host",
	intent.CodeAskUser:         "and put to the host's own user",
	intent.CodeToolChanged:     "because its tool had changed",
	intent.CodeBadInput:        "as bad input",
}

func (e *explainer) summary() {
	text := "A call"
	if e.Tool != "" {
		text += " to " + e.Tool
	}
	text += " by agent " + e.Agent
	if e.concealed != nil && e.concealed.User != "" {
		text += " for user " + expr.Show(jsonv.NewString(e.concealed.User))
	}
	step := ""
	if e.Code != "" {
		step = " " + cmp.Or(steps[e.Code], "whatever its rules say")
	}
	if len(e.Requires) > 0 && e.Code != intent.CodeAskUser {
		step += ", for approval by " + guard.Approvers(e.Requires)
	}
	text += " was " + participles[e.Input.Action]
	switch {
	case !e.Released():
		text, step = text+step, ""
	case len(e.Approvals) > 0:
		text += " once it had been approved"
	}
	if e.rules != nil {
		text += ", under policy " + strings.TrimPrefix(e.Guard.Name+" "+e.Guard.Version, "* ")
	}
	e.say("%s", text)
	if e.WouldHave != "" {
		e.say("The policy only observes. Enforced, it would have had the call %s%s", participles[e.WouldHave], step)
	}
}

// reasons gives those of the record, but for the ones that other lines put better.
func (e *explainer) reasons() {
	for _, reason := range e.Reasons {
		if e.rules != nil && e.retold(reason) {
			continue
		}
		if first, _, _ := strings.Cut(reason, " "); first != e.Tool && reason != "" && reason[0] < 0x80 {
			reason = strings.ToUpper(reason[:1]) + reason[1:]
		}
		e.say("%s", reason)
	}
}

func (e *explainer) retold(reason string) bool {
	return slices.ContainsFunc(e.rules.all, func(r *guard.Rule) bool {
		return strings.HasPrefix(reason, "matched "+string(r.Action)+" rule for "+e.Tool) && slices.Contains(e.Rules, r.Label) ||
			strings.HasPrefix(reason, "block rule "+r.Label+" may apply, since ")
	})
}

func (e *explainer) budgets() {
	refused := e.Code == intent.CodeBadAmount || e.Code == intent.CodeNoBalance
	for i := range e.Guard.Budgets {
		b := &e.Guard.Budgets[i]
		amount, balance, applies := e.rules.shown.Charged(b)
		used, exceeded := e.stored.Used[b.Name]
		charged := e.Released() && (e.WouldHave == "" || e.Code == "")
		if !applies || !exceeded && !charged && !refused && (e.Code != intent.CodeBudgetExceeded || e.stored.Used != nil) {
			continue
		}
		facts := []string{"this call costs " + expr.Show(amount)}
		if b.Sum != "" {
			facts[0] = string(b.Sum) + " is " + expr.Show(amount)
		}
		if balance != "" {
			facts = append(facts, balance)
		}
		if exceeded {
			facts = append(facts, string(used)+" had been used")
		}
		e.say("Budget %s allows %s: %s", b.Name, b.Terms, strings.Join(facts, "; "))
	}
}

func (e *explainer) risk() {
	if e.Risk.Score == 0 {
		return
	}
	text := fmt.Sprintf("Its risk score is %d", e.Risk.Score)
	if e.rules != nil {
		var factors []string
		for _, f := range e.rules.judged.Risk().Factors {
			factors = append(factors, fmt.Sprint(f.Name, " ", f.Points))
		}
		if e.rules.judged.Risk().Score == e.Risk.Score {
			text += " (" + strings.Join(factors, ", ") + ")"
		}
		if e.Guard.HoldAbove <= guard.MaxScore {
			text += fmt.Sprintf(", and the policy holds a call from %d", e.Guard.HoldAbove)
		}
	}
	e.say("%s", text)
}
