// Package core opens a store, and builds on it the packages in this folder. Each of their operations
// is authorized where it is done, against the principal that the Core acts for.
package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/project"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/core/changes"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/people"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/core/retention"
	"github.com/bridle/bridle/internal/core/runs"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

// An Access is what may be done to a store.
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

// Config says how to open a store.
type Config struct {
	Access Access
	// Data is the store's folder. Empty means the project's, as in package project.
	Data string
	// Database, if set, is the URL of a PostgreSQL store, in place of Data.
	Database string
	// KeyFile holds the log's secret. Empty means a file in Data.
	KeyFile string
	// Secret, if set, is the log's secret itself, in place of KeyFile.
	Secret string

	// Governed has calls decided by the store's approved policies. Otherwise Policy and Files
	// decide, with Policy in place of any guard policy among the Files.
	Governed bool
	Policy   *guard.Policy
	Files    []*policyset.Item
	// Limits apply if there is no Policy, which has its own.
	Limits intent.Limits
	// Agent is the agent of calls that name none.
	Agent string

	// CheckCorrection is as in runs.Runs.
	CheckCorrection func(ctx context.Context, agent, task string, input, output jsonv.Value) ([]byte, error)
	// Logger is told when pruning by the retention setting fails. Nil means the default one.
	Logger *slog.Logger
	// FollowClock, NoOrigin, Now and Uptime are as in ledger.Config.
	FollowClock bool
	NoOrigin    bool
	Now         func() time.Time
	Uptime      func() time.Duration
}

// A Core is an open store, acting for one principal. It is safe for concurrent use.
type Core struct {
	engine.Engine
	requests.Inbox
	people.People
	changes.Governor
	runs.Runs
	browse.Browser
	retention.Keeper
	log access.Log
	// stopRetaining waits for that to end.
	stopRetaining func()
}

// Open opens the store for its Operator, and checks it against its key unless the access is Read.
func Open(ctx context.Context, c Config) (*Core, error) {
	if err := call.CheckAgent(c.Agent); c.Agent != "" && err != nil {
		return nil, err
	}
	decider := engine.Config{Limits: c.Limits.OrDefault(), Agent: c.Agent, DryRun: c.Access == DryRun}
	var err error
	if c.Policy != nil {
		decider.Limits = c.Policy.Limits
		decider.Policies, err = policyset.With(c.Policy, c.Files)
	} else {
		decider.Policies, err = policyset.New(c.Files, decider.Limits)
	}
	if err != nil {
		return nil, err
	}
	db, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	log, err := access.Open(ctx, db, ledger.Config{
		KeyFile: c.KeyFile, Secret: c.Secret, DryRun: c.Access == DryRun, SpentOnce: people.SpentOnce, NoOrigin: c.NoOrigin,
		FollowClock: c.FollowClock && c.Database == "", Now: c.Now, Uptime: c.Uptime,
	}, c.Access != Read)
	if err != nil {
		return nil, err
	}
	if err := upgrade(ctx, log.As(identity.Operator()), db); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	opened := &Core{log: log}
	opened.People.Limits, opened.Governor.Limits, opened.CheckCorrection = decider.Limits, decider.Limits, c.CheckCorrection
	opened.PolicyLimits, opened.Specs = decider.Limits, new(changes.Specs)
	opened.ApprovedChecker = changes.SpecChecker(opened.Governor)
	if c.Governed {
		decider.Approved = opened.Approved
	}
	opened.Engine = engine.New(decider)
	opened.Foresee = opened.On(log.As(identity.Operator())).Foreseer(opened.Approved)
	opened.Runs.Quotas = opened.Engine.Quotas()
	opened.stopRetaining = func() {}
	if c.Access == Create || c.Access == Write {
		opened.stopRetaining = startRetaining(context.WithoutCancel(ctx), log.As(identity.Operator()), cmp.Or(c.Logger, slog.Default()))
	}
	return opened.As(identity.Operator()), nil
}

// open fills in the default folder and key file.
func (c *Config) open(ctx context.Context) (db *store.DB, err error) {
	switch {
	case c.Access == DryRun:
		return store.OpenMemory(ctx)
	case c.Database != "" && c.Data != "":
		return nil, errors.New("both a folder and a database are named as the store; give --data or --database")
	case c.Database != "" && c.KeyFile == "" && c.Secret == "" && c.Access != Read:
		return nil, errors.New("a PostgreSQL store needs --key-file, the same for every process; one is made there with a new store")
	case c.Database != "":
		return store.OpenPostgres(ctx, c.Database, c.Access == Create)
	case c.Data == "":
		if c.Secret != "" { // The person's store has a key of its own.
			c.KeyFile = os.DevNull
		}
		if c.Data, err = project.DataDir(c.KeyFile); err != nil {
			return nil, fmt.Errorf("finding a folder for the store: %w; name one with --data", err)
		}
	}
	c.KeyFile = cmp.Or(c.KeyFile, filepath.Join(c.Data, "bridle.key"))
	db, err = store.OpenSQLite(ctx, c.Data, c.Access == Create)
	if errors.Is(err, store.ErrNoStore) {
		return nil, fmt.Errorf("%w; name the one that the agent uses with --data", err)
	}
	return db, err
}

// As returns the same store, acting for another principal.
func (c Core) As(who identity.Principal) *Core {
	c.log = c.log.As(who)
	c.Engine = c.On(c.log)
	c.Inbox.Log, c.People.Log, c.Governor.Log, c.Runs.Log, c.Browser.Log = c.log, c.log, c.log, c.log, c.log
	c.People.Runs, c.People.Inbox, c.Keeper.Log = c.Runs, c.Inbox, c.log
	return &c
}

// Watched returns the same store, with one more watcher of the decisions that are asked for through it.
func (c Core) Watched(w engine.Watcher) *Core {
	c.Engine = c.WithWatcher(w)
	return &c
}

// WithKey is As for the holder of an API key, and refuses one who lacks a permission.
func (c *Core) WithKey(ctx context.Context, apiKey string, need identity.Permission) (*Core, error) {
	who, err := access.Read(ctx, c.log.As(identity.ByKey(apiKey)), need, func(v access.View) (identity.Principal, error) { return v.Who, nil })
	if err != nil {
		return nil, err
	}
	return c.admitted(ctx, who), nil
}

func (c *Core) admitted(ctx context.Context, who identity.Principal) *Core {
	as := c.As(who)
	as.log.NoteUse(ctx)
	return as
}

// WithKnownKey is WithKey, but goes by what this process last saw if that admits the holder. Each
// operation checks again, so this is safe. It spares a server a read of the store for every call, without which it decides 40% fewer.
func (c *Core) WithKnownKey(ctx context.Context, apiKey string, need identity.Permission) (*Core, error) {
	if who, err := identity.ByKey(apiKey).Authorize(c.log.Known(), c.log.Now(), need); err == nil {
		return c.admitted(ctx, who), nil
	}
	return c.WithKey(ctx, apiKey, need)
}

// Authorize refuses unless the principal has a permission now, and the store matches its key. It is
// for work that does not otherwise reach the store.
func (c *Core) Authorize(ctx context.Context, need identity.Permission) error {
	_, err := c.log.State(ctx, need)
	return err
}

// Warnings says what an operator has to see to, once the store has answered and matches its key. They name no address and no person.
func (c *Core) Warnings(ctx context.Context) ([]string, error) {
	return c.log.Warnings(ctx, identity.Enter)
}

// Who is the principal.
func (c *Core) Who() identity.Principal { return c.log.Who() }

// Store says where the store is, for people.
func (c *Core) Store() string { return c.log.Name() }

// LogID is the id of the log, which is no secret.
func (c *Core) LogID() string { return c.log.Keys().Name() }

// Limits bound calls, events and proposals.
func (c *Core) Limits() intent.Limits { return c.People.Limits }

// Outbox returns the database for webhooks and collectors, whose notices and cursor are no part of the log.
func (c *Core) Outbox(ctx context.Context) (*store.DB, error) {
	return c.log.Rows(ctx, identity.Operate)
}

// Rotate has the log signed by a new key from now on, and returns the public one.
func (c *Core) Rotate(ctx context.Context) (string, error) { return c.log.Rotate(ctx) }

// NoteMismatches records that a checkout differs from what was approved, and has Snapshot say
// so. It must be called before c is shared.
func (c *Core) NoteMismatches(ctx context.Context, mismatches []string) error {
	for _, text := range mismatches[:min(len(mismatches), 100)] {
		c.Mismatches = append(c.Mismatches, call.Notes(text)...)
	}
	return c.log.Write(ctx, identity.Operate, func(b *access.Batch) error {
		_, err := b.Append(audit.Record{Type: audit.Mismatch, Reasons: c.Mismatches}, nil)
		return err
	})
}

// Close finishes what has been submitted, and refuses whatever comes later, for every principal.
func (c *Core) Close() error {
	c.stopRetaining()
	return c.log.Close()
}

// Format is the newest format of store that can be opened.
func Format() int { return store.Format() }
