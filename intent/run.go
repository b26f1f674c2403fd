package intent

import "encoding/json"

// A Run is one task put to a model, with its repairs.
type Run struct {
	ID     string    `json:"runId"`
	Task   string    `json:"task"`
	Status RunStatus `json:"status"`
	// Output is there if the run is completed, and Error if it is not.
	Output json.RawMessage `json:"output,omitzero"`
	Error  *Error          `json:"error,omitzero"`
	// ApprovalID is the request of a run that was escalated.
	ApprovalID string  `json:"approvalId,omitzero"`
	Repairs    int     `json:"repairs"`
	Usage      Usage   `json:"usage"`
	CostUSD    float64 `json:"costUsd"`
	// Trace holds no value from the input or the answer.
	Trace []TraceEntry `json:"trace"`
}

// A RunStatus is how a run ended.
type RunStatus string

// The statuses of a run. An escalated one becomes completed or blocked when a person answers.
const (
	RunCompleted RunStatus = "completed"
	RunBlocked   RunStatus = "blocked"
	RunEscalated RunStatus = "escalated"
	RunFailed    RunStatus = "failed"
)

// Usage counts a run's tokens over all its rounds.
type Usage struct {
	InputTokens  int64 `json:"inputTokens"`
	OutputTokens int64 `json:"outputTokens"`
}

// A TraceEntry is one step of a run.
type TraceEntry struct {
	Sequence int `json:"sequence"`
	// Kind is "outcome" for one check's answer, "hook" for the most severe at a hook, or "note".
	Kind    string `json:"kind"`
	Hook    string `json:"hook"`
	Source  string `json:"source"`
	Band    string `json:"band,omitzero"`
	Outcome string `json:"outcome,omitzero"`
	Reason  string `json:"reason,omitzero"`
}

// A Validation is the verdict on an answer that was produced elsewhere.
type Validation struct {
	Valid bool `json:"valid"`
	// Output is the answer as guardrails have left it, if it is valid, and Problem why it is not.
	Output  json.RawMessage `json:"output,omitzero"`
	Problem string          `json:"problem,omitzero"`
	Trace   []TraceEntry    `json:"trace"`
}
