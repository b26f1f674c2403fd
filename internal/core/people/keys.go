// Package people manages who holds keys, signs people in, and takes their answers to requests.
package people

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	Inbox  requests.Inbox
	Limits intent.Limits
}

// Check returns a request for an identity in the form in which it is kept, or its fault.
func Check(who intent.Identity) (intent.Identity, error) {
	switch {
	case call.CheckAgent(who.Name) != nil || strings.Contains(who.Name, "*"):
		return who, fmt.Errorf("name must be 1 to %d bytes of visible text, with no * and no secret", call.MaxName)
	case who.Holder != intent.Agent && who.Holder != intent.Human && who.Holder != intent.Service:
		return who, errors.New("credentialHolderType must be AGENT, USER or SERVICE")
	case who.Holder != intent.Human && len(who.Roles)+len(who.SSHKeys) > 0:
		return who, errors.New("an agent has no roles and no SSH keys, nor has a service, since they can approve nothing")
	case who.Holder != intent.Service && len(who.Scopes) > 0:
		return who, errors.New("just a service has scopes")
	case who.Holder == intent.Service && len(who.Scopes) == 0,
		slices.ContainsFunc(who.Scopes, func(scope string) bool { return !identity.IsScope(scope) }):
		return who, errors.New("a service needs a scope: metrics, audit or propose")
	case slices.ContainsFunc(who.Roles, func(role string) bool { return call.CheckAgent(role) != nil }):
		return who, fmt.Errorf("a role must be 1 to %d bytes of visible text", call.MaxName)
	}
	who.KeyIDs, who.Passkeys, who.Keys, who.SSHKeys = nil, nil, nil, slices.Clone(who.SSHKeys)
	who.Scopes, who.KeyExpires = slices.Compact(slices.Sorted(slices.Values(who.Scopes))), who.KeyExpires.UTC().Truncate(time.Second)
	for i, text := range who.SSHKeys {
		var err error
		if who.SSHKeys[i], err = sshsig.PublicKey(text); err != nil {
			return who, fmt.Errorf("SSH key: %w", err)
		}
	}
	return who, nil
}

// AddKey issues an API key. If the identity exists, it keeps its keys and gains who's roles and SSH keys.
// Whoever asks for a key has seen it, and so can approve nothing that it proposes.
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
		merged, err := Merged(b.View(), who)
		if err != nil {
			return c, err
		}
		if c, err = identity.Issue(b.Tx, merged, b.Who.Makers(b.Control())); err == nil {
			_, err = b.Append(audit.Record{Type: audit.KeyAdded, Identity: &c.Identity, KeyID: c.KeyID, By: b.Who.Name}, nil)
		}
		return c, err
	})
}

// Merged is identity.Merge for a key that is to be issued now.
func Merged(v access.View, more intent.Identity) (intent.Identity, error) {
	if !more.KeyExpires.IsZero() && !more.KeyExpires.After(v.Now) {
		return more, refusal.New(intent.CodeBadInput, "the key would have expired already; give a later time")
	}
	who, err := identity.Merge(v.Control, more)
	if err != nil {
		return who, refusal.New(intent.CodeConflict, "%v", err)
	}
	return who, nil
}

// Revoke ends one API key or passkey or, with no id, the identity: its keys, its roles, its open requests,
// and the force of every approval that it has signed and that is not yet spent. Either way it ends an unused link.
// Just the Operator, who can add an admin, may leave the store with none.
func (p People) Revoke(ctx context.Context, name, keyID string) error {
	return p.Log.Write(ctx, identity.ManageKeys, func(b *access.Batch) error {
		who, ok := identity.Named(b.Control(), name)
		if !ok || keyID != "" && !identity.HasKey(who, keyID) {
			return refusal.New(intent.CodeNotFound, "there is no such identity or key; `bridle keys list` shows them")
		}
		if !b.Who.IsOperator() && !identity.AdminRemains(b.Control(), name, keyID, b.Now) {
			return refusal.New(intent.CodeConflict,
				"%s is the last admin with an API key that works; add another first, or revoke them on the store", name)
		}
		return End(b, who, keyID, b.Who.Name)
	})
}

// End does the work of Revoke, in the name of by, for a caller that has authorized it.
func End(b *access.Batch, who intent.Identity, keyID, by string) error {
	revoked := &intent.Identity{Name: who.Name, Holder: who.Holder}
	seq, err := b.Append(audit.Record{Type: audit.KeyRevoked, Identity: revoked, KeyID: keyID, By: by}, nil)
	switch {
	case err != nil:
	case who.Holder == intent.Human:
		err = cmp.Or(b.Set(identity.KindPerson, who.Name, fmt.Sprint("revocation ", seq)), b.Set(kindInvitation, who.Name, ""),
			requests.RevokeSigner(b, who, keyID))
	case who.Holder == intent.Agent && keyID == "":
		err = requests.RevokeAgent(b, who.Name)
	}
	if err != nil {
		return err
	}
	return identity.Revoke(b.Tx, who, keyID)
}
