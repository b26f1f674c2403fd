package engine

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

var errUnauthorized = refusal.New(intent.CodeUnauthorized, "the API key is missing, unknown or revoked; send one from `bridle keys add` as Authorization: Bearer KEY")

// As returns the engine acting for the holder of an API key. Every write checks the key
// again; for a read, ask for fresh, or a revocation in another process may be missed.
// What a holder may ask for at all is the entrance's to check, by Caller.
func (e *Engine) As(ctx context.Context, apiKey string, fresh bool) (*Engine, error) {
	if apiKey == "" {
		return nil, errUnauthorized
	}
	hash := identity.Hash(apiKey)
	acting := e.holder(e.log.Known(), hash)
	if fresh || acting == nil {
		state, err := e.state(ctx)
		if err != nil {
			return nil, err
		}
		acting = e.holder(state, hash)
	}
	if acting == nil {
		return nil, errUnauthorized
	}
	return acting, nil
}

// A holder is the engine for an API key, as of the control state with a digest.
type holder struct {
	*Engine
	control string
}

// holder returns the engine for the API key with this hash, or nil if nobody holds it.
func (e *Engine) holder(state *ledger.State, hash string) *Engine {
	if kept, ok := e.holders.Load(hash); ok && kept.(holder).control == state.Seal.Control {
		return kept.(holder).Engine
	}
	who, ok := identity.Holding(state.Control, hash)
	if !ok {
		return nil
	}
	acting := *e
	acting.caller, acting.keyHash = &who, hash
	e.holders.Store(hash, holder{&acting, state.Seal.Control})
	return &acting
}

// Caller is who an engine from As acts for.
func (e *Engine) Caller() intent.Identity { return *e.caller }

func (e *Engine) by() string {
	if e.caller == nil {
		return ""
	}
	return e.caller.Name
}

// scope is the one agent whose affairs the caller may see, or "" for all.
func (e *Engine) scope() string {
	if e.caller == nil || e.caller.Holder == intent.Human {
		return ""
	}
	return e.caller.Name
}

func (e *Engine) sees(agent string) bool { return e.scope() == "" || e.scope() == agent }

// Identities lists who holds keys.
func (e *Engine) Identities(ctx context.Context) ([]intent.Identity, error) {
	state, err := e.state(ctx)
	if err != nil {
		return nil, err
	}
	return identity.All(state.Control), nil
}

// AddKey issues an API key. If the identity exists, it keeps its keys and gains who's roles
// and SSH keys.
func (e *Engine) AddKey(ctx context.Context, who intent.Identity) (c wire.Credential, err error) {
	if who, err = identity.Check(who); err != nil {
		return c, refusal.BadInput(err)
	}
	if e.caller != nil && who.Holder == intent.Human {
		return c, refusal.New(intent.CodeForbidden, "nobody may make their own second person; propose a change of kind person, as `bridle keys add --server` does")
	}
	err = e.write(ctx, func(b *batch) error {
		merged, err := identity.Merge(b.Control(), who)
		if err != nil {
			return refusal.New(intent.CodeConflict, "%v", err)
		}
		if c, err = identity.Issue(b.Tx, merged); err == nil {
			_, err = b.Append(audit.Record{Type: audit.KeyAdded, Identity: &c.Identity, KeyID: c.KeyID, By: e.by()}, nil)
		}
		return err
	})
	if err != nil {
		return wire.Credential{}, err
	}
	return c, nil
}

// Revoke ends one API key or passkey or, with no id, the identity: its keys, its roles, and the force
// of every approval that it has signed and that is not yet spent. Either way it ends an unused link.
func (e *Engine) Revoke(ctx context.Context, name, keyID string) error {
	return e.write(ctx, func(b *batch) error {
		who, ok := identity.Named(b.Control(), name)
		if !ok || keyID != "" && !identity.HasKey(who, keyID) {
			return refusal.New(intent.CodeNotFound, "there is no such identity or key; `bridle keys list` shows them")
		}
		revoked := audit.Record{Type: audit.KeyRevoked, Identity: &intent.Identity{Name: name, Holder: who.Holder}, KeyID: keyID, By: e.by()}
		seq, err := b.Append(revoked, nil)
		if err == nil && who.Holder == intent.Human {
			err = cmp.Or(b.Set(kindPerson, name, "revocation "+strconv.FormatInt(seq, 10)), b.Set(kindInvitation, name, ""))
		}
		if err != nil {
			return err
		}
		if keyID == "" {
			if err := dropGrants(b, func(g grant) bool { return g.By == name }); err != nil {
				return err
			}
			for _, key := range who.SSHKeys {
				if err := b.Set(kindRevoked, key, b.Now.Format(time.RFC3339Nano)); err != nil {
					return err
				}
			}
		}
		return identity.Revoke(b.Tx, who, keyID)
	})
}
