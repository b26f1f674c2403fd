package call

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// An Event is an intent.Event that has passed every check on input.
type Event struct {
	Kind                                 intent.EventKind
	ID, Agent, Session, User, Tool, Text string
	Args, Context, Data                  jsonv.Value
	Earlier                              bool
	// Unread marks what is left of a result that was bad input. The agent may have seen
	// anything in it. Its Tool is empty if that is not known.
	Unread bool
	// Excess names the limit that an Unread result passed, if any, as in "longer than the limit of 10 bytes".
	Excess string
}

// IsEvent reports whether v is meant as an event, and not as an intent.
func IsEvent(v jsonv.Value) bool { return v.Get("event").Kind > jsonv.Null }

// DecodeLine checks what may be a call or an event, and returns the one that it is.
func DecodeLine(v jsonv.Value) (c *Call, e *Event, err error) {
	if IsEvent(v) {
		e, err = DecodeEvent(v)
	} else {
		c, err = Decode(v)
	}
	return c, e, err
}

// NewEvent checks an event made in Go, by the same rules as DecodeEvent.
func NewEvent(in intent.Event, limits intent.Limits) (*Event, error) {
	if len(in.Text)+len(in.Args)+len(in.ID)+len(in.Session)+len(in.User)+len(in.Context)+len(in.Data) > limits.Bytes {
		return nil, fmt.Errorf("the event is %w", textio.TooLongError(limits.Bytes))
	}
	keys, items := []string{"event", "id", "agent", "session", "user", "tool", "text"}, []jsonv.Value{}
	// A tool may return any bytes, and what is not text names no target.
	for _, text := range []string{string(in.Kind), in.ID, in.Agent, in.Session, in.User, in.Tool, in.Text} {
		items = append(items, jsonv.NewString(strings.ToValidUTF8(text, "?")))
	}
	for key, text := range map[string][]byte{"args": in.Args, "context": in.Context, "data": in.Data} {
		if len(text) == 0 {
			continue
		}
		v, err := ParseJSON(text, limits.Depth-1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		keys, items = append(keys, key), append(items, v)
	}
	return DecodeEvent(jsonv.NewObject(append(keys, "earlier"), append(items, jsonv.NewBool(in.Earlier))))
}

// DecodeEvent checks the JSON form of an event.
func DecodeEvent(v jsonv.Value) (*Event, error) {
	e, earlier := new(Event), ""
	err := decode(v, []field{
		{"event", jsonv.String, (*string)(&e.Kind), nil},
		{"id", jsonv.String, &e.ID, nil},
		{"agent", jsonv.String, &e.Agent, nil},
		{"session", jsonv.String, &e.Session, nil},
		{"user", jsonv.String, &e.User, nil},
		{"context", jsonv.Object, nil, &e.Context},
		{"tool", jsonv.String, &e.Tool, nil},
		{"args", jsonv.Object, nil, &e.Args},
		{"text", jsonv.String, &e.Text, nil},
		{"data", jsonv.Object, nil, &e.Data},
		{"earlier", jsonv.Bool, &earlier, nil},
	})
	if err != nil {
		return nil, err
	}
	e.Earlier = earlier == "true"
	switch {
	case e.Kind != intent.Prompt && e.Kind != intent.Result && e.Kind != intent.Gap:
		return nil, errors.New("event is unknown; use prompt, result or gap")
	case e.Kind != intent.Result && (e.Tool != "" || e.Args.Kind != jsonv.Missing):
		return nil, fmt.Errorf(`a %s has no tool or args; report what a tool returned as "event":"result"`, e.Kind)
	case e.Kind == intent.Gap && e.Text != "":
		return nil, errors.New(`a gap has no text; report a summary as "event":"result"`)
	}
	if e.Agent != "" {
		err = CheckAgent(e.Agent)
	}
	if err == nil && e.Tool != "" {
		err = CheckTool(e.Tool)
	}
	return e, err
}

// Public returns e in its public form.
func (e *Event) Public() intent.Event {
	return intent.Event{
		Kind: e.Kind, ID: e.ID, Agent: e.Agent, Session: e.Session, User: e.User, Context: e.Context.Literal(),
		Tool: e.Tool, Args: e.Args.Literal(), Text: e.Text, Data: e.Data.Literal(), Earlier: e.Earlier,
	}
}

// Observation is the answer to e.
func (e *Event) Observation() intent.Observation {
	seen := intent.Observation{ID: Label(e.ID), Kind: e.Kind, Findings: append([]intent.Finding{}, detect.InspectResult("", e.Text)...)}
	for i := range seen.Findings {
		seen.Findings[i].Field = "text"
	}
	return seen
}

// Salvage reads as much of a bad line as it can, and returns an Unread event if the line
// may have been a result. Otherwise a result could keep its session clean by being too
// long, or by holding half a character. cause is what is wrong with the line.
func Salvage(line io.Reader, cause error) *Event {
	e := new(Event)
	kind, told := string(intent.Prompt), "" // A client gives its own cause in place of the arguments.
	wanted := map[string]*string{"event": &kind, "agent": &e.Agent, "session": &e.Session, "user": &e.User, "tool": &e.Tool, "args": &told}
	var into *string
	for text, isKey := range OuterStrings(bufio.NewReader(line)) {
		if isKey {
			into = wanted[text]
		} else if into != nil {
			*into = text
		}
	}
	if kind == string(intent.Prompt) {
		return nil
	}
	return Unread(e.Public(), errors.Join(cause, errors.New(told)))
}

// excess is how errors name a limit. Nothing else of a cause is kept, since it may quote the result.
const excess = `(longer|deeper|more keys and values) than the limit of \d{1,12}( bytes| seconds)?`

// Unread returns what is left of a result that could not be read. cause may be nil.
func Unread(of intent.Event, cause error) *Event {
	if CheckTool(of.Tool) != nil {
		of.Tool = ""
	}
	if CheckAgent(of.Agent) != nil { // It may be recorded, and may be a secret.
		of.Agent = ""
	}
	valid := func(text string) string { return strings.ToValidUTF8(text, "?") } // as in NewEvent
	return &Event{
		Kind: intent.Result, Agent: of.Agent, Session: valid(of.Session), User: valid(of.User), Tool: of.Tool,
		Unread: true, Excess: regexp.MustCompile(excess).FindString(fmt.Sprint(cause)),
	}
}

// maxSalvaged is how much is kept of a string.
const maxSalvaged = 4096

// OuterStrings yields the keys and string values of the outermost object, however long or
// malformed what lies between them, which a JSON decoder would have to hold or stop at.
func OuterStrings(in io.ByteReader) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		var literal []byte // nil outside a string
		depth, isKey, escaped := 0, true, false
		for c, err := in.ReadByte(); err == nil; c, err = in.ReadByte() {
			if literal != nil && len(literal) < maxSalvaged {
				literal = append(literal, c)
			}
			switch {
			case literal != nil && (escaped || c != '"'):
				escaped = !escaped && c == '\\'
			case literal != nil:
				text, _ := jsontext.AppendUnquote(nil, literal)
				literal = nil
				if depth == 1 && !yield(string(text), isKey) {
					return
				}
			case c == '"':
				literal = []byte{c}
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
			case depth == 1 && (c == ':' || c == ','):
				isKey = c == ','
			}
		}
	}
}

// An Offer lists the definitions of tools, each an object with a name, that a Source offers an agent.
type Offer struct {
	Agent  string            `json:"agent,omitzero"`
	Source string            `json:"source"`
	Tools  []json.RawMessage `json:"tools"`
}

// Offered names the tools that could never run, and those that are held for having changed.
type Offered struct {
	// Agent answers an offer of nothing, by which a proxy learns whose a key is.
	Agent   string   `json:"agent,omitempty"`
	Hidden  []string `json:"hidden"`
	Changed []string `json:"changed"`
}

// A RunEnd is a run to record.
type RunEnd struct {
	intent.Run
	// User is whom it was for, if that is known.
	Agent, User string
	// SpecHash is that of its spec, and SpecApproval the record that put that in effect, or 0 for a file.
	SpecHash     string
	SpecApproval int64
	// These are for a person, if it is escalated. Acceptable says that Answer fits its schema.
	Input, Answer jsonv.Value
	Acceptable    bool
	Approver      string
}
