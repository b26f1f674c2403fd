// Package demo runs a real server for a newcomer, with a scripted agent and two scripted admins.
package demo

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"embed"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/server"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
)

//go:embed demo.js shop
var files embed.FS

// Config says how to run a demo.
type Config struct {
	// Listener is on loopback.
	Listener net.Listener
	Log      *slog.Logger
	// Ready is given the visitor's link, once calls are waiting. Tell is then told how each ends.
	Ready func(link string)
	Tell  func(news string)
}

// Run serves until ctx ends, and then removes the store.
func Run(ctx context.Context, c Config) (err error) {
	dir, err := os.MkdirTemp("", "bridle-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	tasks, err := spec.Load(spec.Config{Path: filepath.Join(dir, "shop", "harness.yaml")})
	if err != nil {
		return err
	}
	runner := &run.Runner{Spec: tasks}
	e, err := core.Open(ctx, core.Config{Data: filepath.Join(dir, "store"), Governed: true, CheckCorrection: runner.CheckCorrection})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	s, err := server.New(ctx, server.Config{Core: e, Log: c.Log, Runner: runner, MaxQueue: 64, Demo: true})
	if err != nil {
		return err
	}
	s.Handle("GET /console/demo.js", http.StripPrefix("/console", http.FileServerFS(files)))
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Serve(running, c.Listener) })
	group.Go(func() error { return (&shop{c, e}).play(running) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

type shop struct {
	Config
	store *core.Core
}

// join adds an agent or a person, who then works through the server like any other.
func (s *shop) join(ctx context.Context, who intent.Identity) (*client.Client, error) {
	issued, err := s.store.AddKey(ctx, who)
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{Server: "http://" + s.Listener.Addr().String(), APIKey: issued.APIKey})
}

func (s *shop) play(ctx context.Context) error {
	maker, err := s.govern(ctx)
	if err != nil {
		return err
	}
	c, err := s.join(ctx, intent.Identity{Name: "shop-support", Holder: intent.Agent})
	if err != nil {
		return err
	}
	a := &agent{Client: c, tell: s.Tell}
	if err := a.begin(ctx); err != nil {
		return err
	}
	const reason = "Finance approves nearly every refund under 250, so those need not wait."
	if _, err := propose(ctx, maker, reason, `"1"`, `"2"`, "gt: 100", "gt: 250"); err != nil {
		return err
	}
	if _, err := s.join(ctx, intent.Identity{Name: "visitor", Holder: intent.Human, Roles: []string{"finance", identity.Admin}}); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(s.Listener.Addr().String()) // It is a TCP address.
	link, _, err := s.store.Invite(ctx, "visitor", "http://localhost:"+port)
	if err != nil {
		return err
	}
	s.Ready(link)
	return a.work(ctx)
}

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
	admin, public := []string{identity.Admin}, []string{string(ssh.MarshalAuthorizedKey(key.PublicKey()))}
	maker, noMaker := s.join(ctx, intent.Identity{Name: "support-lead", Holder: intent.Human, Roles: admin})
	checker, noChecker := s.join(ctx, intent.Identity{Name: "security-lead", Holder: intent.Human, Roles: admin, SSHKeys: public})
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
