// Package cases reads a policy's test cases, and runs them.
package cases

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/replay"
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
	// now is the zero time if the case sets none.
	now  time.Time
	want outcome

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
	keys, read := []string{"call", "calls", "repeat", "now", "user", "context", "session", "wouldHave"}, l.calls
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
	c.now = l.time(n.Get("now"))
	shared := l.shared(n)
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
		c.lines = append(c.lines, l.line(line, shared, i == len(lines)-1))
	}
}

func (l *loader) time(n *doc.Node) time.Time {
	text := l.Text(n, "now")
	now, err := time.Parse(time.RFC3339, text)
	if text != "" && (err != nil || now.IsZero()) {
		l.Fail(n, "now must be a date and a time with its offset, such as "+exampleTime)
	}
	return now
}

// shared returns the fields that a case gives once for all its lines.
func (l *loader) shared(n *doc.Node) (fields jsonv.Value) {
	take := func(key string, kind jsonv.Kind) {
		if l.Is(n.Get(key), key, kind) {
			fields = fields.With(key, n.Get(key).Value())
		}
	}
	take("session", jsonv.String)
	take("user", jsonv.String)
	take("context", jsonv.Object)
	return fields
}

// line gives a call or an event the shared fields that it lacks. With a null it does without one.
func (l *loader) line(n *doc.Node, shared jsonv.Value, last bool) jsonv.Value {
	v := n.Value()
	for i, key := range shared.Keys() {
		if v.Kind == jsonv.Object && v.Get(key).Kind == jsonv.Missing {
			v = v.With(key, shared.Items()[i])
		}
	}
	switch step, err := replay.DecodeStep(v); {
	case err != nil:
		l.Fail(n, err.Error())
	case last && step.Event != nil:
		l.Fail(n, "the last line is the one that is judged, so it must be a call and not an event")
	case last && step.Outcome != "":
		l.Fail(n.Get("outcome"), "the last line is the one that is judged, so it has no outcome yet; write expect for its decision")
	}
	return v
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
