package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// ChangeNamespace is the namespace of step-ups.
const ChangeNamespace = "bridle-change"

const (
	// StepUpLife is how long a step-up is good for.
	StepUpLife = 120 * time.Second
	// Skew is how far a signer's clock may be ahead of the store's.
	Skew = 10 * time.Second
)

// A StepUp is an admin's verdict on one change.
type StepUp struct {
	Change string `json:"change"`
	// Evidence is the hash of the change's evidence, if it has any, as Hash is of its content.
	Evidence string         `json:"evidence,omitzero"`
	Hash     string         `json:"hash"`
	Issued   time.Time      `json:"issued"`
	Log      string         `json:"log"`
	Reason   string         `json:"reason,omitzero"`
	V        int            `json:"v"`
	Verdict  intent.Verdict `json:"verdict"`
}

// Hash is SHA-256, in hex. A change's content and its evidence are hashed as canonical JSON.
func Hash(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// EncodeEvidence returns evidence as canonical JSON, and the hash of that. For nil, both are empty.
func EncodeEvidence(evidence *intent.Evidence) (canonical []byte, hash string, err error) {
	if evidence == nil {
		return nil, "", nil
	}
	canonical, err = json.Marshal(evidence)
	if err == nil {
		err = (*jsontext.Value)(&canonical).Canonicalize()
	}
	return canonical, Hash(canonical), err
}

// DraftStepUp returns the statement to sign for a change. Its hashes are computed from the
// change's Content and Evidence, so that a person signs what they were shown.
func DraftStepUp(c intent.Change, verdict intent.Verdict, reason string, now time.Time) ([]byte, error) {
	content, err := jsonv.Parse(c.Content, math.MaxUint16)
	if err != nil {
		return nil, errors.New("the change does not hold its content")
	}
	_, evidence, err := EncodeEvidence(c.Evidence)
	if err != nil {
		return nil, err
	}
	return json.Marshal(StepUp{c.ID, evidence, Hash(content.Canonical()), now.UTC().Truncate(time.Millisecond), c.Log, reason, 1, verdict})
}

// OpenStepUp is Open for a step-up.
func OpenStepUp(signed intent.Signed) (s StepUp, key string, err error) {
	key, err = open(signed, ChangeNamespace, &s, &s.V)
	return s, key, err
}
