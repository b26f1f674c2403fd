package core_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/testkit"
)

const consoleURL = "https://bridle.test"

func (s *site) invite(e *core.Core, name string) (token string) {
	s.Helper()
	link, _, err := e.Invite(s.Context(), name, consoleURL)
	testkit.Must(s, err)
	return strings.TrimPrefix(link, consoleURL+"/console/enrol#")
}

// A visitor has enrolled a passkey, and is signed in.
type visitor struct {
	*site
	*core.Core
	device *testkit.Passkey
	token  string
}

func (s *site) visitor(e *core.Core, name string) visitor {
	s.Helper()
	device, token := testkit.NewPasskey(consoleURL), s.invite(e, name)
	visit, err := e.Enrol(s.Context(), token, device.Create(token))
	testkit.Must(s, err)
	acting, err := e.Visitor(s.Context(), visit.Token)
	testkit.Must(s, err)
	return visitor{s, e.As(acting), device, visit.Token}
}

func (v visitor) sign(id string) intent.Signed {
	v.Helper()
	statement, err := v.Draft(v.Context(), id, intent.Approve, "", jsonv.Value{})
	testkit.Must(v, err)
	_, signature, err := v.device.Get(string(statement)).By(v.Who().Passkeys)
	testkit.Must(v, err)
	return intent.Signed{Statement: string(statement), Signature: signature}
}

func (v visitor) approve(id string, signed intent.Signed) error {
	_, err := v.Answer(v.Context(), id, intent.Approve, signed)
	return err
}

func TestALinkEnrolsOnce(t *testing.T) {
	s := newSite(t)
	e := s.open(holdPay)
	s.person(e, "clerk", "finance")
	_, err := e.AddKey(t.Context(), intent.Identity{Name: "bot", Holder: intent.Agent})
	testkit.Must(t, err)
	for _, name := range []string{"bot", "nobody"} {
		_, _, err := e.Invite(t.Context(), name, consoleURL)
		refusedAs(t, err, intent.CodeNotFound)
	}
	enrol := func(token string) error {
		_, err := e.Enrol(t.Context(), token, testkit.NewPasskey(consoleURL).Create(token))
		return err
	}
	for name, end := range map[string]func(token string){
		"used":     func(token string) { testkit.Must(t, enrol(token)) },
		"expired":  func(string) { s.pass(24 * time.Hour) },
		"replaced": func(string) { s.invite(e, "clerk") },
		"restored": func(string) { _, _ = e.Restored(t.Context(), "") },
		"revoked": func(string) {
			testkit.Must(t, e.Revoke(t.Context(), "clerk", ""))
			s.person(e, "clerk", "finance")
		},
	} {
		token := s.invite(e, "clerk")
		if end(token); enrol(token) == nil {
			t.Errorf("a link that was %s enrolled a passkey", name)
		}
	}
	s.person(e, "other")
	clerk, token := s.visitor(e, "clerk"), s.invite(e, "other")
	_, err = e.Enrol(t.Context(), token, clerk.device.Create(token))
	refusedAs(t, err, intent.CodeConflict)
	if testkit.Must(t, enrol(token)); s.holds(token) {
		t.Error("the store holds a link's token")
	}
}

func TestAVisitEnds(t *testing.T) {
	s := newSite(t)
	e, replica := s.open(holdPay), s.open(holdPay)
	for name, end := range map[string]func(visitor){
		"signed out":      func(v visitor) { testkit.Must(t, v.SignOut(t.Context(), v.token)) },
		"expired":         func(visitor) { s.pass(8 * time.Hour) },
		"passkey revoked": func(v visitor) { testkit.Must(t, e.Revoke(t.Context(), v.Who().Name, v.Who().Passkeys[0].KeyID)) },
		"person revoked":  func(v visitor) { testkit.Must(t, e.Revoke(t.Context(), v.Who().Name, "")) },
		"key rotated":     func(visitor) { _, _ = e.Rotate(t.Context()) },
	} {
		s.person(e, name)
		v := s.visitor(e, name)
		_, err := replica.Visitor(t.Context(), v.token)
		testkit.Must(t, err)
		end(v)
		_, err = replica.Visitor(t.Context(), v.token)
		if refusedAs(t, err, intent.CodeUnauthorized); strings.HasSuffix(name, "revoked") {
			refusedAs(t, v.Freeze(t.Context(), "bot", ""), intent.CodeUnauthorized)
		}
	}
}

func TestAChallengeSignsInOnce(t *testing.T) {
	s := newSite(t)
	e, replica := s.open(holdPay), s.open(holdPay)
	s.person(e, "clerk")
	v := s.visitor(e, "clerk")
	challenge, _ := e.Challenge(t.Context())
	late, _ := e.Challenge(t.Context())
	signIn := func(challenge, signed string, device *testkit.Passkey) error {
		_, err := replica.SignIn(t.Context(), challenge, device.Get(signed))
		return err
	}
	refusedAs(t, signIn(challenge, challenge, testkit.NewPasskey(consoleURL)), intent.CodeUnauthorized)
	refusedAs(t, signIn(challenge, late, v.device), intent.CodeUnauthorized)
	refusedAs(t, signIn(v.token, v.token, v.device), intent.CodeUnauthorized)
	testkit.Must(t, signIn(challenge, challenge, v.device))
	refusedAs(t, signIn(challenge, challenge, v.device), intent.CodeUnauthorized)
	for _, token := range []string{"", challenge, "A" + v.token, v.token + ".", strings.Replace(v.token, ".18", ".19", 1)} {
		_, err := e.Visitor(t.Context(), token)
		refusedAs(t, err, intent.CodeUnauthorized)
	}
	s.pass(5 * time.Minute)
	refusedAs(t, signIn(late, late, v.device), intent.CodeUnauthorized)
}

func TestAPasskeyApprovesAsItsPerson(t *testing.T) {
	s := newSite(t)
	e := s.open(`hold: [{tool: pay, approver: finance, quorum: 2}]`)
	bySSH := s.person(e, "clerk", "finance")
	s.person(e, "lead", "finance")
	clerk, lead := s.visitor(e, "clerk"), s.visitor(e, "lead")
	id, other := s.expect(e, pay("1"), intent.Hold).ApprovalID, s.expect(e, pay("2"), intent.Hold).ApprovalID
	refusedAs(t, lead.approve(id, clerk.sign(id)), intent.CodeForbidden)
	refusedAs(t, clerk.approve(id, clerk.sign(other)), intent.CodeBadInput)
	refusedAs(t, clerk.approve(id, intent.Signed{Statement: clerk.sign(id).Statement, Signature: clerk.sign(other).Signature}), intent.CodeBadInput)
	testkit.Must(t, clerk.approve(id, clerk.sign(id)))
	refusedAs(t, bySSH.answer(id, intent.Approve), intent.CodeConflict) // Two keys are still one person.
	testkit.Must(t, lead.approve(id, lead.sign(id)))

	testkit.Must(t, e.Revoke(t.Context(), "lead", lead.Who().Passkeys[0].KeyID))
	s.expect(e, pay("1"), intent.Hold)
	lead = s.visitor(e, "lead")
	testkit.Must(t, lead.approve(id, lead.sign(id)))
	file, err := e.Receipt(t.Context(), s.expect(e, pay("1"), intent.Allow, "approved by clerk, lead").Record)
	testkit.Must(t, err)
	key, _ := e.PublicKey(t.Context())
	_, err = audit.VerifyReceipt(bytes.NewReader(file), key)
	testkit.Must(t, err)
	s.expect(e, pay("1"), intent.Hold)
}
