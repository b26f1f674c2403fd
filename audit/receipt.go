package audit

import (
	"encoding/json"
	"io"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/proof/receipt"
)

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
