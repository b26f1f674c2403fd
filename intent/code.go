package intent

// The codes of a request that is turned down or cannot be served. A Decision that has an
// Error has one of these too. Later versions may add codes of any sort, and rename none.
const (
	CodeBadInput     = "bad_input"
	CodeTooLarge     = "too_large"
	CodeUnauthorized = "unauthorized"
	CodeForbidden    = "forbidden"
	CodeNotFound     = "not_found"
	CodeConflict     = "conflict"
	CodeBusy         = "busy"
	CodeUnavailable  = "unavailable"
	CodeOverQuota    = "over_quota"
)

// The codes of a Decision that holds or blocks. docs/policies.md gives the cause of each.
const (
	// From a guard policy's rules, risk score and provenance.
	CodeRuleBlocked     = "rule_blocked"
	CodeRuleHeld        = "rule_held"
	CodeNoRuleMatched   = "no_rule_matched"
	CodeHighRisk        = "high_risk"
	CodeUntrustedSource = "untrusted_source"
	CodeCannotRedact    = "cannot_redact"
	// CodeWritesMask is for a call that would put a result's mask into a file, in place of the value that it hides.
	CodeWritesMask = "writes_mask"

	// From its budgets.
	CodeBudgetExceeded = "budget_exceeded"
	CodeBadAmount      = "bad_amount"
	CodeNoBalance      = "no_balance"

	// From an action policy, which may also give CodeNoRuleMatched.
	CodeRuleRejected   = "rule_rejected"
	CodeSignalMismatch = "signal_mismatch"

	// From the approval queue and idempotency keys.
	CodeRejected  = "rejected"
	CodeQueueFull = "queue_full"
	CodeReplayed  = "replayed"

	// From who asks, and what is in effect for them.
	CodeFrozen            = "frozen"
	CodeAgentMismatch     = "agent_mismatch"
	CodeAgentNotCovered   = "agent_not_covered"
	CodeNoPolicy          = "no_policy"
	CodePolicyNotInEffect = "policy_not_in_effect"
	CodeNoConnector       = "no_connector"
	CodeStoreIsGoverned   = "store_is_governed"

	// From what the call's Host says.
	CodeHostRefused = "host_refused"
	CodeAskUser     = "ask_user"
	CodeToolChanged = "tool_changed"
)

// The codes of an Execution that was released and did not succeed. One that was not released
// has its decision's code.
const (
	CodeConnectorFailed = "connector_failed"
	CodeOutcomeUnknown  = "outcome_unknown"
)

// The codes of a Run that did not complete, which may also have CodeBudgetExceeded,
// CodeRejected, CodeQueueFull or CodeUnavailable. docs/tasks.md gives the cause of each.
const (
	CodeValidationFailed = "validation_failed"
	CodeModelRefusal     = "model_refusal"
	CodeOutputTruncated  = "output_truncated"
	CodeGuardrail        = "guardrail"
	CodeMiddleware       = "middleware"
	CodeModelError       = "model_error"
	CodeCancelled        = "cancelled"
	CodeSessionError     = "session_error"
	CodeExpired          = "expired"
	// CodeAgentFrozen is a run's. A call by a frozen agent has CodeFrozen.
	CodeAgentFrozen = "agent_frozen"
)
