package call

import (
	"encoding/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// An Offer lists the definitions of tools, each an object with a name, that a Source offers an agent.
type Offer struct {
	Agent  string            `json:"agent,omitzero"`
	Source string            `json:"source"`
	Tools  []json.RawMessage `json:"tools"`
}

// Offered names the tools that could never run, and those that are held for having changed.
type Offered struct {
	Hidden  []string `json:"hidden"`
	Changed []string `json:"changed"`
}

// A RunEnd is a run to record.
type RunEnd struct {
	intent.Run
	Agent string
	// These are for a person, if it is escalated. Acceptable says that Answer fits its schema.
	Input, Answer jsonv.Value
	Acceptable    bool
	Approver      string
}
