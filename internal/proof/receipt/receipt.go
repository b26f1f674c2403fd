// Package receipt is the evidence for one decision, in a file that is checked with the log's
// public key alone.
package receipt

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/proof/tree"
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

// A record is the part of an entry's record that ties it to others.
type record struct {
	Seq       int64            `json:"seq"`
	Type      string           `json:"type"`
	About     int64            `json:"about"`
	Call      string           `json:"call"`
	Approvals []int64          `json:"approvals"`
	Changes   []int64          `json:"changes"`
	By        string           `json:"by"`
	For       string           `json:"onBehalfOf"`
	Verdict   intent.Verdict   `json:"verdict"`
	Unsigned  bool             `json:"unsigned"`
	Statement string           `json:"statement"`
	Signature string           `json:"signature"`
	Hash      string           `json:"hash"`
	Content   string           `json:"content"`
	Evidence  string           `json:"evidence"`
	Identity  *intent.Identity `json:"identity"`

	stored string
	salt   []byte
}

type records map[int64]record

// Verify returns a receipt if all of it holds, and else the first thing that does not.
func Verify(text []byte, key string) (r Receipt, _ error) {
	var head struct {
		V int `json:"v"`
	}
	if json.Unmarshal(text, &head) == nil && head.V > Version {
		return Receipt{}, errors.New("it claims to be in a newer format; upgrade Bridle to check it")
	}
	if json.Unmarshal(text, &r, json.RejectUnknownMembers(true)) != nil || r.V < 1 {
		return Receipt{}, errors.New("it is not a well-formed receipt")
	}
	var raws [][]byte
	for _, entry := range r.Entries {
		raws = append(raws, []byte(entry.Record))
	}
	latest, err := chain.Follow(raws, key)
	if err != nil {
		return Receipt{}, err
	}
	if !r.signedBy(latest, text) {
		return Receipt{}, errors.New("it is not as the log's key signed it")
	}
	checkpoint, err := tree.Open([]byte(r.Checkpoint), latest)
	if err != nil {
		return Receipt{}, fmt.Errorf("its checkpoint: %w", err)
	}
	all := records{}
	for _, entry := range r.Entries {
		if err := all.add(entry, checkpoint); err != nil {
			return Receipt{}, err
		}
	}
	if err := all.checkSignatures(r.Decision); err != nil {
		return Receipt{}, err
	}
	return r, nil
}

// signedBy reports whether file is r as key signed it. Base64 and notes can each spell one
// value in several ways, and no other spelling than the signer's passes.
func (r Receipt) signedBy(key note.Verifier, file jsontext.Value) bool {
	want, err := r.signedText()
	n, unsigned := note.Open([]byte(r.Signature), note.VerifierList(key))
	if err != nil || unsigned != nil {
		return false
	}
	signature, _ := base64.StdEncoding.DecodeString(n.Sigs[0].Base64) // Open has decoded it.
	r.Signature = fmt.Sprintf("%s\n— %s %s\n", want, key.Name(), base64.StdEncoding.EncodeToString(signature))
	again, err := r.canonical()
	file = file.Clone()
	return err == nil && file.Canonicalize() == nil && bytes.Equal(file, again) && n.Text == want
}

func (all records) add(entry Entry, c tree.Checkpoint) (err error) {
	r, raw := record{stored: entry.Call}, []byte(entry.Record)
	if json.Unmarshal(raw, &r) != nil || tlog.CheckRecord(entry.Proof, c.Size, c.Root, r.Seq, tlog.RecordHash(raw)) != nil {
		return fmt.Errorf("record %d is not in the log", r.Seq)
	}
	r.salt, err = hex.DecodeString(entry.Salt)
	if err != nil || entry.Call != "" && approval.Digest(r.salt, []byte(entry.Call)) != r.Call {
		return fmt.Errorf("the call of record %d is not the one that was judged", r.Seq)
	}
	all[r.Seq] = r
	return nil
}

// checkSignatures checks the people's own signatures behind a decision, which the log's key cannot forge.
func (all records) checkSignatures(seq int64) error {
	decision := all[seq]
	if decision.Type != "decision" {
		return fmt.Errorf("it lacks decision %d", seq)
	}
	for _, seq := range decision.Changes {
		answer := all[seq]
		proposal := all[answer.About]
		s, key, err := approval.OpenStepUp(intent.Signed{Statement: answer.Statement, Signature: answer.Signature})
		if err != nil || !all.owns(answer, key) || s.Verdict != intent.Approve ||
			s.Hash != approval.Hash([]byte(proposal.Content)) || proposal.By == answer.By || proposal.For == answer.By {
			return fmt.Errorf("record %d is not a second person's signature of the proposed content", seq)
		}
		if proposal.Evidence+s.Evidence != "" && s.Evidence != approval.Hash([]byte(proposal.Evidence)) {
			return fmt.Errorf("record %d is not a signature of the proposal's evidence", seq)
		}
	}
	for _, seq := range decision.Approvals {
		if a := all[seq]; a.Type != "approval" || !a.Unsigned && !all.approves(a, decision) {
			return fmt.Errorf("record %d is not a person's signature for this call", seq)
		}
	}
	for _, a := range all {
		if a.Type == "approval" && a.About == seq && !a.Unsigned && !all.answers(a, decision) {
			return fmt.Errorf("record %d is not a person's signed answer to this hold", a.Seq)
		}
	}
	return nil
}

// approves reports whether a is a signature for the decision's call. A call that was pruned is not compared.
func (all records) approves(a, decision record) bool {
	if a.Statement == "" { // It was signed ahead.
		key, err := sshsig.Verify(a.Signature, approval.MandateNamespace, []byte(a.stored))
		return a.stored == "" || err == nil && all.owns(a, key)
	}
	return a.Verdict == intent.Approve && all.answers(a, decision)
}

// answers reports whether a person signed a's verdict on the decision's call.
func (all records) answers(a, decision record) bool {
	s, key, err := approval.Open(intent.Signed{Statement: a.Statement, Signature: a.Signature})
	hold, found := all[a.About]
	if err != nil || !found || !all.owns(a, key) || s.Verdict != a.Verdict {
		return false
	}
	call := jsonv.Own([]byte(decision.stored))
	return hold.stored == "" || s.Digest == approval.Digest(hold.salt, approval.Subject(call.Get("intent")))
}

// owns reports whether the log gave key, before r, to the person who made r.
func (all records) owns(r record, key string) bool {
	for _, added := range all {
		if who := added.Identity; added.Type == "key_added" && added.Seq < r.Seq && who != nil && who.Name == r.By && approval.Owns(*who, key) {
			return true
		}
	}
	return false
}
