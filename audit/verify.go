package audit

import (
	"io"

	"github.com/bridle/bridle/internal/proof/chain"
)

// Trust is what a verifier knows from elsewhere than the log.
type Trust struct {
	// Key is the log's public key, as `bridle audit key` prints it.
	Key string
	// Since is an earlier checkpoint, if one was kept. A log that does not extend it fails.
	Since []byte
}

// A Report is the result of verifying a log.
type Report struct {
	OK bool `json:"ok"`
	// BrokenAt is the seq at which the fault shows, and nil if there is none.
	BrokenAt *int64 `json:"brokenAt"`
	// Records counts the records read before the end or the fault.
	Records int64  `json:"records"`
	Reason  string `json:"reason,omitzero"`
}

// Verify checks an export, in constant memory: one record to a line, then a line with the
// checkpoint. A broken log is no error, but a Report that is not OK.
func Verify(export io.Reader, t Trust) (Report, error) {
	report, err := chain.Verify(export, chain.Trust(t))
	return Report(report), err
}
