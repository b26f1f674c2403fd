package intent

import "encoding/json"

// An Action is a verdict on a call.
type Action string

// The actions, from the least severe to the most.
const (
	// Allow releases the call as it is.
	Allow Action = "allow"
	// Redact releases the decision's masked Args and Payload in place of the call's.
	Redact Action = "redact"
	// Hold keeps the call back for a person.
	Hold Action = "hold"
	// Block refuses the call.
	Block Action = "block"
)

// A Decision is the answer to an intent. The zero Decision releases nothing.
type Decision struct {
	// ID echoes the intent's.
	ID     string `json:"id,omitzero"`
	Action Action `json:"action"`
	// WouldHave is set in observe mode, to the action that enforcing would have taken.
	WouldHave Action `json:"wouldHave,omitzero"`
	// Code names the cause of a hold or a block, for programs: one of this package's Code constants.
	Code string `json:"code,omitzero"`
	// Reasons explain the action to people. They name fields, never their values.
	Reasons []string `json:"reasons"`
	// Rules lists the rules behind the action, by id or else by place, as in "hold[0]".
	Rules []string `json:"rules,omitzero"`
	// Approver is the first role in Requires.
	Approver string `json:"approver,omitzero"`
	// Requires lists the approvals that a held call needs, all of them.
	Requires []Requirement `json:"requires,omitzero"`
	// ApprovalID is the request that a held call waits on, or that was spent or rejected.
	ApprovalID string `json:"approvalId,omitzero"`
	// FirstRecord and Outcome tell of the release that a replayed call repeats.
	FirstRecord int64   `json:"firstRecord,omitzero"`
	Outcome     Outcome `json:"outcome,omitzero"`
	// Risk and Findings are what inspecting the call found, whatever the action.
	Risk     Risk      `json:"risk"`
	Findings []Finding `json:"findings"`
	// Args and Payload are the masked forms to release when Action is Redact.
	Args    json.RawMessage `json:"args,omitzero"`
	Payload string          `json:"payload,omitzero"`
	// Error says why the call could not be judged or recorded. The action is then Block.
	Error string `json:"error,omitzero"`
	// Explanation tells people why, with the values that were read, if that was asked for. Keep it from the model.
	Explanation []string `json:"explanation,omitzero"`
	// Record is the decision's place in the audit log, or 0 if it was not recorded.
	Record int64 `json:"record,omitzero"`
}

// Released reports whether the call may run.
func (d Decision) Released() bool { return d.Action == Allow || d.Action == Redact }

// A Requirement is an approval that a held call needs.
type Requirement struct {
	// Role is who may approve. Empty means any person.
	Role string `json:"role,omitzero"`
	// Quorum is how many different people must.
	Quorum int `json:"quorum"`
}

// Risk is a call's score, from 0 to 100, and the factors that add up to it.
type Risk struct {
	Score   int      `json:"score"`
	Factors []Factor `json:"factors"`
}

// A Factor is one contribution to a risk score.
type Factor struct {
	Name   string `json:"name"`
	Points int    `json:"points"`
}

// A Finding is something that a detector saw. It never holds the text itself.
type Finding struct {
	// Category is "secret", "pii", "code" or "injection".
	Category string `json:"category"`
	// Kind says which sort within the category, such as "card".
	Kind string `json:"kind"`
	// Field is where in a call it was seen, such as "payload" or "rows[2].email".
	Field string `json:"field,omitzero"`
	// Start and End are offsets in UTF-8 bytes into the field's decoded text.
	Start int `json:"start"`
	End   int `json:"end"`
}
