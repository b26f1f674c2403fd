package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/state/logkey"
	"github.com/bridle/bridle/internal/state/store"
)

// claimedKey returns the latest record that gives the log's id and key.
func claimedKey(tx *store.Tx) (audit.Record, error) {
	seq, err := tx.LastRotation()
	if err != nil {
		return audit.Record{}, err
	}
	row, err := tx.Record(seq)
	if err != nil {
		return audit.Record{}, err
	}
	if row != nil {
		if r, err := audit.Parse(row.Body); err == nil && r.Key != "" {
			return r, nil
		}
	}
	return audit.Record{}, tampered(fmt.Sprintf("record %d is missing or damaged", seq))
}

// keysFor returns the keys of the secret that the log names, or else of the last secret.
func keysFor(secrets []logkey.Secret, claimed audit.Record) (keys *logkey.Keys, err error) {
	for _, secret := range secrets {
		keys, err = secret.Derive(claimed.Log)
		if err != nil || keys.Public == claimed.Key {
			break
		}
	}
	return keys, err
}

// findKeys reads the key file for the key that the log now names.
func (w *Writer) findKeys(tx *store.Tx) (*logkey.Keys, error) {
	claimed, err := claimedKey(tx)
	if err != nil {
		return nil, err
	}
	secrets, err := logkey.Read(w.config.KeyFile)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("its key file %s is missing; restore it, or name it with --key-file", w.config.KeyFile)
	} else if err != nil {
		return nil, err
	}
	keys, err := keysFor(secrets, claimed)
	if err == nil && keys.Public != claimed.Key {
		return nil, fmt.Errorf("its log is signed with another key than any in %s; name the right file with --key-file", w.config.KeyFile)
	}
	return keys, err
}

// catchUp checks the store's present state against known, which is nil at the start. If
// another process has rotated the key, it follows.
func (w *Writer) catchUp(tx *store.Tx, known *State) (*State, error) {
	if known != nil {
		if state, err := load(tx, known.keys, known); !errors.Is(err, errUnsigned) {
			return state.withKeys(known.keys), err
		}
	}
	keys, err := w.findKeys(tx)
	if err != nil {
		return nil, err
	}
	state, err := load(tx, keys, known)
	return state.withKeys(keys), err
}

func (s *State) withKeys(keys *logkey.Keys) *State {
	if s != nil && s.keys == nil {
		s.keys = keys
	}
	return s
}

// Rotate has the log signed by a new key from now on, and returns the public one. The new
// secret is the key file's last line, unless that is in use: then one is made, and replaces
// the file's content. Whenever it stops, the file holds the secret that the log needs.
func (w *Writer) Rotate(ctx context.Context) (public string, err error) {
	var made logkey.Secret
	err = w.Write(ctx, func(tx *Tx) error {
		old := tx.state.keys
		secrets, err := logkey.Read(w.config.KeyFile)
		if err != nil {
			return err
		}
		next, err := secrets[len(secrets)-1].Derive(old.Name())
		if err == nil && next.Public == old.Public {
			made = logkey.Random()
			if err = logkey.Write(w.config.KeyFile, append(slices.Clip(secrets), made)...); err == nil {
				next, err = made.Derive(old.Name())
			}
		}
		if err != nil {
			return err
		}
		proof, err := chain.SignRotation(tx.state.Seal.Last, next.Public, old, next)
		if err == nil {
			_, err = tx.Append(audit.Record{Type: audit.Rotation, Log: old.Name(), Key: next.Public, Signature: proof}, nil)
		}
		tx.state.keys, public = next, next.Public
		return err
	})
	if err != nil || made == nil {
		return public, err
	}
	// The old secrets are dropped under the lock, since a later rotation may have added its own.
	return public, w.Write(context.WithoutCancel(ctx), func(tx *Tx) error {
		if tx.state.keys.Public != public {
			return nil
		}
		return logkey.Write(w.config.KeyFile, made)
	})
}
