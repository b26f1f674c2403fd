// Package intent holds the values that cross Bridle's boundary. Start with Intent, the call that
// an agent wants to make, and Decision, the answer to it. The rest are for approvals, changes of
// policy, connectors and runs. It imports only the standard library, and its JSON form is the one
// that the command line and the server speak.
package intent

import "encoding/json"

// An Intent is one tool call that an agent wants to make. Only Tool is required.
//
// What an intent says about itself can only tighten a decision: it cannot make
// reversible a tool that the policy calls irreversible, or lower its cost.
type Intent struct {
	// ID is a label of the caller's choosing, echoed in the decision.
	ID string `json:"id,omitzero"`
	// Agent is who asks. Empty means the configured agent, else the policy's if
	// that is a plain name, else "default".
	Agent string `json:"agent,omitzero"`
	// Session groups the calls of one conversation. Empty means the one shared
	// session of the agent and the user.
	Session string `json:"session,omitzero"`
	// User is the person for whom the agent acts, and Context a JSON object of more about them, such
	// as a tenant or a plan. Both come from the code around the model, and never from the model.
	User    string          `json:"user,omitzero"`
	Context json.RawMessage `json:"context,omitzero"`
	// Tool is 1 to 128 letters, digits or any of "_.:/-".
	Tool string `json:"tool"`
	// Args is a JSON object. A repeated key at any depth is bad input.
	Args json.RawMessage `json:"args,omitzero"`
	// Payload is text that travels with the call. It is inspected as well as Args.
	Payload string `json:"payload,omitzero"`
	// Origin says what prompted the call. Empty means User.
	Origin Origin `json:"origin,omitzero"`
	// Destination is where the call sends data: a URL, a host or addresses.
	Destination string `json:"destination,omitzero"`
	// Reversible, if false, says that the call cannot be undone.
	Reversible *bool `json:"reversible,omitzero"`
	// Cost is charged to budgets if it is more than the policy's cost for the tool.
	Cost json.Number `json:"cost,omitzero"`
	// Cwd is the folder that the call runs in.
	Cwd string `json:"cwd,omitzero"`
	// IdempotencyKey is the same for every retry of one operation. For 7 days after a
	// release, the agent's calls with that key are blocked as replayed.
	IdempotencyKey string `json:"idempotencyKey,omitzero"`
	// Target is the resource that the call acts on.
	Target string `json:"target,omitzero"`
	// Signals is a JSON object of facts that the caller declares.
	Signals json.RawMessage `json:"signals,omitzero"`
	// Host is what the program that would run the call knows about it.
	Host *Host `json:"host,omitzero"`
}

// A Host is the word of the program that runs an agent's tools, such as a hook or a proxy.
// None of it may come from the model.
type Host struct {
	// Root is the project's folder, which `touches` patterns are relative to, and Home the user's.
	Root string `json:"root,omitzero"`
	Home string `json:"home,omitzero"`
	// Links maps the absolute path of each symbolic link that the call's paths pass through to its target.
	Links map[string]string `json:"links,omitzero"`
	// Temp is the temporary folder that a command line means by $TMPDIR.
	Temp string `json:"temp,omitzero"`
	// Ignored lists, of the paths that a command line removes, those that Git ignores and that hold no file which it tracks.
	// Missing lists those of its words that might have been paths, and name no file. Matches lists the files that its globs match.
	// All are absolute.
	Ignored []string `json:"ignored,omitzero"`
	Missing []string `json:"missing,omitzero"`
	Matches []string `json:"matches,omitzero"`
	// Ports lists those on which Bridle listens on this machine, besides its usual ones.
	Ports []string `json:"ports,omitzero"`
	// Source names the server that offers the tool. The call is held while the tool's
	// definition there is not the one that was accepted.
	Source string `json:"source,omitzero"`
	// Veto, if not empty, is why the host will not run the call. It is recorded as blocked.
	Veto string `json:"veto,omitzero"`
	// Asks says that the host can put a hold to its own user. One that names no approver
	// is then not queued, and has CodeAskUser.
	Asks bool `json:"asks,omitzero"`
}

// An Origin says what prompted a call.
type Origin string

// The origins.
const (
	User             Origin = "user"
	System           Origin = "system"
	UntrustedContent Origin = "untrusted_content"
)

// An Outcome says how a released call ended. The log never holds a result's body.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Unknown is for a call that may or may not have taken effect.
	Unknown Outcome = "unknown"
)
