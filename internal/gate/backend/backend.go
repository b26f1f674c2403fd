// Package backend lets the library and the command line work alike on a store or through a server.
package backend

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/gate/wire"
)

// A Backend is an *engine.Engine, whose methods say what these do, or a *remote.Client.
type Backend interface {
	Store() string
	Close() error

	Guard(context.Context, intent.Intent) (intent.Decision, error)
	Traces() bool
	Observe(context.Context, intent.Event) (intent.Observation, error)
	Report(ctx context.Context, record int64, outcome intent.Outcome) error
	Offer(context.Context, wire.Offer) (wire.Offered, error)

	Approvals(ctx context.Context, status intent.ApprovalStatus, after int64) iter.Seq2[intent.Approval, error]
	Approval(ctx context.Context, id string) (intent.Approval, error)
	Answer(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Approval, error)

	Propose(context.Context, intent.Proposal) (intent.Change, error)
	Changes(ctx context.Context, status intent.ChangeStatus, after int64) iter.Seq2[intent.Change, error]
	Change(ctx context.Context, id string) (intent.Change, error)
	AnswerChange(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Change, error)

	Run(ctx context.Context, id string) (intent.Run, error)

	Freeze(ctx context.Context, agent, reason string) error
	Unfreeze(ctx context.Context, agent, reason string) error
	Snapshot(context.Context) (intent.Snapshot, error)

	Identities(context.Context) ([]intent.Identity, error)
	AddKey(context.Context, intent.Identity) (wire.Credential, error)
	Revoke(ctx context.Context, name, keyID string) error

	Records(context.Context, audit.Query) iter.Seq2[audit.Record, error]
	Decisions(context.Context, audit.Query) iter.Seq2[history.Decided, error]
	Record(ctx context.Context, seq int64) (wire.Record, error)
	Receipt(ctx context.Context, seq int64) ([]byte, error)
	Export(context.Context, io.Writer) error
	PublicKey(context.Context) (string, error)
	TrustedKey(context.Context) (string, error)
	Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (audit.Report, error)
	Prune(ctx context.Context, before time.Time) (int64, error)
	Restored(ctx context.Context, reason string) (int64, error)
}

// Open returns a client of the server, if one is named, and else an engine.
func Open(ctx context.Context, c engine.Config, server, apiKey string) (Backend, error) {
	switch {
	case server == "":
		return engine.Open(ctx, c)
	case c.Data != "" || c.Database != "":
		return nil, errors.New("both a server and a store are named; give one of --server, --data and --database, or of their BRIDLE_ variables")
	}
	return remote.New(remote.Config{Server: server, APIKey: apiKey, Agent: c.Agent, Wait: c.Wait})
}
