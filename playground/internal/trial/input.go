package trial

import (
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// machine stands in for the one that the command describes in a call that names no host.
var machine = intent.Host{Root: "/home/you/project", Home: "/home/you"}

// An input is one step of a session as it was written.
type input struct {
	move
	// number counts the steps, and line the editor's lines, from 1.
	number, line int
	text         string
	// decoded is what was parsed, in which a fault has its offset.
	decoded []byte
	value   jsonv.Value
	fault   error
}

// A move is a call, which may have an outcome; an event; or a wait.
type move struct {
	call    *call.Call
	outcome intent.Outcome
	event   *call.Event
	wait    time.Duration
}

// inputs yields the steps of a session. Each starts on a line of its own, and unlike a line of the command's, may span several.
func inputs(text string) iter.Seq[input] {
	return func(yield func(input) bool) {
		for number, line := 1, 1; strings.TrimSpace(text) != ""; number++ {
			blank := text[:len(text)-len(strings.TrimLeft(text, " \t\r\n"))]
			line += strings.Count(blank, "\n")
			text = text[strings.LastIndexByte(blank, '\n')+1:]
			step := text[:stepLength(text)]
			if !yield(read(number, line, step)) {
				return
			}
			line += strings.Count(step, "\n")
			text = text[len(step):]
		}
	}
}

// stepLength measures the first step, to the end of its last line. One that is not JSON runs to the next line that opens an object.
func stepLength(text string) int {
	dec := jsontext.NewDecoder(strings.NewReader(text))
	end, next := 0, "\n{"
	if dec.SkipValue() == nil {
		end, next = int(dec.InputOffset()), "\n"
	}
	rest, _, _ := strings.Cut(text[end:], next)
	return end + len(rest)
}

func read(number, first int, text string) input {
	in, line := input{number: number, line: first, text: strings.TrimRight(text, "\r\n")}, textio.Line{Number: number}
	line.Text, line.Err = textio.ReadAll(strings.NewReader(in.text), limits.Bytes)
	in.decoded = line.Text
	in.value, in.fault = call.ParseLine(line, limits)
	if in.fault == nil {
		in.move, in.fault = decode(in.value)
	}
	return in
}

func decode(v jsonv.Value) (m move, err error) {
	if wait := v.Get("wait"); wait.Kind != jsonv.Missing {
		m.wait = textio.Duration(wait.Text)
		if m.wait <= 0 || len(v.Keys()) > 1 {
			err = errors.New(`a wait is a step of its own, with a length of time, as in {"wait":"30m"}, "4h" or "7d"`)
		}
		return m, err
	}
	if outcome := v.Get("outcome"); outcome.Kind != jsonv.Missing && !call.IsEvent(v) {
		m.outcome, v = intent.Outcome(outcome.Text), v.With("outcome", jsonv.Value{})
		if m.outcome != intent.Succeeded && m.outcome != intent.Failed {
			return m, errors.New("outcome is unknown; use succeeded or failed")
		}
	}
	m.call, m.event, err = call.DecodeLine(v)
	if c := m.call; c != nil && c.Host.Kind == jsonv.Missing {
		c.Located = &call.Located{Cwd: c.Cwd}
		err = c.SetHost(&machine)
	}
	return m, err
}

// locate finds the place of in.fault, and words it for an editor where the command's advice is about lines.
func (in input) locate() doc.Problem {
	p := doc.Problem{Message: in.fault.Error()}
	root, err := doc.Read("step.json", strings.NewReader(in.text), limits)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		p = problems[0]
		if bad, ok := errors.AsType[*jsonv.SyntaxError](in.fault); ok {
			p.Message = bad.Cause
			if jsontext.Value(in.decoded[:bad.Offset]).IsValid() {
				p.Message = "more text follows the step; start each on a line of its own, with no comma between them"
			}
		}
	} else if root != nil {
		at := in.faultyKey(root)
		p.Line, p.Column = at.Line, at.Column
	}
	p.Line = in.line + max(p.Line, 1) - 1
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
		if _, err := decode(sound.With(key, in.value.Items()[i])); err != nil && err.Error() == in.fault.Error() {
			return root.Keys[i]
		}
	}
	return root
}
