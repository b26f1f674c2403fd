package intent

import "time"

// A Snapshot is the state of a store at one moment.
type Snapshot struct {
	// Store says where it is, and Log is its log's id.
	Store string `json:"store"`
	Log   string `json:"log"`
	// Records is the size of the log, and LastRecord the time of its latest record.
	Records    int64     `json:"records"`
	LastRecord time.Time `json:"lastRecord"`
	// Decisions counts the decisions in the log, and Actions counts them by action.
	Decisions int64            `json:"decisions"`
	Actions   map[Action]int64 `json:"actions"`
	// Frozen lists the agents, or globs on agents, that are frozen, in lower case.
	Frozen []string `json:"frozen"`
	// Mismatches lists how a server's policy files differed, when it started, from what was approved.
	Mismatches []string `json:"mismatches,omitempty"`
	// OverQuota lists the agents that are past a limit on what is stored for them.
	OverQuota []Overrun `json:"overQuota,omitempty"`
	// Warnings tell of a failover, a restore or a jump of the clock that an operator has to see to.
	Warnings []string `json:"warnings,omitempty"`
	// Checkpoint is the log's signed checkpoint. Keep it elsewhere to detect a rollback.
	Checkpoint string `json:"checkpoint"`
}

// An Overrun is an agent that is past Limits.StoredBytes or Limits.BlockedBytes until a time.
type Overrun struct {
	Agent string `json:"agent"`
	// Refused is false if it is still served, and just the bodies of its blocked calls are left out.
	Refused bool      `json:"refused"`
	Until   time.Time `json:"until"`
	Reason  string    `json:"reason"`
}
