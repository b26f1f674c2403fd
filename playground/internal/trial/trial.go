// Package trial plays a session under one policy, as `bridle guard --dry-run` does, and lays the
// answers out for a page. It reads the clock, and does no other I/O.
package trial

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/guard"
)

var limits = intent.Limits{}.OrDefault()

const maxSteps = 200

// Run takes the texts of the two editors. The session ends at a step that cannot be read, since later ones may rest on it.
func Run(policyText, sessionText string) Report {
	var r Report
	var p *player
	if policy := r.load(policyText); policy != nil {
		p = &player{Report: &r, policy: policy, memory: decide.Alone(policy)}
		p.memory.Now = time.Now()
	}
	for in := range inputs(sessionText) {
		if in.number > maxSteps {
			r.add(inSession, false, doc.Problem{Line: in.line, Message: fmt.Sprintf(
				"the playground plays %d steps, and stops here; for more, use bridle guard --dry-run", maxSteps)})
			break
		}
		if p != nil {
			r.Steps = append(r.Steps, p.play(in))
		}
		if in.fault != nil {
			r.add(inSession, false, in.locate())
			break
		}
	}
	r.warnOfInvisible(inPolicy, policyText)
	r.warnOfInvisible(inSession, sessionText)
	return r
}

// load notes what `bridle policy check` says of a policy with no store at hand, and returns nil if it does not load.
func (r *Report) load(text string) *guard.Policy {
	policy, err := guard.Load(guard.Source{Name: inPolicy, Text: strings.NewReader(text)})
	if err != nil {
		problems, ok := errors.AsType[doc.Problems](err)
		if !ok {
			problems = doc.Problems{{Message: err.Error()}}
		}
		r.add(inPolicy, false, problems...)
		return nil
	}
	root, _ := doc.ReadOwn(inPolicy, strings.NewReader(text), limits) // Load has just read it.
	r.add(inPolicy, true, policy.Warnings...)
	r.add(inPolicy, true, policy.Lint(inPolicy, root, func() ([]string, bool) { return nil, false })...)
	return policy
}

// The editors.
const (
	inPolicy  = "policy"
	inSession = "session"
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
