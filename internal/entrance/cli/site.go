package cli

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/proof/apikey"
)

// A site is the store or the server that the flags name. What its methods do is said in package core.
type site struct {
	gate.Judge
	desk
	// One of these is set, for what the two do differently.
	local  *core.Core
	server *remote.Client
}

// A desk is what people do at a site: answer requests, change policies, manage keys and read the log.
type desk interface {
	Approvals(ctx context.Context, status intent.ApprovalStatus, after int64) iter.Seq2[intent.Approval, error]
	Approval(ctx context.Context, id string) (intent.Approval, error)
	Answer(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Approval, error)
	Run(ctx context.Context, id string) (intent.Run, error)

	Propose(context.Context, intent.Proposal) (intent.Change, error)
	Changes(ctx context.Context, status intent.ChangeStatus, after int64) iter.Seq2[intent.Change, error]
	Change(ctx context.Context, id string) (intent.Change, error)
	AnswerChange(ctx context.Context, id string, verdict intent.Verdict, signed intent.Signed) (intent.Change, error)

	Identities(context.Context) ([]intent.Identity, error)
	AddKey(context.Context, intent.Identity) (apikey.Credential, error)
	Revoke(ctx context.Context, name, keyID string) error
	Freeze(ctx context.Context, agent, reason string) error
	Unfreeze(ctx context.Context, agent, reason string) error

	history.Log
	Snapshot(context.Context) (intent.Snapshot, error)
	Records(context.Context, audit.Query) iter.Seq2[audit.Record, error]
	Record(ctx context.Context, seq int64) (record, stored []byte, _ error)
	Receipt(ctx context.Context, seq int64) ([]byte, error)
	Export(context.Context, io.Writer) error
	PublicKey(context.Context) (string, error)
	TrustedKey(context.Context) (string, error)
	Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (audit.Report, error)
	Prune(ctx context.Context, before time.Time) (int64, error)
	Restored(ctx context.Context, reason string) (int64, error)
}

func siteOf(c *core.Core) site { return site{Judge: c, desk: c, local: c} }

// A command whose Run takes one of these has an existing site opened for it.
type (
	reader struct{ site }
	writer struct{ site }
)

func (a *app) reader() (reader, error) {
	s, err := a.open(core.Config{Access: core.Read})
	return reader{s}, err
}

func (a *app) writer() (writer, error) {
	s, err := a.open(core.Config{Access: core.Write})
	return writer{s}, err
}

// open opens the site, until the command ends.
func (a *app) open(c core.Config) (site, error) {
	if a.Server == "" {
		local, err := a.openStore(c)
		return siteOf(local), err
	}
	if a.Data != "" || a.Database != "" {
		return site{}, errors.New(
			"both a server and a store are named; give one of --server, --data and --database, or of their BRIDLE_ variables")
	}
	r, err := remote.New(remote.Config{Server: a.Server, APIKey: os.Getenv("BRIDLE_API_KEY"), Agent: c.Agent})
	return site{Judge: r, desk: r, server: r}, err
}

// openStore is open for what cannot be done through a server.
func (a *app) openStore(c core.Config) (*core.Core, error) {
	if a.Server != "" && a.Data == "" && a.Database == "" {
		return nil, errors.New("this command works on a store, not through a server; give --data or --database")
	}
	c.Data, c.Database, c.KeyFile, c.Limits = a.Data, a.Database, a.KeyFile, a.limits()
	local, err := core.Open(a.ctx, c)
	a.opened.Store(local)
	return local, err
}
