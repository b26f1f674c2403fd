package intent

import (
	"encoding/json"
	"time"
)

// A Proposal asks for a change that takes effect only when a second admin signs it.
type Proposal struct {
	Kind ChangeKind `json:"kind"`
	// Name may be empty. If it is not, the content must have that name.
	Name    string          `json:"name,omitzero"`
	Reason  string          `json:"reason"`
	Content json.RawMessage `json:"proposedContent"`
	// Tests, if not empty, is a policy's test file as JSON. It is run, and just its results are kept.
	Tests json.RawMessage `json:"tests,omitzero"`
	// OnBehalfOf names the person behind the proposal, who cannot then approve it. A service must give it.
	OnBehalfOf string `json:"onBehalfOf,omitzero"`
}

// A ChangeKind says what a change's content is.
type ChangeKind string

// The kinds of change.
const (
	ActionPolicy ChangeKind = "action_policy"
	GuardPolicy  ChangeKind = "guard_policy"
	Connector    ChangeKind = "connector"
	Person       ChangeKind = "person"
	// Retirement ends an agent, a policy or a connector, and Reinstatement lets a retired agent have keys again.
	Retirement    ChangeKind = "retirement"
	Reinstatement ChangeKind = "reinstatement"
	// Retention sets how long calls are kept, or lifts a legal hold.
	Retention ChangeKind = "retention"
	// TaskSpec is a spec of tasks, with its prompts and schemas.
	TaskSpec ChangeKind = "task_spec"
)

// A Change is a proposal and what became of it.
type Change struct {
	ID      string     `json:"id"`
	Kind    ChangeKind `json:"kind"`
	Name    string     `json:"name"`
	Version string     `json:"version"`
	// Hash is the SHA-256, in hex, of Content as canonical JSON.
	Hash string `json:"hash"`
	// EvidenceHash is the same of Evidence, which a connector and a person lack.
	EvidenceHash string       `json:"evidenceHash,omitzero"`
	Status       ChangeStatus `json:"status"`
	// Base is the change that was in effect when this one was proposed, if any.
	Base string `json:"base,omitzero"`
	// InEffect marks the latest approved change of its kind and name. Stale marks a pending
	// one whose Base is no longer that, or whose Evidence is out of date; it must be proposed again.
	InEffect bool `json:"inEffect"`
	Stale    bool `json:"stale,omitzero"`

	ProposedBy string    `json:"proposedBy"`
	Proposed   time.Time `json:"proposed"`
	OnBehalfOf string    `json:"onBehalfOf,omitzero"`
	// Makers are all who may be behind it, and so cannot approve it: those two, and whoever asked for the API key that proposed it.
	Makers []string `json:"makers,omitempty"`
	// Record is the proposal's, and AnswerRecord holds the signature of AnsweredBy.
	Record       int64  `json:"record"`
	AnsweredBy   string `json:"answeredBy,omitzero"`
	AnswerRecord int64  `json:"answerRecord,omitzero"`

	// Log is the id of the log, which goes into what is signed. The rest is as proposed.
	Log      string          `json:"log,omitzero"`
	Reason   string          `json:"reason,omitzero"`
	Content  json.RawMessage `json:"proposedContent,omitzero"`
	Evidence *Evidence       `json:"evidence,omitzero"`
}

// A ChangeStatus is how far a change has come.
type ChangeStatus string

// The statuses of a change.
const (
	ChangePending  ChangeStatus = "PENDING_APPROVAL"
	ChangeApproved ChangeStatus = "APPROVED"
	ChangeRejected ChangeStatus = "REJECTED"
)

// A PolicyInfo describes a policy in effect to an agent.
type PolicyInfo struct {
	Kind        ChangeKind `json:"kind"`
	Name        string     `json:"name"`
	Version     string     `json:"version"`
	Description string     `json:"description"`
	// Actions lists the connectors and tools that an action policy is bound to.
	Actions []string   `json:"actions"`
	Signals SignalInfo `json:"signals"`
}

// SignalInfo describes an action policy's signals.
type SignalInfo struct {
	// Schema gives the type of each.
	Schema json.RawMessage `json:"schema"`
}
