package cases

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
)

// An action policy's answers.
const (
	approve = "approve"
	reject  = "reject"
)

// undecided is what a case gets if it cannot be played as it is written.
const undecided = "no decision"

const exampleTime = "2030-01-07T09:30:00Z"

// maxShown bounds each text of a result.
const maxShown = 400

// shown makes a text fit for a result, which a proposal puts in the log for good.
func shown(text string) string {
	return textio.Clip(call.Masked(jsonv.Value{}.With("text", jsonv.NewString(text))).Get("text").Text, maxShown)
}

// An outcome is what a case got, or as much of that as it expects.
type outcome struct {
	action, wouldHave, code string
	rules, reasons          []string
	requires                []intent.Requirement
}

func (o outcome) String() string {
	parts := []string{o.action}
	rules, approvers := strings.Join(o.rules, " and "), guard.Approvers(o.requires)
	for _, part := range [][2]string{{"wouldHave", o.wouldHave}, {"rule", rules}, {"approver", approvers}, {"code", o.code}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return shown(strings.Join(parts, ", "))
}

func (o outcome) meets(want outcome) bool {
	return o.action == want.action && (want.wouldHave == "" || want.wouldHave == o.wouldHave) && (want.code == "" || want.code == o.code) &&
		(want.rules == nil || slices.Contains(o.rules, want.rules[0])) &&
		(want.requires == nil || slices.ContainsFunc(o.requires, func(r intent.Requirement) bool { return r.Role == want.requires[0].Role }))
}

// untested says what to do about the blocks that come before the policy has its say. A case
// that expects a block does not pass on one of these, unless it names the code.
var untested = map[string]string{
	intent.CodeAgentNotCovered: "give the call an agent that the policy covers",
	intent.CodeNoPolicy:        "name the folder of the action policy with --policies",
}

// Run plays each case on an empty store of its own.
func (s *Suite) Run(play widen.Play) (report intent.TestReport, _ error) {
	report.Unreached = s.rules()
	for _, c := range s.cases {
		got, err := s.run(c, play)
		if err != nil {
			return report, fmt.Errorf("%s: %w", c.name, err)
		}
		result := intent.TestResult{
			Name: c.name, Line: c.line, OK: got.meets(c.want), Expected: c.want.String(), Got: got.String(), Reasons: brief(got.reasons),
			Call: textio.Clip(string(call.Masked(c.lines[len(c.lines)-1]).Literal()), maxShown),
		}
		if fix := untested[got.code]; fix != "" && c.want.code != got.code {
			result.OK, result.Reasons = false, append(result.Reasons, "so the case tests no rule: "+fix+", or expect this code")
		}
		report.Cases = append(report.Cases, result)
		if result.OK {
			report.Passed++
		} else {
			report.Failed++
		}
		report.Unreached = slices.DeleteFunc(report.Unreached, func(rule string) bool { return slices.Contains(got.rules, rule) })
	}
	return report, nil
}

func (s *Suite) run(c testCase, play widen.Play) (outcome, error) {
	p := s.policy.Action
	if p == nil {
		d, err := play(s.policy, slices.Concat(c.lines, slices.Repeat(c.lines[len(c.lines)-1:], c.repeat-1)), c.now)
		if errors.Is(err, replay.ErrNoTime) {
			return outcome{action: undecided, reasons: []string{err.Error() + "; set it in the case, as in now: " + exampleTime}}, nil
		} else if errors.Is(err, replay.ErrNotReleased) {
			return outcome{action: undecided, reasons: append([]string{err.Error()}, d.Reasons...)}, nil
		}
		return outcome{string(d.Action), string(d.WouldHave), d.Code, d.Rules, d.Reasons, d.Requires}, err
	}
	result := p.Evaluate(c.request, c.assumed)
	got := outcome{action: approve, code: result.Code, reasons: []string{result.Reason}}
	if result.Rule != "" {
		got.rules = []string{result.Rule}
	}
	if !result.Approved {
		lacking, _ := p.Lacking(c.request, c.assumed)
		got.action, got.requires = reject, p.Needs(lacking)
	}
	return got, nil
}

func (s *Suite) rules() (labels []string) {
	if s.policy.Action != nil {
		for _, r := range s.policy.Action.Rules {
			labels = append(labels, r.ID)
		}
		return labels
	}
	for i := range s.policy.Guard.Rules {
		labels = append(labels, s.policy.Guard.Rules[i].Label)
	}
	return labels
}

func brief(reasons []string) (short []string) {
	for _, reason := range reasons[:min(len(reasons), 5)] {
		short = append(short, shown(reason))
	}
	return short
}
