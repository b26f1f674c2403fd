package chain

import (
	"errors"
	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// rotationText ties a new key to one place in one log, by the hash of the record before.
func rotationText(prev, key string) string { return "bridle key rotation\n" + prev + "\n" + key + "\n" }

// SignRotation returns the note by which old hands the log over to next, whose public key is given.
func SignRotation(prev tlog.Hash, public string, old, next note.Signer) (string, error) {
	signed, err := note.Sign(&note.Note{Text: rotationText(prev.String(), public)}, old, next)
	return string(signed), err
}

// adopt makes the key that r names the log's, if r is record 0 or a rotation that both keys signed.
func (v *Verifier) adopt(r link) bool {
	next, err := note.NewVerifier(r.Key)
	if err != nil || next.Name() != v.key.Name() || r.Log != next.Name() {
		return false
	}
	if r.Seq > 0 {
		n, err := note.Open([]byte(r.Signature), note.VerifierList(v.key, next))
		if err != nil || len(n.Sigs) != 2 || n.Text != rotationText(r.Prev, r.Key) {
			return false
		}
	}
	v.key, v.trusted = next, v.trusted || r.Key == v.trust.Key
	return true
}

// Follow returns the log's latest key, given some of its records in order, among which are
// record 0 and every rotation. trusted must be one of the keys on the way.
func Follow(records [][]byte, trusted string) (note.Verifier, error) {
	v, err := NewVerifier(Trust{Key: trusted})
	if err != nil {
		return nil, err
	}
	for i, raw := range records {
		var r link
		if json.Unmarshal(raw, &r) != nil || (i == 0) != (r.Seq == 0) || (i == 0 || r.Type == "rotation") && !v.adopt(r) {
			return nil, errors.New("its records do not show that this key is the log's")
		}
	}
	if !v.trusted {
		return nil, errors.New("its log was never signed with this key")
	}
	return v.key, nil
}
