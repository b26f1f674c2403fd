package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"
	"unicode/utf8"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/otel"
	"github.com/bridle/bridle/internal/entrance/handoff"
	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/personal"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/rules/call"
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
	Unpin(ctx context.Context, agent, source, reason string) error

	history.Log
	Snapshot(context.Context) (intent.Snapshot, error)
	Records(context.Context, audit.Query) iter.Seq2[audit.Record, error]
	Record(ctx context.Context, seq int64) (record, stored []byte, _ error)
	Explain(ctx context.Context, seq int64) (call.Explanation, error)
	Receipt(ctx context.Context, seq int64) ([]byte, error)
	Export(context.Context, io.Writer) error
	PublicKey(context.Context) (string, error)
	TrustedKey(context.Context) (string, error)
	Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (audit.Report, error)
	Prune(ctx context.Context, before time.Time) (int64, error)
	Erase(context.Context, call.Erasure) (call.Erased, error)
	Keeping(context.Context) (call.Keeping, error)
	PlaceHold(context.Context, call.LegalHold) (call.LegalHold, error)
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
	if a.Personal != "" && a.Database == "" {
		var err error
		if c.Data, err = a.dataDir(); err != nil {
			return nil, err
		}
	}
	local, err := core.Open(a.ctx, c)
	if err == nil && a.tracer != nil {
		local = local.Watched(otel.Spans(a.tracer))
	}
	a.opened.Store(local)
	return local, err
}

// adapterFlags say how a hook or a proxy decides.
type adapterFlags struct {
	Policy   string `env:"BRIDLE_POLICY" placeholder:"FILE" help:"The guard policy, such as bridle init writes. Default: yours, after bridle setup."`
	Policies string `env:"BRIDLE_POLICIES" placeholder:"DIR" help:"A folder of the action policies that its tools are bound to."`
	Agent    string `env:"BRIDLE_AGENT" placeholder:"NAME" help:"The agent that makes the calls."`
}

func checkWait(wait time.Duration) error {
	if wait < 0 || wait > 24*time.Hour {
		return errors.New("--wait is out of range; give 0s to 24h")
	}
	return nil
}

// load reads the policies. It warns of nothing, since a host reads what its hook prints.
func (f *adapterFlags) load(a *app) (c core.Config, err error) {
	// These run on people's own machines, often virtual ones, whose clocks jump each time that they wake.
	c = core.Config{Agent: f.Agent, FollowClock: true}
	switch {
	case a.Server != "" && (f.Policy != "" || f.Policies != ""):
		// The server may have been named by a variable, which the agent's project can set.
		return c, errors.New("both a policy file and a server are named; give one of --policy and --server, or of their BRIDLE_ variables")
	case a.Server != "":
		return c, nil
	case f.Policy == "" && a.isSetUp():
		c.Policy, err = a.personalPolicy()
	case isStdin(f.Policy):
		return c, errors.New("no policy file is named; give --policy FILE, which `bridle init` writes, or --server URL, or run `bridle setup`")
	default:
		c.Policy, err = a.loadPolicy(f.Policy)
	}
	if err != nil {
		return c, err
	}
	c.Files, err = a.readFolder(f.Policies)
	return c, err
}

// machine describes this one, with all that an agent on it must leave alone: the stores, the key,
// this program, every host's hook settings, and the policy files that are given and not empty.
func (a *app) machine(policies ...string) (local.Machine, error) {
	m, err := local.Here()
	if err != nil {
		return m, err
	}
	return a.protect(m, policies...)
}

func (a *app) protect(m local.Machine, policies ...string) (local.Machine, error) {
	program, err := os.Executable()
	home, stateErr := a.home()
	if a.Data == "" {
		err = cmp.Or(err, stateErr)
	}
	if stateErr == nil {
		m.Protected = append(m.Protected, filepath.Dir(string(home)))
	}
	if a.isSetUp() {
		policies = append(policies, personal.BaseFile(home), filepath.Join(m.Root, personal.ProjectFile))
	}
	m.Protected = append(m.Protected, hook.SettingsFiles(m.Root, m.Home)...)
	for i, path := range append(policies, a.Data, a.KeyFile, program) {
		if path == "" || err != nil {
			continue
		}
		path, err = filepath.Abs(path)
		m.Protected = append(m.Protected, path)
		if i < len(policies) {
			m.Readable = append(m.Readable, path)
		}
	}
	m.Server = a.Server
	return m, err
}

// handoffs returns where the hooks on the command's store leave word for its MCP proxies.
func (a *app) handoffs() handoff.Folder {
	dir, err := a.dataDir()
	if err != nil {
		return "" // It can be neither read nor written, so nothing is taken for answered.
	}
	return handoff.Folder(filepath.Join(dir, "hooks", "mcp"))
}

// ContextFlag holds the context of a command's calls.
type ContextFlag struct {
	Context jsonObject `env:"BRIDLE_CONTEXT" placeholder:"JSON" help:"The context of calls that have none, such as {\"plan\":\"trial\"}."`
}

// userFlags say whom a command's calls are for.
type userFlags struct {
	User string `env:"BRIDLE_USER" placeholder:"ID" help:"The person whom the agent acts for, in calls and events that name none."`
	ContextFlag
}

// A jsonObject is one that is given as a flag.
type jsonObject struct{ jsonv.Value }

func (o *jsonObject) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 { // as from a variable that is set to nothing
		return nil
	}
	o.Value, err = call.ParseContext(text)
	return err
}

// Validate is for kong.
func (f userFlags) Validate() error {
	if !utf8.ValidString(f.User) {
		return errors.New("--user is not valid UTF-8")
	}
	return nil
}
