package intent

// An Error is a request that was understood and turned down, or that a server could not serve.
type Error struct {
	// Code is one of the constants below, or that of a decision or a run. It is
	// also a problem document's `code`.
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// The codes of an Error.
const (
	CodeBadInput     = "bad_input"
	CodeTooLarge     = "too_large"
	CodeUnauthorized = "unauthorized"
	CodeForbidden    = "forbidden"
	CodeNotFound     = "not_found"
	CodeConflict     = "conflict"
	CodeBusy         = "busy"
	CodeUnavailable  = "unavailable"
	// These two are for an Execution that was released. One that was not has its decision's code.
	CodeConnectorFailed = "connector_failed"
	CodeOutcomeUnknown  = "outcome_unknown"
)
