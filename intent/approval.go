package intent

import (
	"encoding/json"
	"time"
)

// An Approval is a request that a held call be released.
type Approval struct {
	ID     string         `json:"id"`
	Status ApprovalStatus `json:"status"`
	Agent  string         `json:"agent"`
	Tool   string         `json:"tool"`
	// Run is set if what waits is an escalated run. Call then holds its problem, input and answer.
	Run string `json:"run,omitzero"`
	// Record is the decision that held the call.
	Record  int64     `json:"record"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Reasons and Requires are from the call's latest hold, and Risk from its riskiest.
	Reasons  []string      `json:"reasons"`
	Requires []Requirement `json:"requires"`
	Risk     Risk          `json:"risk,omitzero"`
	// Sources is empty unless the policy has provenance on, and the call has a target that is not internal.
	Sources []Source `json:"sources,omitempty"`
	// Answers leaves out an approval that lost its force before the request ended.
	Answers []Answer `json:"answers"`
	// Released is the record that released the call, if one has.
	Released int64 `json:"released,omitzero"`
	// Outlook is zero while the status tells the whole truth. What is yet to happen is told just to a person who fetches the call.
	Outlook Outlook `json:"outlook,omitzero"`

	// The rest is left out of lists.

	// Call is the intent, with each secret as its kind and a MAC.
	Call json.RawMessage `json:"call,omitzero"`
	// Log is the id of the log, and Salt, in hex, goes into the digest that is signed.
	Log  string `json:"log,omitzero"`
	Salt string `json:"salt,omitzero"`
}

// An Outlook says how a request's call stands, where the request's status alone would mislead.
type Outlook struct {
	// Kind is "runs", "runs_unless_rejected", "frozen", "over_budget", "blocked", "asks_again", "other_terms",
	// "withheld" or "unknown" for what a repeat would meet, and "ran" or "voided" for how the request ended. More may be added.
	Kind string `json:"kind"`
	// Message is for people.
	Message string `json:"message"`
}

// A Source says where a call's session had seen something that the call acts on or sends to.
type Source struct {
	// Target names it without its value, as in "the destination in to".
	Target string `json:"target"`
	// From is "prompt", "trusted_result", "approval", "untrusted_field", "untrusted_text" or "unknown".
	From string `json:"from"`
	// Tool is the one whose result it was in.
	Tool string `json:"tool,omitzero"`
}

// An ApprovalStatus is how far a request has come.
type ApprovalStatus string

// The statuses of a request.
const (
	Pending ApprovalStatus = "pending"
	// Approved means that repeating the call will release it, unless the Outlook says otherwise.
	Approved ApprovalStatus = "approved"
	Rejected ApprovalStatus = "rejected"
	Spent    ApprovalStatus = "spent"
	Expired  ApprovalStatus = "expired"
)

// An Answer is one person's verdict on a request.
type Answer struct {
	By      string  `json:"by"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitzero"`
	// Note is as in Signed. It is there just when a person fetches the request with its call.
	Note string `json:"note,omitzero"`
	// Record holds the signature.
	Record int64 `json:"record"`
}

// A Verdict is what a person signs.
type Verdict string

// The verdicts.
const (
	Approve Verdict = "approve"
	Reject  Verdict = "reject"
)

// Signed is a statement and a person's signature of its bytes, in OpenSSH's armored format
// or, from the console, a passkey's.
type Signed struct {
	Statement string `json:"statement"`
	Signature string `json:"signature"`
	// Correction is the output to give an escalated run. The statement holds its digest.
	Correction json.RawMessage `json:"correction,omitzero"`
	// Note, on the answer to a request, is for people alone. Unlike the statement's reason it is not signed,
	// no agent is shown it, and it is erased with the call.
	Note string `json:"note,omitzero"`
}
