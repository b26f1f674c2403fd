package scripted

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A conversation is a request's history, in any format.
type conversation struct {
	hasTools bool
	entries  []entry
	// keep, if not nil, stores the answer for later requests to name.
	keep func(whole Object)
}

type kind int

const (
	userSaid kind = iota
	modelSaid
	signed
	called
	returned
)

// An entry's id is a call's, or a thought's signature.
type entry struct {
	kind     kind
	id, text string
}

func (c *conversation) add(k kind, id, text string) {
	c.entries = append(c.entries, entry{k, id, text})
}

func (c conversation) results() map[string]string {
	results := map[string]string{}
	for _, e := range c.entries {
		if e.kind == returned {
			results[e.id] = e.text
		}
	}
	return results
}

// checkPairs requires one result for each call, straight after the turn that has it, as all the providers do.
func (c conversation) checkPairs() error {
	var open []string
	answering := false
	for _, e := range append(slices.Clip(c.entries), entry{kind: userSaid}) {
		at := slices.Index(open, e.id)
		switch {
		case e.kind == returned && at < 0:
			return fmt.Errorf("the result %q answers no open call", e.id)
		case e.kind == returned:
			open = slices.Delete(open, at, at+1)
		case len(open) > 0 && (answering || e.kind == userSaid):
			return fmt.Errorf("the calls %q have no result", open)
		case e.kind == called:
			open = append(open, e.id)
		}
		answering = e.kind == returned
	}
	return nil
}

// checkThoughts requires that each call since the user last spoke has its own signed thought before it, in the same turn.
func (m *Model) checkThoughts(c conversation) (fault error) {
	signatures := map[string]string{}
	for step := range m.taken {
		a := m.answer(step)
		for _, call := range a.calls {
			signatures[call.id] = a.signature
		}
	}
	var inTurn []string
	for _, e := range c.entries {
		switch want := signatures[e.id]; {
		case e.kind == signed:
			inTurn = append(inTurn, e.id)
		case e.kind == called && want != "" && !slices.Equal(inTurn, []string{want}):
			fault = fmt.Errorf("the call %q follows the thoughts %q, and not its own", e.id, inTurn)
		case e.kind == returned:
			inTurn = nil
		case e.kind == userSaid:
			inTurn, fault = nil, nil
		}
	}
	return fault
}

// content is a string, or a list of parts.
type content []part

type part struct {
	Type, ID, Text, Thinking, Signature string
	ToolUseID                           string `json:"tool_use_id"`
	Content                             content
}

func (c *content) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(text, &(*c)[0].Text)
}

func (c content) text() string {
	var all strings.Builder
	for _, p := range c {
		all.WriteString(p.Text)
	}
	return all.String()
}
