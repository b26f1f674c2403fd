package call

import "time"

// A Subject is one user or one session.
type Subject struct {
	User    string `json:"user,omitzero"`
	Session string `json:"session,omitzero"`
}

// An Erasure asks that all that is stored of a subject be erased.
type Erasure struct {
	Subject
	// Mentions has others' calls erased too, if they hold the subject's id.
	Mentions bool `json:"mentions,omitzero"`
	// DryRun counts, and erases nothing.
	DryRun bool `json:"dryRun,omitzero"`
}

// Erased counts what an erasure took, and what it left.
type Erased struct {
	// Calls counts runs and notes too, and Facts what sessions remembered.
	Calls int64 `json:"erased"`
	Facts int64 `json:"facts"`
	// Held counts what a legal hold covers, and Young the calls below the minimum age.
	Held  int64 `json:"held"`
	Young int64 `json:"young"`
	// Mentions counts what is not the subject's, and still holds their id.
	Mentions int64 `json:"mentions"`
}

// Retention says how long calls are kept. Each is a length of time such as 30d, or empty for none.
type Retention struct {
	// Keep is the age at which calls are pruned, and MinimumAge that below which they cannot be.
	Keep       string `json:"keep,omitzero"`
	MinimumAge string `json:"minimumAge,omitzero"`
}

// A LegalHold keeps what is stored of a subject, or with All of everyone, from being pruned or erased.
type LegalHold struct {
	Name string `json:"name"`
	Subject
	All    bool   `json:"all,omitzero"`
	Reason string `json:"reason,omitzero"`

	// The rest is set when it is placed.
	By     string    `json:"by,omitzero"`
	Placed time.Time `json:"placed,omitzero"`
	Record int64     `json:"record,omitzero"`
}

// Keeping is all that bears on how long calls are kept.
type Keeping struct {
	Retention
	Holds []LegalHold `json:"holds"`
}
