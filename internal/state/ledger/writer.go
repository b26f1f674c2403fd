package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/state/logkey"
	"github.com/bridle/bridle/internal/state/store"
)

// Config says how to write to a store.
type Config struct {
	// KeyFile is created with a new log, if it does not exist.
	KeyFile string
	// Secret, if set, signs the log in place of KeyFile, and is written nowhere.
	Secret string
	// DryRun signs with a throwaway key, and drops records instead of storing them.
	DryRun bool
	// FollowClock takes a jump forward of this machine's clock for time that has passed.
	FollowClock bool
	// SpentOnce lists the kinds of control state that a Doubt withholds, so that losing their changes releases nothing.
	SpentOnce []string
	// NoOrigin leaves out of the seal where the store is, for tests' stores that are made to be copied.
	NoOrigin bool
	// Now replaces the store's clock and the process's, in tests. There is then no monotonic one but Uptime.
	Now    func() time.Time
	Uptime func() time.Duration
}

// A Writer appends to a log. It is safe for concurrent use.
type Writer struct {
	db     *store.DB
	config Config
	mu     sync.Mutex            // orders writes, so that state moves forward alone
	nodes  nodeCache             // is for the write in progress
	state  atomic.Pointer[State] // the latest that this process has checked
	anchor atomic.Pointer[anchor]
	// lostSince is the store's Seal.Settled when this process last found commits gone.
	lostSince atomic.Pointer[int64]
}

// Open checks the store against the key, and starts the log if the store is new.
func Open(ctx context.Context, db *store.DB, c Config) (*Writer, error) {
	w := &Writer{db: db, config: c}
	var state *State
	var present Present
	err := db.Write(ctx, func(tx *store.Tx) error {
		head, err := tx.Head()
		if err != nil {
			return err
		}
		size, err := tx.Size()
		if err == nil && head == nil && size == 0 {
			state, err = w.start(tx)
		} else if err == nil {
			state, err = w.check(tx, nil)
		}
		if err == nil {
			present, err = w.Present(tx, state)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	w.state.Store(state)
	if present.News {
		w.Notice(ctx)
	} else {
		w.moor(present.reading, present.Now, present.Seal.Timing)
	}
	return w, nil
}

func (w *Writer) start(st *store.Tx) (_ *State, err error) {
	if left, err := st.Control(); err != nil {
		return nil, err
	} else if left != nil {
		return nil, tampered("its log is gone")
	}
	secret := logkey.Random()
	if w.config.Secret != "" {
		secret = logkey.Secret(w.config.Secret)
	} else if !w.config.DryRun {
		if secret, err = logkey.ReadOrCreate(w.config.KeyFile); err != nil {
			return nil, err
		}
	}
	id := "bridle/" + strings.ToLower(rand.Text())
	keys, err := secret.Derive(id)
	if err != nil {
		return nil, err
	}
	empty, err := w.Present(st, &State{Seal: Seal{V: 1, Log: id, Decisions: map[intent.Action]int64{}}, Control: Control{}, keys: keys})
	if err != nil {
		return nil, err
	}
	tx := w.begin(st, empty)
	tx.Upgrade()
	if _, err := tx.Append(audit.Record{Type: audit.Genesis, Log: id, Key: keys.Public}, nil); err != nil {
		return nil, err
	}
	return tx.seal()
}

// Write runs fn in one transaction with every other writer locked out, after catching up
// with them. What fn appended is durable if Write returns nil.
func (w *Writer) Write(ctx context.Context, fn func(*Tx) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var state *State
	var tx *Tx
	err := w.db.Write(ctx, func(st *store.Tx) (err error) {
		if state, err = w.catchUp(st, w.state.Load()); err != nil {
			return err
		}
		w.state.Store(state)
		present, err := w.Present(st, state)
		if err != nil {
			return err
		}
		tx = w.begin(st, present)
		if err := fn(tx); err != nil {
			return err
		}
		changed, err := tx.Table.flush()
		switch recorded := tx.state.tree.Size() > state.Seal.Size; {
		case err != nil:
		case !recorded && tx.state.Seal.Control == "":
			err = errors.New("the control state was changed with no record")
		case recorded || changed || present.News || tx.state.Seal.V != state.Seal.V:
			state, err = tx.seal()
		}
		return err
	})
	if err == nil {
		w.state.Store(state)
		w.moor(tx.reading, tx.Now, tx.state.Seal.Timing)
	}
	return err
}

// View runs fn on a snapshot and its state, checked against the last that this process saw.
func (w *Writer) View(ctx context.Context, fn func(*store.Tx, *State) error) error {
	known := w.state.Load() // before the snapshot, which is then no older
	return w.db.Read(ctx, func(tx *store.Tx) error {
		state, err := w.catchUp(tx, known)
		if err != nil {
			return err
		}
		w.state.CompareAndSwap(known, state)
		return fn(tx, state)
	})
}

// Known returns the latest state that this process has checked, without reading the store.
func (w *Writer) Known() *State { return w.state.Load() }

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

// Secrets returns those that may sign the log.
func (c Config) Secrets() ([]logkey.Secret, error) {
	if c.Secret != "" {
		return []logkey.Secret{logkey.Secret(c.Secret)}, nil
	}
	return logkey.Read(c.KeyFile)
}

// findKeys reads the key file for the key that the log now names.
func (w *Writer) findKeys(tx *store.Tx) (*logkey.Keys, error) {
	claimed, err := claimedKey(tx)
	if err != nil {
		return nil, err
	}
	secrets, err := w.config.Secrets()
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("its key file %s is missing; restore it, or name it with --key-file", w.config.KeyFile)
	} else if err != nil {
		return nil, err
	}
	keys, err := keysFor(secrets, claimed)
	if err == nil && keys.Public != claimed.Key && w.config.Secret != "" {
		return nil, errors.New("its log is signed with another key than the audit secret; give the one it was made with, or name a new store")
	} else if err == nil && keys.Public != claimed.Key {
		return nil, fmt.Errorf("its log is signed with another key than any in %s; name the right file with --key-file", w.config.KeyFile)
	}
	return keys, err
}

// catchUp is check, but goes on after a loss of commits that is accounted for.
func (w *Writer) catchUp(tx *store.Tx, known *State) (*State, error) {
	state, err := w.check(tx, known)
	if errors.Is(err, ErrTampered) {
		if restored := w.afterLoss(tx, known); restored != nil {
			return restored, nil
		}
	}
	return state, err
}

// check checks the store's present state against known, which is nil at the start. If
// another process has rotated the key, it follows.
func (w *Writer) check(tx *store.Tx, known *State) (*State, error) {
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
