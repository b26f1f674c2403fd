package intent

import "encoding/json"

// Evidence is what a change of a policy would do, as the store found when it was proposed.
//
// Its JSON holds just ASCII keys, strings, small integers and booleans, so that any language can
// put it in canonical form. JSON that people wrote is in it as text.
type Evidence struct {
	// Widens is "no", which is a proof, if no call would get a less severe verdict or need a
	// weaker approval. Otherwise it is "yes" or "unknown", and Why says more.
	Widens string `json:"widens"`
	Why    string `json:"why,omitzero"`
	// Example is a made-up call, or a list of lines that ends in one, that shows a "yes".
	Example string `json:"example,omitzero"`
	// Diff is against the version in effect. It is empty if there is none.
	Diff []Edit `json:"diff"`
	// Tests is nil if the proposal came with none.
	Tests  *TestReport `json:"tests,omitzero"`
	Flips  []Flip      `json:"flips"`
	Replay Replay      `json:"replay"`
}

// An Edit is one difference between two versions of a policy.
type Edit struct {
	// Part names a setting, a declaration or a rule with any id, as in "hold[1] large-refund".
	Part string `json:"part"`
	// Old and New are canonical JSON. One is empty if the part was added or removed.
	Old string `json:"old,omitzero"`
	New string `json:"new,omitzero"`
}

// A TestReport is the result of a policy's test cases.
type TestReport struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Cases  []TestResult `json:"cases"`
	// Unreached lists the rules that are behind no case's decision.
	Unreached []string `json:"unreached"`
}

// A TestResult is the result of one case.
type TestResult struct {
	Name string `json:"name"`
	// Line is the case's in its file, if it came from one.
	Line int  `json:"line,omitzero"`
	OK   bool `json:"ok"`
	// Call is the start of the call that was judged, with secrets and personal data masked.
	Call     string   `json:"call"`
	Expected string   `json:"expected"`
	Got      string   `json:"got"`
	Reasons  []string `json:"reasons"`
}

// A Flip is a group of recorded calls that two versions of a policy judge differently, all for the same cause.
type Flip struct {
	From Ruling `json:"from"`
	To   Ruling `json:"to"`
	// Observed says that both versions only watch, so that the rulings are what enforcing would do.
	Observed bool  `json:"observed,omitzero"`
	Count    int64 `json:"count"`
	// Examples are the earliest few.
	Examples []Sample `json:"examples"`
}

// A Ruling is what policies make of a call, before any person has signed. Its fields are as in a Decision.
type Ruling struct {
	Action   Action        `json:"action"`
	Code     string        `json:"code,omitzero"`
	Rules    []string      `json:"rules,omitempty"`
	Requires []Requirement `json:"requires,omitempty"`
}

// A Sample names a recorded call, by its record in the log or its line in a file.
type Sample struct {
	Record int64  `json:"record,omitzero"`
	Line   int    `json:"line,omitzero"`
	Tool   string `json:"tool,omitzero"`
	// Args has its secrets masked. It is never in a proposal's Evidence, which cannot be pruned.
	Args json.RawMessage `json:"args,omitzero"`
}

// Replay says how much of the past was judged again.
type Replay struct {
	// Judged counts the calls that both versions judged, and Flipped those on which they differ.
	Judged  int64 `json:"judged"`
	Flipped int64 `json:"flipped"`
	// Unjudged counts the other calls that the policy bears on, by cause.
	Unjudged []Unjudged `json:"unjudged"`
	// Partial, if not empty, says which records were left out to bound the work.
	Partial string `json:"partial,omitzero"`
}

// Unjudged counts the calls that could not be judged again for one cause.
type Unjudged struct {
	// Cause is "pruned", "unreadable", "secret", "session", "past", "time", "signals" or "budget".
	Cause string `json:"cause"`
	Count int64  `json:"count"`
	// Example is the earliest, and Why explains it.
	Example Sample `json:"example"`
	Why     string `json:"why"`
}
