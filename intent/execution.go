package intent

import (
	"encoding/json"
	"time"
)

// An Execution asks a server to decide an action and, if it is released, to send it to its connector.
type Execution struct {
	Action string `json:"action"`
	// Policy must be the connector's, at the version in effect.
	Policy PolicyRef `json:"policy"`
	// These are as in an Intent, whose Args the Parameters are.
	Target         string          `json:"target,omitzero"`
	Parameters     json.RawMessage `json:"parameters,omitzero"`
	Signals        json.RawMessage `json:"signals,omitzero"`
	IdempotencyKey string          `json:"idempotencyKey,omitzero"`
	Session        string          `json:"session,omitzero"`
	User           string          `json:"user,omitzero"`
	Context        json.RawMessage `json:"context,omitzero"`
}

// A PolicyRef names one version of an action policy.
type PolicyRef struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Executed says what became of an Execution.
type Executed struct {
	Decision Decision `json:"decision"`
	// Outcome is empty if the action was not released.
	Outcome Outcome `json:"outcome,omitzero"`
	// Status and Response are the connector's answer, if it gave one. A body that is not JSON is a string.
	Status   int             `json:"status,omitzero"`
	Response json.RawMessage `json:"response,omitzero"`
	// Truncated says that Response is the start of a longer body, or of one that broke off.
	Truncated bool `json:"truncated,omitzero"`
}

// A Release is what a connector is sent.
type Release struct {
	Action     string          `json:"action"`
	Agent      string          `json:"agent"`
	Target     string          `json:"target,omitzero"`
	Parameters json.RawMessage `json:"parameters,omitzero"`
	// Record is the decision that released it, and is never the same twice.
	Record int64 `json:"record"`
}

// A Mandate is an approval that a person signs ahead of the call. It is spent once.
type Mandate struct {
	// Action is the tool or the connector, and Agent the one that may call it.
	Action   string `json:"action"`
	Agent    string `json:"agent"`
	Resource string `json:"resource"`
	// Value is the most that it covers, where the policy's approval signal has a value.
	Value json.Number `json:"value,omitzero"`
	// Target, if not empty, is the target that the call must have.
	Target string `json:"target,omitzero"`
	// Parameters is an object of further parameters that the call must have, exactly.
	Parameters json.RawMessage `json:"parameters,omitzero"`
	// Expires is at most 30 days away.
	Expires time.Time `json:"expires"`
}
