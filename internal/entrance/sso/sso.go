// Package sso asks an OpenID Connect provider who someone is, and whether they are in a group that may read the
// console. It uses the code flow with PKCE, a state and a nonce. It keeps nothing of a sign-on, so any replica can finish one.
package sso

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// Callback is the path to which the provider sends a browser back.
const Callback = "/console/signed-on"

// timeout bounds each request to the provider.
const timeout = 10 * time.Second

// Config names a provider, and says whom to let in.
type Config struct {
	// ClientSecret is empty for a public client.
	Issuer, ClientID, ClientSecret string
	// Origin is the console's address in people's browsers, with no path.
	Origin string
	// Scopes are asked for beside openid.
	Scopes []string
	// Groups may read. Claim is the claim that lists a person's.
	Groups []string
	Claim  string
	// Life is how long the provider's answer counts.
	Life time.Duration
	// Required has a passkey's session count only beside a sign-on.
	Required bool
}

// A Provider is safe for concurrent use.
type Provider struct {
	Config
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// New makes no request, so that a provider which is down cannot keep a server from deciding calls.
func New(c Config) (*Provider, error) {
	if !protected(c.Issuer) {
		return nil, errors.New("the issuer must be a URL that starts with https://, or http:// for a loopback address, with no user or query")
	}
	if len(c.Groups) == 0 || slices.Contains(c.Groups, "") {
		return nil, errors.New("single sign-on needs at least one group, and no empty one")
	}
	return &Provider{Config: c, client: &http.Client{Timeout: timeout}}, nil
}

func protected(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.RawQuery == "" && policyset.SafeEndpoint(address)
}

// An Attempt is the secret of one sign-on, which its browser alone keeps. It is the PKCE verifier, and gives the state and the nonce.
type Attempt string

// NewAttempt returns a random one.
func NewAttempt() Attempt { return Attempt(oauth2.GenerateVerifier()) }

// State is no secret. It comes back with the provider's answer.
func (a Attempt) State() string { return a.derive("state") }

func (a Attempt) derive(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + string(a)))
	return hex.EncodeToString(sum[:16])
}

func (p *Provider) discover(ctx context.Context) (_ *oidc.Provider, _ *oauth2.Config, err error) {
	found := p.discovered.Load()
	if found == nil {
		if found, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discovering the provider: %w", err)
		}
		p.discovered.Store(found)
	}
	return found, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: p.Origin + Callback, Scopes: append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}, nil
}

// Begin returns where to send the browser.
func (p *Provider) Begin(ctx context.Context, a Attempt) (string, error) {
	_, flow, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return flow.AuthCodeURL(a.State(), oidc.Nonce(a.derive("nonce")), oauth2.S256ChallengeOption(string(a))), nil
}

// Finish takes the query that the browser came back with, and returns a name to show for someone who may read.
// A refusal is for that person to see, and any other error for the operator.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (name string, _ error) {
	switch {
	case a == "" || answer.Get("state") != a.State():
		return "", refusal.New(intent.CodeBadInput, "this sign-on took too long, or did not begin in this browser at %s; try again", p.Origin)
	case answer.Get("error") == "access_denied":
		return "", refusal.New(intent.CodeForbidden, "the provider did not let you in")
	case answer.Has("error"):
		return "", fmt.Errorf("the provider answered %q", textio.Clip(answer.Get("error")+": "+answer.Get("error_description"), 300))
	}
	who, err := p.redeem(oidc.ClientContext(ctx, p.client), a, answer.Get("code"))
	if err != nil {
		return "", err
	}
	name = textio.Clip(cmp.Or(who.text("email"), who.text("preferred_username"), who.text("sub")), 200)
	if !slices.ContainsFunc(who.list(p.Claim), func(group string) bool { return slices.Contains(p.Groups, group) }) {
		return "", refusal.New(intent.CodeForbidden, "the provider's claim %q puts %s in no group that may read this console", p.Claim, name)
	}
	return name, nil
}

// redeem returns the claims of the ID token. If that lacks the groups it adds those of UserInfo, where OpenID Connect puts them by default.
func (p *Provider) redeem(ctx context.Context, a Attempt, code string) (who claims, _ error) {
	provider, flow, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := flow.Exchange(ctx, code, oauth2.VerifierOption(string(a)))
	if err != nil {
		return nil, fmt.Errorf("redeeming the code: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string) // None fails to verify.
	id, err := provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, fmt.Errorf("checking the ID token: %w", err)
	}
	if id.Nonce != a.derive("nonce") || strings.TrimSpace(id.Subject) == "" {
		return nil, errors.New("the ID token is for another sign-on, or names nobody")
	}
	if err := id.Claims(&who); err != nil || who[p.Claim] != nil || provider.UserInfoEndpoint() == "" {
		return who, err
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, fmt.Errorf("asking for the groups: %w", err)
	} else if info.Subject != id.Subject {
		return nil, errors.New("the provider's UserInfo is about someone other than its ID token")
	}
	err = info.Claims(&who)
	return who, err
}

// claims are the provider's JSON.
type claims map[string]any

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// list reads a list of texts, or one text.
func (c claims) list(name string) (texts []string) {
	items, isList := c[name].([]any)
	if !isList {
		items = []any{c[name]}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
