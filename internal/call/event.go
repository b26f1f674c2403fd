package call

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/jsonv"
)

// An Event is an intent.Event that has passed every check on input.
type Event struct {
	Kind                           intent.EventKind
	ID, Agent, Session, Tool, Text string
	Args                           jsonv.Value
	// Unread marks what is left of a result that was bad input. The agent may have seen
	// anything in it.
	Unread bool
}

// IsEvent reports whether v is meant as an event, and not as an intent.
func IsEvent(v jsonv.Value) bool { return v.Get("event").Kind > jsonv.Null }

// DecodeEvent checks the JSON form of an event.
func DecodeEvent(v jsonv.Value) (*Event, error) {
	e := new(Event)
	err := decode(v, []field{
		{"event", jsonv.String, (*string)(&e.Kind), nil},
		{"id", jsonv.String, &e.ID, nil},
		{"agent", jsonv.String, &e.Agent, nil},
		{"session", jsonv.String, &e.Session, nil},
		{"tool", jsonv.String, &e.Tool, nil},
		{"args", jsonv.Object, nil, &e.Args},
		{"text", jsonv.String, &e.Text, nil},
	})
	if err != nil {
		return nil, err
	}
	if e.Kind != intent.Prompt && e.Kind != intent.Result {
		return nil, errors.New("event is unknown; use prompt or result")
	}
	if e.Kind == intent.Prompt && (e.Tool != "" || e.Args.Kind != jsonv.Missing) {
		return nil, errors.New(`a prompt has no tool or args; report what a tool returned as "event":"result"`)
	}
	if e.Agent != "" {
		err = CheckAgent(e.Agent)
	}
	if err == nil && e.Tool != "" {
		err = checkTool(e.Tool)
	}
	return e, err
}

// Salvage reads as much of a bad line as it can, and returns an Unread event if the line
// may have been a result. Otherwise a result could keep its session clean by being too
// long, or by holding half a character.
func Salvage(line []byte) *Event {
	dec := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	e := &Event{Kind: intent.Result, Unread: true}
	kind := string(intent.Prompt)
	wanted := map[string]*string{"event": &kind, "agent": &e.Agent, "session": &e.Session}
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; {
		var token jsontext.Token
		if token, err = dec.ReadToken(); err != nil {
			break
		}
		if into := wanted[token.String()]; into == nil || dec.PeekKind() != '"' {
			err = dec.SkipValue()
		} else if token, err = dec.ReadToken(); err == nil {
			*into = token.String()
		}
	}
	if kind == string(intent.Prompt) {
		return nil
	}
	return e
}
