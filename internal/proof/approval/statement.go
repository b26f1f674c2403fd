// Package approval defines what a person signs about a held call, and when signatures suffice.
package approval

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/proof/passkey"
	"github.com/bridle/bridle/internal/proof/sshsig"
)

// Namespace keeps these signatures from being taken for any other sort.
const Namespace = "bridle-approval"

// A Statement is a verdict on one call, for one request in one log. Its fields are in
// the order of their names, so that it encodes as canonical JSON.
type Statement struct {
	Approval string `json:"approval"`
	// Correction is the digest of the output that an escalated run is given, if it is corrected.
	Correction string         `json:"correction,omitzero"`
	Digest     string         `json:"digest"`
	Expires    time.Time      `json:"expires"`
	Log        string         `json:"log"`
	Reason     string         `json:"reason,omitzero"`
	V          int            `json:"v"`
	Verdict    intent.Verdict `json:"verdict"`
}

// Subject returns what is approved of a concealed intent, in canonical form: all of it but its
// labels, and the arguments that the policy has listed in it as ignored. That list is approved too,
// and so is the session if the policy has marked it sameSession.
func Subject(concealed jsonv.Value) []byte {
	labels := []string{"id", "idempotencyKey"}
	if concealed.Get("sameSession").Kind == jsonv.Missing {
		labels = append(labels, "session")
	}
	for _, label := range labels {
		concealed = concealed.With(label, jsonv.Value{})
	}
	for _, name := range concealed.Get("ignored").Items() {
		concealed = concealed.With("args", concealed.Get("args").With(name.Text, jsonv.Value{}))
	}
	return concealed.Canonical()
}

// Digest is salted so that, once the call and its salt are pruned, the signed statement in
// the log is no way to guess the call.
func Digest(salt, subject []byte) string {
	h := hmac.New(sha256.New, salt)
	h.Write(subject)
	return hex.EncodeToString(h.Sum(nil))
}

// CorrectionDigest is salted as the request's digest is. It is empty for the zero Value.
func CorrectionDigest(a intent.Approval, correction jsonv.Value) string {
	if correction.Kind == jsonv.Missing {
		return ""
	}
	salt, _ := hex.DecodeString(a.Salt) // Draft refuses one that is not hex.
	return Digest(salt, correction.Canonical())
}

// Draft returns the statement to sign for a request. Its digest is computed from the
// request's Call, so that a person signs what they were shown and not a server's word for it.
func Draft(a intent.Approval, verdict intent.Verdict, reason string, correction jsonv.Value) ([]byte, error) {
	call, err := jsonv.Parse(a.Call, math.MaxUint16)
	salt, badSalt := hex.DecodeString(a.Salt)
	if err != nil || badSalt != nil || call.Get("agent").Text != a.Agent || call.Get("tool").Text != a.Tool {
		return nil, errors.New("the request does not hold the call that it is about; fetch it by its id")
	}
	if err := cmp.Or(CheckReason(reason), CheckUnnamed(reason, call)); err != nil {
		return nil, err
	}
	return json.Marshal(Statement{a.ID, CorrectionDigest(a, correction), Digest(salt, Subject(call)), a.Expires, a.Log, reason, 1, verdict})
}

// Open checks a signature, and returns the statement and the public key that signed it.
func Open(signed intent.Signed) (s Statement, key string, err error) {
	key, err = open(signed, Namespace, &s, &s.V)
	return s, key, err
}

const maxStatement = 64 << 10

func open[S any](signed intent.Signed, namespace string, into *S, version *int) (key string, err error) {
	if signed.Statement == "" || signed.Signature == "" {
		return "", errors.New("statement and signature are both required; the bridle command makes them")
	}
	if len(signed.Statement) > maxStatement {
		return "", fmt.Errorf("statement is longer than the limit of %d bytes", maxStatement)
	}
	if passkey.Made(signed.Signature) { // It has no namespace, and needs none: no text parses as two sorts of statement.
		key, err = passkey.Verify(signed.Signature, []byte(signed.Statement))
	} else {
		key, err = sshsig.Verify(signed.Signature, namespace, []byte(signed.Statement))
	}
	if err != nil {
		return "", err
	}
	if jsonv.UnmarshalExactly([]byte(signed.Statement), into) != nil || *version != 1 {
		return "", fmt.Errorf("statement is not a %s statement of version 1", namespace)
	}
	return key, nil
}

// Owns reports whether a key, as Open returns it, is a person's.
func Owns(who intent.Identity, key string) bool {
	return slices.Contains(who.SSHKeys, key) ||
		slices.ContainsFunc(who.Passkeys, func(k intent.Passkey) bool { return passkey.Name(k) == key })
}

// Eligible reports whether a person may answer a request.
func Eligible(person intent.Identity, requires []intent.Requirement) bool {
	return slices.ContainsFunc(requires, func(need intent.Requirement) bool { return holds(person, need.Role) })
}

func holds(person intent.Identity, role string) bool {
	return person.Holder == intent.Human && (role == "" || slices.Contains(person.Roles, role))
}

// Satisfied reports whether signers, who are different people, meet every requirement.
func Satisfied(signers []intent.Identity, requires []intent.Requirement) bool {
	for _, need := range requires {
		found := 0
		for _, person := range signers {
			if holds(person, need.Role) {
				found++
			}
		}
		if found < max(need.Quorum, 1) {
			return false
		}
	}
	return len(requires) > 0
}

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

// Fresh reports whether s is good at a time.
func (s StepUp) Fresh(now time.Time) bool {
	return now.Sub(s.Issued) <= StepUpLife && s.Issued.Sub(now) <= Skew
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
	if err := cmp.Or(err, CheckReason(reason)); err != nil {
		return nil, err
	}
	return json.Marshal(StepUp{c.ID, evidence, Hash(content.Canonical()), now.UTC().Truncate(time.Millisecond), c.Log, reason, 1, verdict})
}

// OpenStepUp is Open for a step-up.
func OpenStepUp(signed intent.Signed) (s StepUp, key string, err error) {
	key, err = open(signed, ChangeNamespace, &s, &s.V)
	return s, key, err
}
