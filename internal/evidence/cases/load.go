// Package cases reads a policy's test cases, and runs them.
package cases

import (
	"fmt"
	"io"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/action"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/policyset"
)

const (
	maxCases  = 2000
	maxRepeat = 100_000
)

// A Suite is the cases of one policy.
type Suite struct {
	// Content is the file as JSON.
	Content []byte
	policy  *policyset.Item
	cases   []testCase
}

type testCase struct {
	name string
	line int
	// lines end in the call or the request that is judged, which is made repeat times.
	lines  []jsonv.Value
	repeat int
	want   outcome

	request action.Input
	assumed action.Set
}

type loader struct {
	doc.Checker
	policy *policyset.Item
}

// Load reads the cases of a guard or action policy. If they have faults, the error is a doc.Problems.
func Load(file string, text io.Reader, policy *policyset.Item, limits intent.Limits) (*Suite, error) {
	if policy.Guard == nil && policy.Action == nil {
		return nil, fmt.Errorf("%s: a %s has no tests; they are for guard and action policies", file, policy.Kind)
	}
	root, err := doc.ReadOwn(file, text, limits)
	if err != nil {
		return nil, err
	}
	l, list := &loader{doc.Checker{File: file}, policy}, root
	if root.Kind == jsonv.Object && l.Object(root, "a test file", "cases") {
		l.Require(root, "cases")
		list = root.Get("cases")
	}
	items := l.List(list, "cases")
	if len(items) == 0 && l.Faults() == 0 {
		l.Fail(list, "there is no case; add one, as in - {call: {tool: crm.read}, expect: allow}")
	}
	if len(items) > maxCases {
		l.Fail(items[maxCases], fmt.Sprintf("there are more cases than the limit of %d", maxCases))
		return nil, l.Err()
	}
	s := &Suite{Content: root.Value().Literal(), policy: policy}
	for i, n := range items {
		s.cases = append(s.cases, l.testCase(i, n))
	}
	if err := l.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func (l *loader) testCase(index int, n *doc.Node) testCase {
	c := testCase{name: fmt.Sprint("case ", index+1), line: n.Line, repeat: 1}
	l.Part = c.name
	if name := l.Label(n.Get("name"), "name"); name != "" {
		c.name = shown(name)
		l.Part = fmt.Sprintf("case %q", c.name)
	}
	keys, read := []string{"call", "calls", "repeat", "wouldHave"}, l.calls
	if l.policy.Action != nil {
		keys, read = []string{"request"}, l.request
	}
	if !l.Object(n, "a case", slices.Concat([]string{"name", "expect", "rule", "approver", "code"}, keys)...) {
		return c
	}
	l.Require(n, "expect")
	c.want = outcome{code: l.Text(n.Get("code"), "code")}
	if rule := l.Label(n.Get("rule"), "rule"); rule != "" {
		c.want.rules = []string{rule}
	}
	if role := l.Text(n.Get("approver"), "approver"); role != "" {
		c.want.requires = []intent.Requirement{{Role: role}}
	}
	read(&c, n)
	return c
}

func (l *loader) calls(c *testCase, n *doc.Node) {
	actions := []string{string(intent.Allow), string(intent.Redact), string(intent.Hold), string(intent.Block)}
	c.want.action, c.want.wouldHave = l.OneOf(n.Get("expect"), "expect", actions...), l.OneOf(n.Get("wouldHave"), "wouldHave", actions...)
	c.repeat = l.Int(n.Get("repeat"), "repeat", 1, maxRepeat, 1)
	faults := l.Faults()
	lines := l.List(n.Get("calls"), "calls")
	switch one := n.Get("call"); {
	case one != nil && n.Get("calls") != nil:
		l.Fail(one, "the case has both call and calls; put the call at the end of calls")
	case one != nil && one.Kind == jsonv.Array:
		l.Fail(one, "call takes one call; write calls for several")
	case one != nil:
		lines = []*doc.Node{one}
	case len(lines) == 0 && l.Faults() == faults:
		l.Fail(n, "call is missing; give one, as in call: {tool: crm.read}")
	}
	for i, line := range lines {
		c.lines = append(c.lines, line.Value())
		if _, event, err := call.DecodeLine(c.lines[i]); err != nil {
			l.Fail(line, err.Error())
		} else if event != nil && i == len(lines)-1 {
			l.Fail(line, "the last line is the one that is judged, so it must be a call and not an event")
		}
	}
}

func (l *loader) request(c *testCase, n *doc.Node) {
	c.want.action = l.OneOf(n.Get("expect"), "expect", approve, reject)
	l.Require(n, "request")
	request := n.Get("request")
	if !l.Is(request, "request", jsonv.Object) {
		return
	}
	t, err := call.DecodeTrial(request.Value())
	if err == nil {
		c.assumed, err = l.policy.Action.Assume(t.AssumeApproved)
	}
	if err != nil {
		l.Fail(request, err.Error())
	}
	c.lines, c.request = []jsonv.Value{request.Value()}, action.Input{Target: t.Target, Parameters: t.Parameters, Signals: t.Signals}
}
