package audit

import (
	"encoding/json"
	"io"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/receipt"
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

// A Receipt is what a receipt's file proves, once it has been verified.
type Receipt struct {
	// Decision is the seq of the record that the receipt is for.
	Decision int64
	// Call is that decision's, with its findings, or nil if it has been pruned.
	Call json.RawMessage
	// Records are the decision and all that it rests on, in order.
	Records []Record
}

const maxReceipt = 128 << 20

// VerifyReceipt checks a receipt with the log's public key: that each record in it is in the
// log, and that people's signatures are theirs and are for this call and these policies.
// Any error means that it proves nothing.
func VerifyReceipt(file io.Reader, key string) (Receipt, error) {
	text, err := textio.ReadAll(file, maxReceipt)
	if err != nil {
		return Receipt{}, err
	}
	verified, err := receipt.Verify(text, key)
	if err != nil {
		return Receipt{}, err
	}
	proven := Receipt{Decision: verified.Decision}
	for _, entry := range verified.Entries {
		r, err := Parse([]byte(entry.Record))
		if err != nil {
			return Receipt{}, err
		}
		proven.Records = append(proven.Records, r)
		if r.Seq == proven.Decision && entry.Call != "" {
			proven.Call = json.RawMessage(entry.Call)
		}
	}
	return proven, nil
}
