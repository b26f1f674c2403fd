// Package wire is the JSON that the server and its clients exchange.
package wire

import (
	stdjson "encoding/json"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Problem is an RFC 9457 problem document.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// Record is the decision that was recorded, if one was.
	Record int64 `json:"record,omitzero"`
	// ApprovalID and Result tell more of a request to /execute.
	ApprovalID string           `json:"approvalId,omitzero"`
	Result     *intent.Executed `json:"result,omitzero"`
	Mask       *UntriedMask     `json:"mask,omitzero"`
	// Withheld and Text are as in an intent.Observation, for a result that was bad input.
	Withheld bool   `json:"withheld,omitzero"`
	Text     string `json:"text,omitzero"`
}

// Statuses gives the HTTP status of each code of an intent.Error.
var Statuses = map[string]int{
	intent.CodeBadInput:     http.StatusBadRequest,
	intent.CodeTooLarge:     http.StatusRequestEntityTooLarge,
	intent.CodeUnauthorized: http.StatusUnauthorized,
	intent.CodeForbidden:    http.StatusForbidden,
	intent.CodeNotFound:     http.StatusNotFound,
	intent.CodeConflict:     http.StatusConflict,
	intent.CodeOverQuota:    http.StatusTooManyRequests,
	intent.CodeBusy:         http.StatusServiceUnavailable,
	intent.CodeUnavailable:  http.StatusServiceUnavailable,

	intent.CodeConnectorFailed: http.StatusBadGateway,
	intent.CodeOutcomeUnknown:  http.StatusGatewayTimeout,
	CodeUntriedMask:            http.StatusPreconditionRequired,
}

// RecordTypes lists the types that records can be selected by.
const RecordTypes = "genesis,decision,outcome,approval,freeze,unfreeze,prune,invitation," +
	"key_added,key_revoked,rotation,restored,proposal,change_answer,mismatch,run,tools_pinned,tool_changed,result," +
	"tools_unpinned,quota,erase,retention,hold_placed,hold_lifted"

// MaxWait is the longest that one request to /guard waits for a person.
const MaxWait = 5 * time.Minute

// MaxRun is the longest that a request to /runs is waited for.
const MaxRun = 30 * time.Minute

// The bodies that have no public type.
type (
	// Outcome reports how a released call ended.
	Outcome struct {
		Record  int64          `json:"record"`
		Outcome intent.Outcome `json:"outcome"`
	}
	// Note is a person's reason, for the log.
	Note struct {
		Reason string `json:"reason,omitzero"`
	}
	// Revocation names one API key, or with none the whole identity.
	Revocation struct {
		KeyID string `json:"keyId,omitzero"`
	}
	// Pruning names the time before which calls are erased.
	Pruning struct {
		Before time.Time `json:"before"`
	}
	// Count is how many things a request affected.
	Count struct {
		Count int64 `json:"count"`
	}
	// Done is the answer that says no more.
	Done struct {
		OK bool `json:"ok"`
		// Warnings come from /readyz alone, and are as in intent.Snapshot.
		Warnings []string `json:"warnings,omitempty"`
	}
	// Approvals is a page of requests. Next, if not nil, is the `after` of the next page.
	Approvals struct {
		Approvals []intent.Approval `json:"approvals"`
		Next      *int64            `json:"next,omitzero"`
	}
	// Records is a page of the log.
	Records struct {
		Records []jsontext.Value `json:"records"`
		Next    *int64           `json:"next,omitzero"`
	}
	// Unpinning names the source whose pins to forget, or with none all of them.
	Unpinning struct {
		Source string `json:"source,omitzero"`
		Reason string `json:"reason,omitzero"`
	}
	// Record is a record and its call, which is null if it has none or that was pruned.
	Record struct {
		Record jsontext.Value `json:"record"`
		Call   jsontext.Value `json:"call"`
	}
	// Changes is a page of changes.
	Changes struct {
		Changes []intent.Change `json:"changes"`
		Next    *int64          `json:"next,omitzero"`
	}
	// PolicyProposal proposes the action policy that its path names.
	PolicyProposal struct {
		Reason     string             `json:"reason"`
		Content    stdjson.RawMessage `json:"proposedContent"`
		Tests      stdjson.RawMessage `json:"tests,omitzero"`
		OnBehalfOf string             `json:"onBehalfOf,omitzero"`
	}
	// PolicyChange is a change of an action policy.
	PolicyChange struct {
		PendingID string `json:"pendingPolicyChangeId"`
		intent.Change
	}
	// PolicyChanges is a page of them.
	PolicyChanges struct {
		Changes []PolicyChange `json:"changes"`
		Next    *int64         `json:"next,omitzero"`
	}
	// Policies lists what is in effect.
	Policies struct {
		Policies []intent.PolicyInfo `json:"policies"`
	}
	// RunRequest asks for a task to be run.
	RunRequest struct {
		Task  string             `json:"task"`
		Input stdjson.RawMessage `json:"input"`
		// User is whom it is for, so that it is erased with them.
		User string `json:"user,omitzero"`
	}
	// ValidateRequest asks whether an answer to a task is valid.
	ValidateRequest struct {
		Task   string             `json:"task"`
		Input  stdjson.RawMessage `json:"input,omitzero"`
		Output stdjson.RawMessage `json:"output"`
	}
	// Identities lists who holds keys.
	Identities struct {
		Identities []intent.Identity `json:"identities"`
	}
	// Key is the log's public key.
	Key struct {
		Key string `json:"key"`
	}
	// Checkpoint is the log's signed checkpoint.
	Checkpoint struct {
		Checkpoint string `json:"checkpoint"`
	}
)

// AsPolicyChange gives a change the form that the routes under /policies, and the command line, print.
func AsPolicyChange(c intent.Change) PolicyChange { return PolicyChange{c.ID, c} }

// These request headers of POST /guard let a caller's call be decided as it would be on a store. Each value is
// a form, as in a URL's query. A server that does not know one still gives a safe answer.
const (
	// Located says that the body's host and cwd were filled in. Its cwd is the one that the caller gave.
	Located = "Bridle-Located"
	// Masks says that the tool may be unable to take a mask. It maps the ID of each that the
	// caller has tried to "fits" or "no". The answer to a call that needs another is an UntriedMask.
	Masks = "Bridle-Masks"
	// Fault has the call recorded as bad input, with its cause as the reason.
	Fault = "Bridle-Fault"
)

// CodeUntriedMask is the code of an UntriedMask.
const CodeUntriedMask = call.CodeUntriedMask

// An UntriedMask asks a caller whether its tool could take a mask. Nothing has been recorded or spent.
type UntriedMask struct {
	// ID is equal for equal masks.
	ID string `json:"id"`
	call.Mask
}

func (e UntriedMask) Error() string { return e.Unwrap().Error() }

// Unwrap makes it a refusal.
func (UntriedMask) Unwrap() error {
	return refusal.New(CodeUntriedMask, "repeat the call, and say in %s whether the tool can take this mask", Masks)
}
