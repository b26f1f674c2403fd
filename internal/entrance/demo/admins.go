package demo

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/identity"
)

// A signer's key is never written down.
type signer struct{ key ssh.Signer }

func (s signer) Sign(namespace string, message []byte) (string, error) {
	return sshsig.Sign(s.key, namespace, message)
}

// govern has one admin propose the shop's policy and another approve it. It returns the proposer.
func (s *shop) govern(ctx context.Context) (*client.Client, error) {
	_, private, _ := ed25519.GenerateKey(nil) // It never fails.
	key, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return nil, err
	}
	admin := []string{identity.Admin}
	maker, noMaker := s.join(ctx, intent.Identity{Name: "support-lead", Holder: intent.Human, Roles: admin})
	checker, noChecker := s.join(ctx, intent.Identity{Name: "security-lead", Holder: intent.Human, Roles: admin, SSHKeys: []string{string(ssh.MarshalAuthorizedKey(key.PublicKey()))}})
	if err := errors.Join(noMaker, noChecker); err != nil {
		return nil, err
	}
	change, err := propose(ctx, maker, "Let the support agent answer mail and refund orders.")
	if err == nil {
		_, err = checker.AnswerChange(ctx, change, intent.Approve, "", signer{key})
	}
	return maker, err
}

// propose sends the shop's policy with its tests. The edits are pairs of old and new text.
func propose(ctx context.Context, maker *client.Client, reason string, edits ...string) (intent.Change, error) {
	text, noPolicy := files.ReadFile("shop/guard.yaml")
	tests, noTests := files.ReadFile("shop/guard.test.yaml")
	limits := intent.Limits{}.OrDefault()
	it, err := policyset.Read("guard.yaml", strings.NewReader(strings.NewReplacer(edits...).Replace(string(text))), intent.GuardPolicy, limits)
	suite, badTests := doc.ReadOwn("guard.test.yaml", bytes.NewReader(tests), limits)
	if err := errors.Join(noPolicy, noTests, err, badTests); err != nil {
		return intent.Change{}, err
	}
	return maker.Propose(ctx, intent.Proposal{Kind: it.Kind, Reason: reason, Content: it.Content, Tests: suite.Value().Literal()})
}
