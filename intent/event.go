package intent

import "encoding/json"

// An Event tells Bridle what an agent has seen, so that it can tell where the target of a
// later call came from. Report it before the model reads it.
type Event struct {
	Kind EventKind `json:"event"`
	// ID, Agent, Session, User and Context are as in an Intent.
	ID      string          `json:"id,omitzero"`
	Agent   string          `json:"agent,omitzero"`
	Session string          `json:"session,omitzero"`
	User    string          `json:"user,omitzero"`
	Context json.RawMessage `json:"context,omitzero"`
	// Tool and Args are the call that a result answers. A result never vouches for a value in Args.
	Tool string          `json:"tool,omitzero"`
	Args json.RawMessage `json:"args,omitzero"`
	// Text is the prompt or the result. Nothing of it is stored but what a policy's `remember` keeps.
	Text string `json:"text,omitzero"`
	// Data, if not empty, is a JSON object that `remember` reads as the result, where Text is not the result's JSON.
	Data json.RawMessage `json:"data,omitzero"`
	// Earlier marks a prompt that may have been reported before, as from a history. It is a source of targets, and lifts no alarm.
	Earlier bool `json:"earlier,omitzero"`
}

// An EventKind says whose words an event holds.
type EventKind string

// The kinds of event.
const (
	// Prompt is what the user asked.
	Prompt EventKind = "prompt"
	// Result is what a tool returned.
	Result EventKind = "result"
	// Gap says that some of the session went unreported, as when it is resumed from a summary. It has no text. The session
	// then counts as having read untrusted results, and what `remember` and `after` knew of it as incomplete.
	Gap EventKind = "gap"
)

// An Observation is the answer to an event.
type Observation struct {
	ID       string    `json:"id,omitzero"`
	Kind     EventKind `json:"event"`
	Findings []Finding `json:"findings"`
	// Text, if not empty, is what the model may see in the result's place: the result with its masks, or if it is
	// Withheld, a note that says why.
	Text     string `json:"text,omitzero"`
	Withheld bool   `json:"withheld,omitzero"`
	// Masked lists the findings that Text masks, by their places in the event's text.
	Masked []Finding `json:"masked,omitzero"`
}
