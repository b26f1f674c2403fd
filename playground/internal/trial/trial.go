// Package trial judges one call by one policy, as `bridle guard --dry-run` does, and lays the
// answer out for a page. It does no I/O.
package trial

import (
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Report is all that the page shows. Its texts have no invisible character but line feeds,
// and its size is bounded. web/report.js declares the same types.
type Report struct {
	Problems []Problem `json:"problems"`
	// Answer is the line that the command prints with --json. It is empty if the policy does
	// not load or there is no call.
	Answer string `json:"answer"`
	// Verdict is nil if there is no Answer, or that is to an event.
	Verdict *Verdict `json:"verdict"`
	Fields  []Field  `json:"fields"`
	// MoreFields counts the fields with findings that are left out.
	MoreFields int `json:"moreFields"`
}

// machine stands in for the one that the command describes in a call that names no host.
var machine = intent.Host{Root: "/home/you/project", Home: "/home/you"}

var limits = intent.Limits{}.OrDefault()

// Run takes the texts of the two editors. Unlike a line of the command's, the call may span lines.
func Run(policyText, callText string) Report {
	var r Report
	policy, err := guard.Load(guard.Source{Name: "policy", Text: strings.NewReader(policyText)})
	if err != nil {
		r.refusePolicy(err)
	}
	in := read(callText)
	if in.fault != nil {
		r.add(inCall, false, in.locate())
	}
	if policy != nil {
		r.add(inPolicy, true, policy.Warnings...)
		r.answer(policy, in)
	}
	r.warnOfInvisible(inPolicy, policyText)
	r.warnOfInvisible(inCall, callText)
	return r
}

// An input is a call, an event, or the fault that makes it neither.
type input struct {
	text string
	// decoded is what was parsed, in which a fault has its offset.
	decoded []byte
	value   jsonv.Value
	call    *call.Call
	event   *call.Event
	fault   error
}

func read(text string) input {
	in, line := input{text: text}, textio.Line{Number: 1}
	line.Text, line.Err = textio.ReadAll(strings.NewReader(strings.TrimRight(text, "\r\n")), limits.Bytes)
	in.decoded = line.Text
	if in.value, in.fault = call.ParseLine(line, limits); in.fault == nil {
		in.call, in.event, in.fault = call.DecodeLine(in.value)
	}
	return in
}

func (in input) blank() bool { return strings.TrimSpace(in.text) == "" }

func (r *Report) answer(policy *guard.Policy, in input) {
	if c := in.call; c != nil && c.Host.Kind == jsonv.Missing {
		c.Located = &call.Located{Cwd: c.Cwd}
		in.fault = c.SetHost(&machine)
	}
	switch {
	case in.blank():
	case in.fault != nil:
		d := refusal.Decision(intent.CodeBadInput, fmt.Errorf("line 1: %w", in.fault))
		d.ID = call.Label(in.value.Get("id").Text)
		r.Answer, r.Verdict = printed(d), verdictOf(d, policy)
	case in.event != nil:
		seen := in.event.Observation()
		r.Answer = printed(seen)
		r.mark([]call.Hit{{Part: "text", Text: in.event.Text, Findings: seen.Findings}})
	default:
		empty := decide.Alone(policy)
		j := empty.Judge(in.call, nil)
		d := empty.Decide(j)
		r.Answer, r.Verdict = printed(d), verdictOf(d, policy)
		r.mark(j.Case.Hits())
	}
}
