// Package history reads past calls, from a log or from a file of lines, into one form.
package history

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/decide"
	"github.com/bridle/bridle/internal/rules/provenance"
	"github.com/bridle/bridle/internal/rules/recall"
)

// The causes for which a call cannot be read.
const (
	Pruned     = "pruned"
	Unreadable = "unreadable"
	Secret     = "secret"
)

// An Entry is a call, or in a file an event or an action policy's request.
type Entry struct {
	// Line is 0 for a call from a log, and Record is zero for a line.
	Line   int
	Record audit.Record

	// Call is nil if there is a Request, an Event or a Cause.
	call.Revived
	Request *call.Trial
	// Event may come with a Cause, as what is left of a bad line.
	Event *call.Event
	// Cause and Why say why there is no call.
	Cause, Why string

	// Provenance is the mode in which the call's session was looked at, if it was, and Untrusted what was found.
	Provenance provenance.Mode
	Untrusted  bool
	// Read is what its rules read of its session.
	Read []recall.Fact
	// Whole says that it comes from a log, after every earlier decision on its agent.
	Whole bool

	concealed *call.Call
}

// A Source yields entries, oldest first. It ends after an error.
type Source = iter.Seq2[*Entry, error]

// Logged reports whether e comes from a log.
func (e *Entry) Logged() bool { return e.Line == 0 }

// Sample names e, with none of its arguments.
func (e *Entry) Sample() intent.Sample {
	s := intent.Sample{Record: e.Record.Seq, Line: e.Line, Tool: e.Record.Tool}
	if e.Call != nil {
		s.Tool = e.Tool
	}
	return s
}

// Place says where a call is, for people.
func Place(s intent.Sample) string {
	if s.Line > 0 {
		return fmt.Sprint("line ", s.Line)
	}
	return fmt.Sprint("record ", s.Record)
}

// Shown returns e's arguments with no secret in them.
func (e *Entry) Shown() jsonv.Value {
	c := e.Call
	switch {
	case e.concealed != nil:
		return e.concealed.Args
	case e.Request != nil:
		c = &call.Call{Args: e.Request.Parameters}
	case c == nil:
		return jsonv.Value{}
	}
	return c.Conceal(c.Scan(), func(string) string { return "" }).Args
}

// Concealed returns a logged call as it is stored, or the zero Value if that cannot be read.
func (e *Entry) Concealed() jsonv.Value {
	if e.concealed == nil {
		return jsonv.Value{}
	}
	return e.concealed.Value()
}

// A Log is a store or a server.
type Log interface {
	// Decisions gives yield the records of the decisions that q selects, until it returns false. A call is nil
	// if there is none or it was pruned. If either is damaged, the call is an empty object.
	Decisions(ctx context.Context, q audit.Query, yield func(r audit.Record, call []byte) bool) error
}

// FromLog reads decisions. It leaves out those on input that was never a call.
func FromLog(ctx context.Context, log Log, q audit.Query) Source {
	return func(yield func(*Entry, error) bool) {
		whole := q == audit.Query{Agent: q.Agent, To: q.To, Until: q.Until}
		err := log.Decisions(ctx, q, func(r audit.Record, stored []byte) bool {
			return r.Call == "" && r.Omitted == 0 && stored == nil || yield(fromLog(r, stored, whole), nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func fromLog(r audit.Record, text []byte, whole bool) *Entry {
	e := &Entry{Record: r, Whole: whole}
	if r.Omitted > 0 {
		e.Cause, e.Why = Pruned, "the call was not kept, since its agent was past its quota"
		return e
	}
	if text == nil {
		e.Cause, e.Why = Pruned, "the call was erased by `bridle audit prune` or `erase`"
		return e
	}
	var stored struct {
		Findings   []intent.Finding `json:"findings"`
		Intent     jsontext.Value   `json:"intent"`
		Provenance provenance.Mode  `json:"provenance"`
		Untrusted  bool             `json:"untrusted"`
		Read       []recall.Fact    `json:"read"`
	}
	err := json.Unmarshal(text, &stored)
	if err == nil {
		e.concealed, err = decodeStored(stored.Intent)
	}
	if err != nil {
		e.Cause, e.Why = Unreadable, "the stored call is damaged, or from a later version; run `bridle audit verify`"
	} else if u, ok := e.concealed.Revive(stored.Findings); ok {
		e.Revived, e.Provenance, e.Untrusted, e.Read = u, stored.Provenance, stored.Untrusted, stored.Read
	} else {
		e.Cause, e.Why = Secret, "it holds a secret, which is not stored, and its findings cannot be placed without that"
	}
	return e
}

func decodeStored(text []byte) (*call.Call, error) {
	v, err := jsonv.Parse(text, math.MaxUint16)
	if err != nil {
		return nil, err
	}
	for _, note := range decide.Notes { // They are for an approver.
		if v.Get(note).Kind != jsonv.Missing {
			v = v.With(note, jsonv.Value{})
		}
	}
	return call.Decode(v)
}

// FromFile reads the lines that `bridle guard` takes and, if requests is set, those of `bridle policy eval`.
func FromFile(r io.Reader, limits intent.Limits, requests bool) Source {
	return func(yield func(*Entry, error) bool) {
		for line, err := range textio.Lines(r, limits.Bytes) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(fromLine(line, limits, requests), nil) {
				return
			}
		}
	}
}

func fromLine(line textio.Line, limits intent.Limits, requests bool) *Entry {
	e := &Entry{Line: line.Number}
	v, err := call.ParseLine(line, limits)
	switch {
	case err != nil:
	case requests && v.Get("tool").Kind == jsonv.Missing && !call.IsEvent(v):
		e.Request = new(call.Trial)
		*e.Request, err = call.DecodeTrial(v)
	default:
		e.Call, e.Event, err = call.DecodeLine(v)
	}
	if err != nil {
		return &Entry{Line: line.Number, Cause: Unreadable, Why: err.Error(), Event: call.Salvage(line.Reader(), err)}
	}
	if e.Call != nil {
		e.Hits = e.Scan()
	}
	return e
}
