// Package trial judges one call by one policy, as `bridle guard --dry-run` does, and lays the
// answer out for a page. It reads the clock, and does no other I/O.
package trial

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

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
	in.value, in.fault = call.ParseLine(line, limits)
	if in.fault == nil {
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
		r.Answer, r.Decision = printed(d), decisionOf(d, policy)
	case in.event != nil:
		seen := in.event.Observation()
		r.Answer = printed(seen)
		r.mark([]call.Hit{{Part: "text", Text: in.event.Text, Findings: seen.Findings}})
	default:
		empty := decide.Alone(policy)
		empty.Now = time.Now()
		j := empty.Judge(in.call, nil)
		d := empty.Decide(j)
		r.Answer, r.Decision = printed(d), decisionOf(d, policy)
		r.mark(j.Case.Hits())
	}
}

// The editors.
const (
	inPolicy = "policy"
	inCall   = "call"
)

// A Problem is a fault in one editor's text, or a warning about it.
type Problem struct {
	In      string `json:"in"`
	Warning bool   `json:"warning"`
	// Line and Column count from 1, and Column in code points. A fault of the whole text is at its start.
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (r *Report) add(editor string, warning bool, problems ...doc.Problem) {
	for _, p := range problems {
		p.File = ""
		r.Problems = append(r.Problems, Problem{editor, warning, max(p.Line, 1), max(p.Column, 1), p.String()})
	}
}

func (r *Report) refusePolicy(err error) {
	problems, ok := errors.AsType[doc.Problems](err)
	if !ok {
		problems = doc.Problems{{Message: err.Error()}}
	}
	r.add(inPolicy, false, problems...)
}

// locate finds the place of in.fault, and words it for an editor where the command's advice is about lines.
func (in input) locate() doc.Problem {
	if in.blank() {
		return doc.Problem{Message: `there is no call; write one, as in {"tool":"crm.read"}`}
	}
	root, err := doc.Read("call.json", strings.NewReader(in.text), limits)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		p := problems[0]
		if bad, ok := errors.AsType[*jsonv.SyntaxError](in.fault); ok {
			p.Message = bad.Cause
			if jsontext.Value(in.decoded[:bad.Offset]).IsValid() {
				p.Message = "more text follows the call; the playground judges one at a time"
			}
		}
		return p
	}
	p := doc.Problem{Message: in.fault.Error()}
	if root != nil {
		at := in.faultyKey(root)
		p.Line, p.Column = at.Line, at.Column
	}
	return p
}

// faultyKey returns the key of the member that causes the same fault in an input that is otherwise
// sound, or root if none does.
func (in input) faultyKey(root *doc.Node) *doc.Node {
	sound := jsonv.Value{}.With("tool", jsonv.NewString("t"))
	if call.IsEvent(in.value) {
		sound = sound.With("event", jsonv.NewString(string(intent.Result)))
	}
	for i, key := range in.value.Keys() {
		if _, _, err := call.DecodeLine(sound.With(key, in.value.Items()[i])); err != nil && err.Error() == in.fault.Error() {
			return root.Keys[i]
		}
	}
	return root
}

// warnOfInvisible points out the first character that an editor, which cannot escape, would hide or obey.
func (r *Report) warnOfInvisible(editor, text string) {
	at := strings.IndexFunc(text, func(c rune) bool { return textio.Invisible(c) && !strings.ContainsRune("\t\r\n", c) })
	if at < 0 {
		return
	}
	c, _ := utf8.DecodeRuneInString(text[at:])
	before := text[:at]
	r.add(editor, true, doc.Problem{
		Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Message: fmt.Sprintf("an invisible character, %U, is here, so the text may not be what it seems", c),
	})
}
