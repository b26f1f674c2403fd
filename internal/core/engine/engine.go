// Package engine is the one place that decides and records. Every entrance builds a call
// and hands it here; no answer leaves before its record is durable.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate/project"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// An Access is what an engine may do to its store.
type Access uint8

// The kinds of access.
const (
	// Create makes the store if there is none.
	Create Access = iota
	// Write needs an existing store, and its key.
	Write
	// Read needs an existing store, and no key.
	Read
	// DryRun decides against an empty store in memory, and keeps no record.
	DryRun
)

// Config says how to open an engine.
type Config struct {
	Access Access
	// Data is the store's folder. Empty means the project's own.
	Data string
	// Database, if set, is the URL of a PostgreSQL store, in place of Data.
	Database string
	// KeyFile holds the log's secret. Empty means a file in Data.
	KeyFile string

	// Governed has calls decided by the store's approved policies. Otherwise Policy and Files
	// decide, with Policy in place of any guard policy among the Files.
	Governed bool
	Policy   *guard.Policy
	Files    []*policyset.Item
	// Limits apply if there is no Policy, which has its own.
	Limits intent.Limits
	// Agent is the agent of calls that name none.
	Agent string
	// Approve, if not nil, is asked about each hold. It sees the call with its secrets sealed.
	Approve func(context.Context, intent.Intent, intent.Decision) (bool, error)

	// CheckCorrection, if not nil, returns what a person's correction of a run comes to, or why it is not valid.
	CheckCorrection func(ctx context.Context, agent, task string, input, output jsonv.Value) ([]byte, error)

	// Wait is how long Guard waits for people to answer a hold.
	Wait time.Duration

	// Now replaces the store's clock, in tests.
	Now func() time.Time
}

// An Engine is safe for concurrent use.
type Engine struct {
	config Config
	db     *store.DB
	log    *ledger.Writer // nil, like queue, with Read access
	queue  *queue
	// policies are the latest that were seen to be in effect.
	policies   *atomic.Pointer[policyset.Set]
	mismatches []string
	// holders has a holder for the hash of each API key that has been accepted.
	holders *sync.Map

	// caller holds the API key with keyHash, or the passkey of that name. It is nil for whoever opened the store.
	caller  *intent.Identity
	keyHash string
}

// Open opens the store, and checks it against its key unless the access is Read.
func Open(ctx context.Context, c Config) (*Engine, error) {
	if c.Agent != "" {
		if err := call.CheckAgent(c.Agent); err != nil {
			return nil, err
		}
	}
	e := &Engine{config: c, policies: new(atomic.Pointer[policyset.Set]), holders: new(sync.Map)}
	if err := e.loadFiles(); err != nil {
		return nil, err
	}
	if err := e.openStore(ctx); err != nil {
		return nil, err
	}
	if c.Access == Read {
		return e, nil
	}
	var err error
	e.log, err = ledger.Open(ctx, e.db, ledger.Config{KeyFile: e.config.KeyFile, DryRun: c.Access == DryRun, Now: c.Now})
	if err != nil {
		return nil, errors.Join(err, e.db.Close())
	}
	e.queue = startQueue(e.log)
	return e, nil
}

func (e *Engine) openStore(ctx context.Context) (err error) {
	c := &e.config
	if c.Access == DryRun {
		e.db, err = store.OpenMemory(ctx)
		return err
	}
	if c.Database != "" {
		if c.Data != "" {
			return errors.New("both a folder and a database are named as the store; give --data or --database")
		}
		if c.KeyFile == "" && c.Access != Read {
			return errors.New("a PostgreSQL store needs --key-file, the same for every process; one is made there with a new store")
		}
		e.db, err = store.OpenPostgres(ctx, c.Database, c.Access == Create)
		return err
	}
	if c.Data == "" {
		if c.Data, err = project.DataDir(); err != nil {
			return fmt.Errorf("finding a folder for the store: %w; name one with --data", err)
		}
	}
	c.KeyFile = cmp.Or(c.KeyFile, filepath.Join(c.Data, "bridle.key"))
	e.db, err = store.OpenSQLite(ctx, c.Data, c.Access == Create)
	if errors.Is(err, store.ErrNoStore) {
		return fmt.Errorf("%w; name the one that the agent uses with --data", err)
	}
	return err
}

// Store says where the store is, for people.
func (e *Engine) Store() string { return e.db.Name }

// DB is the store, for the outbox, which is no part of the log.
func (e *Engine) DB() *store.DB { return e.db }

// Governed reports whether calls are decided by the store's approved policies.
func (e *Engine) Governed() bool { return e.config.Governed }

// Limits bound calls, events and proposals.
func (e *Engine) Limits() intent.Limits {
	if e.config.Policy != nil {
		return e.config.Policy.Limits
	}
	return e.config.Limits.OrDefault()
}

// Close finishes what has been submitted, and refuses whatever comes later.
func (e *Engine) Close() error {
	if e.queue != nil {
		e.queue.close()
	}
	return e.db.Close()
}
