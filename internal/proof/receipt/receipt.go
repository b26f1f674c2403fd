// Package receipt is the evidence for one decision, in a file that is checked with the log's
// public key alone.
package receipt

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/internal/proof/approval"
)

// Version is the format of the receipts that are written.
const Version = 1

// A Receipt holds a decision and every record that it rests on.
type Receipt struct {
	V int `json:"v"`
	// Decision is the seq of the record that the receipt is for.
	Decision   int64   `json:"receipt"`
	Checkpoint string  `json:"checkpoint"`
	Entries    []Entry `json:"entries"`
	// Signature is the log key's, over all the rest. The proofs show that each entry is in the
	// log; this shows that none was taken out of the receipt.
	Signature string `json:"signature,omitzero"`
}

// An Entry is a record as its stored bytes, with its inclusion proof, and with what lies
// beside it unless that has been pruned.
type Entry struct {
	Record string      `json:"record"`
	Proof  []tlog.Hash `json:"proof"`
	Call   string      `json:"call,omitzero"`
	Salt   string      `json:"salt,omitzero"`
}

func (r Receipt) canonical() (text jsontext.Value, err error) {
	text, err = json.Marshal(r)
	if err == nil {
		err = text.Canonicalize()
	}
	return text, err
}

func (r Receipt) signedText() (string, error) {
	r.Signature = ""
	text, err := r.canonical()
	return "bridle receipt\n" + approval.Hash(text) + "\n", err
}

// Sign returns r as a file, signed.
func (r Receipt) Sign(key note.Signer) ([]byte, error) {
	text, err := r.signedText()
	if err != nil {
		return nil, err
	}
	signature, err := note.Sign(&note.Note{Text: text}, key)
	if err != nil {
		return nil, err
	}
	r.Signature = string(signature)
	return json.Marshal(r)
}
