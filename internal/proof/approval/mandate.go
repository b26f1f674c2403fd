package approval

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// MandateNamespace is the namespace of approvals signed ahead.
const MandateNamespace = "bridle-mandate"

// maxMandateLife bounds how long a spent mandate must be remembered.
const maxMandateLife = 30 * 24 * time.Hour

// A Mandate is the statement of an intent.Mandate.
type Mandate struct {
	intent.Mandate
	Issued time.Time `json:"issued"`
	Log    string    `json:"log"`
	Nonce  string    `json:"nonce"`
	V      int       `json:"v"`
}

// DraftMandate returns the statement to sign, with a new nonce.
func DraftMandate(m intent.Mandate, log string, now time.Time) ([]byte, error) {
	m.Expires = m.Expires.UTC().Truncate(time.Second)
	s := Mandate{m, now.UTC().Truncate(time.Microsecond), log, strings.ToLower(rand.Text()), 1}
	if _, _, err := s.terms(); err != nil {
		return nil, err
	}
	text, err := jsonv.Marshal(s)
	if err != nil {
		return nil, err
	}
	return jsonv.Own(text).Canonical(), nil
}

// OpenMandate is Open for the value of an artifact signal: an intent.Signed, or a string of one.
func OpenMandate(artifact jsonv.Value) (m Mandate, signed intent.Signed, key string, err error) {
	if artifact.Kind == jsonv.String {
		artifact, _ = jsonv.Parse([]byte(artifact.Text), 1)
	}
	signed = intent.Signed{Statement: artifact.Get("statement").Text, Signature: artifact.Get("signature").Text}
	key, err = open(signed, MandateNamespace, &m, &m.V)
	return m, signed, key, err
}

// terms checks m by itself, and returns the most that it covers and the parameters that it pins.
func (m Mandate) terms() (value, pinned jsonv.Value, err error) {
	if m.Action == "" || m.Agent == "" || m.Resource == "" || m.Nonce == "" {
		return value, pinned, errors.New("it must name an action, an agent and a resource")
	}
	if life := m.Expires.Sub(m.Issued); life <= 0 || life > maxMandateLife {
		return value, pinned, errors.New("it must expire after it is signed, and within 30 days")
	}
	if m.Value != "" {
		value, err = jsonv.ParseNumber(string(m.Value))
		if err != nil || value.Float() < 0 {
			return value, pinned, errors.New("its value must be a plain number of at least 0")
		}
	}
	if m.Parameters != nil {
		pinned, err = jsonv.Parse(m.Parameters, 64)
		if err != nil || pinned.Kind != jsonv.Object {
			return value, pinned, errors.New("its parameters must be a JSON object")
		}
	}
	return value, pinned, nil
}

// A Use is a call that an approval signed ahead is offered for.
type Use struct {
	Log, Agent, Action, Target, Resource string
	// Value is the zero Value if the policy's approvals cover no amount.
	Value, Parameters jsonv.Value
}

// Covers returns why m does not cover a use, naming no value.
func (m Mandate) Covers(u Use) error {
	most, _, err := m.terms()
	switch {
	case err != nil:
		return err
	case m.Log != u.Log:
		return errors.New("it is for another log")
	case m.Agent != u.Agent:
		return errors.New("it is for another agent")
	case !strings.EqualFold(m.Action, u.Action):
		return errors.New("it is for another action")
	case m.Resource != u.Resource:
		return errors.New("it is for another resource")
	case most.Kind != u.Value.Kind:
		// The signer would trust a limit that the policy never checks.
		return errors.New("it must name a value if, and only if, the approval signal has one")
	case most.Kind == jsonv.Number && (u.Value.Float() < 0 || u.Value.Rat().Cmp(most.Rat()) > 0):
		return errors.New("it does not cover this amount")
	case m.Target != "" && m.Target != u.Target:
		return errors.New("it is for another target")
	case !m.Pins(u.Parameters):
		return errors.New("it pins a parameter to another value")
	}
	return nil
}

// Pins reports whether parameters has each value that m pins, under that name alone.
func (m Mandate) Pins(parameters jsonv.Value) bool {
	_, pinned, err := m.terms()
	for i, key := range pinned.Keys() {
		lookalike := slices.ContainsFunc(parameters.Keys(), func(other string) bool { return other != key && jsonv.SameFold(key, other) })
		if lookalike || !jsonv.Equal(parameters.Get(key), pinned.Items()[i]) {
			return false
		}
	}
	return err == nil
}
