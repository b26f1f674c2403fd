package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

func TestRevocations(t *testing.T)           { testRevocations(t) }
func TestRevocationsOnPostgres(t *testing.T) { testRevocations(t) }

func testRevocations(t *testing.T) {
	t.Run("agent", testRevokingAnAgentEndsItsRequests)
	t.Run("SSH key", testAnSSHKeyComesBackWithoutItsSignatures)
	t.Run("step-up", testAStepUpEndsWithItsSigner)
	t.Run("passkey", testAPasskeyComesBackWithoutItsSignatures)
}

func testRevokingAnAgentEndsItsRequests(t *testing.T) {
	s := newSite(t)
	e := s.open(holdPay)
	clerk := s.person(e, "clerk", "finance")
	by := func(agent string, amount int) intent.Intent {
		in := pay(fmt.Sprint(amount))
		in.Agent = agent
		return in
	}
	issued, err := e.AddKey(t.Context(), intent.Identity{Name: "bot", Holder: intent.Agent})
	testkit.Must(t, err)
	pending, approved := s.expect(e, by("bot", 1), intent.Hold).ApprovalID, clerk.approves(e, by("bot", 2))
	others := clerk.approves(e, by("other", 1))
	want := func(id string, status intent.ApprovalStatus) {
		t.Helper()
		if a, err := e.Request(t.Context(), id); a.Status != status {
			t.Errorf("the request is %s (%v), want %s", a.Status, err, status)
		}
	}
	testkit.Must(t, e.Revoke(t.Context(), "bot", issued.KeyID))
	want(pending, intent.Pending)
	testkit.Must(t, e.Revoke(t.Context(), "bot", ""))
	want(pending, intent.Expired)
	want(approved, intent.Expired)
	want(others, intent.Approved)

	// No seal covers a request's row, so the approval itself must be gone.
	s.sql("UPDATE requests SET expires = expires + 3600000000")
	s.expect(e, by("bot", 2), intent.Hold)
	s.expect(e, by("other", 1), intent.Allow)
}

// readd revokes a person, and adds their SSH key again under a name.
func (p person) readd(e *core.Core, name string) person {
	p.Helper()
	who := p.Who().Identity
	p.pass(time.Second)
	testkit.Must(p, e.Revoke(p.Context(), who.Name, ""))
	p.pass(time.Second)
	who.Name = name
	issued, err := e.AddKey(p.Context(), who)
	testkit.Must(p, err)
	p.Core, err = e.WithKey(p.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(p, err)
	return p
}

func testAnSSHKeyComesBackWithoutItsSignatures(t *testing.T) {
	s := newSite(t)
	e := s.open(`hold: [{tool: pay, approver: finance, quorum: 2}]`)
	clerk, second := s.person(e, "clerk", "finance"), s.person(e, "second", "finance")
	id := s.expect(e, pay("1"), intent.Hold).ApprovalID
	secondsDraft := second.draft(id, intent.Approve)
	for _, name := range []string{"clerk", "clerk", "renamed"} {
		given, kept := clerk.draft(id, intent.Approve), clerk.draft(id, intent.Reject)
		testkit.Must(t, clerk.send(id, intent.Approve, approval.Namespace, given))
		clerk = clerk.readd(e, name)
		refusedAs(t, clerk.send(id, intent.Approve, approval.Namespace, given), intent.CodeForbidden)
		refusedAs(t, clerk.send(id, intent.Reject, approval.Namespace, kept), intent.CodeForbidden)
	}
	testkit.Must(t, second.send(id, intent.Approve, approval.Namespace, secondsDraft))
	s.expect(e, pay("1"), intent.Hold)
	testkit.Must(t, clerk.answer(id, intent.Approve))
	s.expect(e, pay("1"), intent.Allow)
}

func testAPasskeyComesBackWithoutItsSignatures(t *testing.T) {
	for _, whole := range []bool{false, true} {
		s := newSite(t)
		e := s.open(holdPay)
		s.person(e, "clerk", "finance")
		clerk := s.visitor(e, "clerk")
		id := s.expect(e, pay("1"), intent.Hold).ApprovalID
		old := clerk.sign(id)
		testkit.Must(t, clerk.approve(id, old))
		challenge, err := e.Challenge(t.Context())
		testkit.Must(t, err)

		s.pass(time.Millisecond)
		if whole {
			testkit.Must(t, e.Revoke(t.Context(), "clerk", ""))
			s.person(e, "clerk", "finance")
		} else {
			testkit.Must(t, e.Revoke(t.Context(), "clerk", clerk.Who().Passkeys[0].KeyID))
		}
		token := s.invite(e, "clerk")
		visit, err := e.Enrol(t.Context(), token, clerk.device.Create(token))
		testkit.Must(t, err)

		s.expect(e, pay("1"), intent.Hold)
		refusedAs(t, clerk.approve(id, old), intent.CodeForbidden)
		_, err = e.Visitor(t.Context(), clerk.token)
		refusedAs(t, err, intent.CodeUnauthorized)
		_, err = e.SignIn(t.Context(), challenge, clerk.device.Get(challenge))
		refusedAs(t, err, intent.CodeUnauthorized)

		_, err = e.Visitor(t.Context(), visit.Token)
		testkit.Must(t, err)
		testkit.Must(t, clerk.approve(id, clerk.sign(id)))
		s.expect(e, pay("1"), intent.Allow)
	}
}

func testAStepUpEndsWithItsSigner(t *testing.T) {
	o := newOffice(t)
	change := o.maker.propose(intent.ActionPolicy, creditPolicy("2", 200))
	old := o.checker.stepUp(change, intent.Approve)
	checker := o.checker.readd(o.e, "checker")
	refusedAs(t, checker.post(change, old), intent.CodeForbidden)
	testkit.Must(t, checker.check(change))
}
