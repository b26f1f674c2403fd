// Package people manages who holds keys, signs people in, and takes their answers to requests.
package people

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/core/runs"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/proof/sshsig"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
)

// People acts for one principal.
type People struct {
	Log access.Log
	// Runs ends the escalated runs that people answer, whose corrections are within Limits.
	Runs   runs.Runs
	Limits intent.Limits
}

// Check returns a request for an identity in the form in which it is kept, or its fault.
func Check(who intent.Identity) (intent.Identity, error) {
	switch {
	case call.CheckAgent(who.Name) != nil || strings.Contains(who.Name, "*"):
		return who, fmt.Errorf("name must be 1 to %d bytes of visible text, with no * and no secret", call.MaxName)
	case who.Holder != intent.Agent && who.Holder != intent.Human:
		return who, errors.New("credentialHolderType must be AGENT or USER")
	case who.Holder == intent.Agent && len(who.Roles)+len(who.SSHKeys) > 0:
		return who, errors.New("an agent has no roles and no SSH keys, since it can approve nothing")
	case slices.ContainsFunc(who.Roles, func(role string) bool { return call.CheckAgent(role) != nil }):
		return who, fmt.Errorf("a role must be 1 to %d bytes of visible text", call.MaxName)
	}
	who.KeyIDs, who.Passkeys, who.SSHKeys = nil, nil, slices.Clone(who.SSHKeys)
	for i, text := range who.SSHKeys {
		var err error
		if who.SSHKeys[i], err = sshsig.PublicKey(text); err != nil {
			return who, fmt.Errorf("SSH key: %w", err)
		}
	}
	return who, nil
}

// Identities lists who holds keys.
func (p People) Identities(ctx context.Context) ([]intent.Identity, error) {
	return access.Read(ctx, p.Log, identity.Read, func(v access.View) ([]intent.Identity, error) { return identity.All(v.Control), nil })
}

// AddKey issues an API key. If the identity exists, it keeps its keys and gains who's roles and SSH keys.
func (p People) AddKey(ctx context.Context, who intent.Identity) (apikey.Credential, error) {
	who, err := Check(who)
	if err != nil {
		return apikey.Credential{}, refusal.BadInput(err)
	}
	return access.Write(ctx, p.Log, identity.ManageKeys, func(b *access.Batch) (c apikey.Credential, _ error) {
		if who.Holder == intent.Human && !b.Who.May(identity.Operate) {
			return c, refusal.New(intent.CodeForbidden,
				"nobody may make their own second person; propose a change of kind person, as `bridle keys add --server` does")
		}
		merged, err := identity.Merge(b.Control(), who)
		if err != nil {
			return c, refusal.New(intent.CodeConflict, "%v", err)
		}
		if c, err = identity.Issue(b.Tx, merged); err == nil {
			_, err = b.Append(audit.Record{Type: audit.KeyAdded, Identity: &c.Identity, KeyID: c.KeyID, By: b.Who.Name}, nil)
		}
		return c, err
	})
}

// Revoke ends one API key or passkey or, with no id, the identity: its keys, its roles, its open requests,
// and the force of every approval that it has signed and that is not yet spent. Either way it ends an unused link.
func (p People) Revoke(ctx context.Context, name, keyID string) error {
	return p.Log.Write(ctx, identity.ManageKeys, func(b *access.Batch) error {
		who, ok := identity.Named(b.Control(), name)
		if !ok || keyID != "" && !identity.HasKey(who, keyID) {
			return refusal.New(intent.CodeNotFound, "there is no such identity or key; `bridle keys list` shows them")
		}
		revoked := &intent.Identity{Name: name, Holder: who.Holder}
		seq, err := b.Append(audit.Record{Type: audit.KeyRevoked, Identity: revoked, KeyID: keyID, By: b.Who.Name}, nil)
		switch {
		case err != nil:
		case who.Holder == intent.Human:
			err = cmp.Or(b.Set(identity.KindPerson, name, fmt.Sprint("revocation ", seq)), b.Set(kindInvitation, name, ""),
				requests.RevokeSigner(b, who, keyID))
		case keyID == "":
			err = requests.RevokeAgent(b, name)
		}
		if err != nil {
			return err
		}
		return identity.Revoke(b.Tx, who, keyID)
	})
}
