package trial

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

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
			if p.Message = bad.Cause; jsontext.Value(in.decoded[:bad.Offset]).IsValid() {
				p.Message = "more text follows the call; the playground judges one at a time"
			}
		}
		return p
	}
	p := doc.Problem{Message: in.fault.Error()}
	if root != nil {
		at := in.culprit(root)
		p.Line, p.Column = at.Line, at.Column
	}
	return p
}

// culprit returns the key of the member that causes the same fault in an input that is otherwise
// sound, or root if none does.
func (in input) culprit(root *doc.Node) *doc.Node {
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
