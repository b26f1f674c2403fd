package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/bridle/bridle/internal/entrance/sso"
	"github.com/bridle/bridle/internal/proof/passkey"
)

// SSOFlags let people read the console by single sign-on.
type SSOFlags struct {
	Issuer   string        `env:"ISSUER" placeholder:"URL" help:"An OpenID Connect provider, whose people can then read the console."`
	ClientID string        `env:"CLIENT_ID" placeholder:"ID" help:"The console's id there. Its secret is read from BRIDLE_OIDC_CLIENT_SECRET."`
	Group    []string      `env:"GROUP" placeholder:"NAME" help:"A group that may read."`
	Claim    string        `env:"CLAIM" default:"groups" placeholder:"NAME" help:"The claim that lists a person's groups (${default})."`
	Scope    []string      `env:"SCOPE" default:"email,profile" placeholder:"NAME" help:"The scopes to ask for beside openid (${default})."`
	Recheck  time.Duration `env:"RECHECK" default:"15m" placeholder:"TIME" help:"How soon the provider is asked again (${default})."`
	Required bool          `env:"REQUIRED" help:"Let a passkey into the console only beside a single sign-on."`
}

// provider returns nil if the flags name none.
func (f SSOFlags) provider(consoleURL string) (*sso.Provider, error) {
	switch {
	case f.Issuer == "" && f.ClientID == "" && len(f.Group) == 0 && !f.Required:
		return nil, nil
	case f.Issuer == "" || f.ClientID == "" || len(f.Group) == 0 || consoleURL == "":
		return nil, errors.New("single sign-on needs all of --oidc-issuer, --oidc-client-id, --oidc-group and --console-url")
	case f.Recheck < 2*time.Second || f.Recheck > 8*time.Hour:
		return nil, errors.New("--oidc-recheck is out of range; give 2s to 8h")
	}
	origin, err := passkey.Origin(consoleURL)
	if err != nil {
		return nil, fmt.Errorf("--console-url: %w", err)
	}
	return sso.New(sso.Config{
		Issuer: f.Issuer, ClientID: f.ClientID, ClientSecret: os.Getenv("BRIDLE_OIDC_CLIENT_SECRET"), Origin: origin,
		Scopes: f.Scope, Groups: f.Group, Claim: f.Claim, Life: f.Recheck, Required: f.Required,
	})
}
