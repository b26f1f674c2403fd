// Package bridle stands between an AI agent and its tools. A Harness judges each call by
// a policy, and answers only once the decision is in a signed log.
//
// Load a policy with package policy, Open a Harness, and Wrap each tool, so that a refused
// call cannot run even if its caller ignores the answer. Use Harness.Guard where tools are
// dispatched by name. An error never comes with a decision that releases.
package bridle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/local"
	"github.com/bridle/bridle/internal/gate/remote"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/rules/policyset"
	"github.com/bridle/bridle/policy"
)

// These are defined in packages intent and audit.
type (
	// An Intent is one tool call that an agent wants to make.
	Intent = intent.Intent
	// A Decision is the answer to an intent. The zero Decision releases nothing.
	Decision = intent.Decision
	// An Event is a prompt or a result that an agent has seen.
	Event = intent.Event
	// A Snapshot is the state of a store at one moment.
	Snapshot = intent.Snapshot
	// A Query selects records of the log.
	Query = audit.Query
)

// The actions of a Decision.
const (
	Allow  = intent.Allow
	Redact = intent.Redact
	Hold   = intent.Hold
	Block  = intent.Block
)

// Config says how to open a Harness. It needs a Policy, or else a Server.
type Config struct {
	// Policy decides each call.
	Policy *policy.Policy
	// ActionPolicies is a folder of the action policies that Policy binds tools to. Of several
	// versions of one, the highest counts.
	ActionPolicies string
	// Server is the URL of a server that decides by its own policy, and APIKey the key to
	// use it with. What a Harness may do then depends on whose key that is.
	Server, APIKey string
	// Database is the URL of a PostgreSQL store, in place of Data. It needs a KeyFile.
	Database string
	// Data is the folder of the SQLite store, made if need be. Several processes may share
	// it. Empty means the project's folder in the user's state directory, which is also
	// the command line's default.
	Data string
	// KeyFile holds the secret that signs the log. Empty means bridle.key in Data. It is
	// generated with a new store.
	KeyFile string
	// Agent is the agent of intents that name none.
	Agent string
	// Approve, if not nil, is asked about each hold, and may wait for a person. It sees the
	// call with each secret replaced by its kind and a MAC. If it says yes, the call is
	// checked against freezes and budgets again and released, and the log says that the
	// approval was unsigned. Otherwise the call stays held. It is not asked about a hold that
	// needs several people or an action policy's approval, and a server takes signed approvals alone.
	Approve func(context.Context, Intent, Decision) (bool, error)
	// Wait is how long a held call waits for people to sign their answer. With none, repeat
	// the call once it is approved.
	Wait time.Duration
}

// A Harness guards tool calls. It is safe for concurrent use, and concurrent calls share commits.
type Harness struct {
	gate  gate.Gate
	store store
}

// A store is what a Harness needs besides its gate, here or at a server.
type store interface {
	Freeze(ctx context.Context, agent, reason string) error
	Unfreeze(ctx context.Context, agent, reason string) error
	Snapshot(context.Context) (intent.Snapshot, error)
	Verify(ctx context.Context, t audit.Trust, progress func(done int64)) (audit.Report, error)
	Records(context.Context, audit.Query) iter.Seq2[audit.Record, error]
	Close() error
}

// Open opens or creates the store, and fails if it does not match its key. With a Server it makes no request.
func Open(ctx context.Context, c Config) (*Harness, error) {
	var rules *guard.Policy
	if c.Policy != nil {
		rules = guard.Reveal(c.Policy)
	}
	if rules == nil && c.Server == "" {
		return nil, errors.New("no policy is given; set Config.Policy from policy.Load or policy.Define, or set Config.Server")
	}
	g := gate.Gate{Caller: local.NewCaller(rules.Files, ""), Wait: c.Wait}
	if c.Server != "" {
		return c.connect(g)
	}
	config := core.Config{Policy: rules, Data: c.Data, Database: c.Database, KeyFile: c.KeyFile, Agent: c.Agent}
	if c.ActionPolicies != "" {
		var err error
		if config.Files, err = policyset.ReadFolder(c.ActionPolicies, rules.Limits); err != nil {
			return nil, err
		}
	}
	opened, err := core.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	g.Judge = opened
	if c.Approve != nil {
		g.Ask = func(ctx context.Context, held *call.Call, d Decision) (Decision, error) {
			return opened.Ask(ctx, held, d, c.Approve)
		}
	}
	return &Harness{g, opened}, nil
}

func (c Config) connect(g gate.Gate) (*Harness, error) {
	switch {
	case c.Policy != nil || c.ActionPolicies != "" || c.Approve != nil:
		return nil, errors.New(
			"a server decides by its own policy and takes signed approvals alone; leave Policy, ActionPolicies and Approve out")
	case c.Data != "" || c.Database != "":
		return nil, errors.New("both a server and a store are named; give one of Server, Data and Database")
	}
	server, err := remote.New(remote.Config{Server: c.Server, APIKey: c.APIKey, Agent: c.Agent})
	if err != nil {
		return nil, err
	}
	g.Judge = server
	return &Harness{g, server}, nil
}

// Close finishes the calls in progress. Later ones are blocked.
func (h *Harness) Close() error { return h.store.Close() }

// Guard decides a call and records the decision. A hold or a block is no error. Run the
// call only if the decision is Released, and for Redact with the decision's Args and Payload.
// The decision is fit to show to the model. The error is for your log: it may give the store's address or path.
//
// Paths are taken to be this machine's, from the working directory, in the project where the
// Harness was opened. Their symbolic links are followed. For files elsewhere, set the intent's Host.
func (h *Harness) Guard(ctx context.Context, in Intent) (Decision, error) {
	return h.gate.Guard(ctx, within(ctx, in))
}

// Check answers what Guard would, and waits for nobody. A hold is queued and a block recorded as usual. A
// release is no permit to run, since nothing is spent, charged or recorded for it: call Guard before running.
func (h *Harness) Check(ctx context.Context, in Intent) (Decision, error) {
	return h.gate.Check(ctx, within(ctx, in))
}

// Observe tells the policy what an agent is about to see, for provenance and `remember`.
// Report each prompt,
// and the results of tools that are not wrapped. After an error, keep a result from the model.
func (h *Harness) Observe(ctx context.Context, e Event) (intent.Observation, error) {
	c := conversationOf(ctx)
	e.Session, e.User = cmp.Or(e.Session, c.session), cmp.Or(e.User, c.user)
	return h.gate.Observe(ctx, e)
}

// A conversation is what a context says of the calls and events made under it.
type conversation struct {
	session, user string
	context       json.RawMessage
}

type conversationKey struct{}

func conversationOf(ctx context.Context) conversation {
	c, _ := ctx.Value(conversationKey{}).(conversation)
	return c
}

// WithSession returns a context whose intents and events belong to a session, unless they
// name their own. So a tool is wrapped once, and serves many conversations.
func WithSession(ctx context.Context, session string) context.Context {
	c := conversationOf(ctx)
	c.session = session
	return context.WithValue(ctx, conversationKey{}, c)
}

// WithUser is WithSession for the person whom the agent acts for. Take the name from your own sign-in, never from the model.
func WithUser(ctx context.Context, user string) context.Context {
	c := conversationOf(ctx)
	c.user = user
	return context.WithValue(ctx, conversationKey{}, c)
}

// WithContext is WithSession for an intent's Context: a JSON object, such as {"tenant":"acme","plan":"trial"}.
func WithContext(ctx context.Context, object json.RawMessage) context.Context {
	c := conversationOf(ctx)
	c.context = slices.Clone(object)
	return context.WithValue(ctx, conversationKey{}, c)
}

// within returns an intent with what it lacks of its context's conversation.
func within(ctx context.Context, in Intent) Intent {
	c := conversationOf(ctx)
	in.Session, in.User = cmp.Or(in.Session, c.session), cmp.Or(in.User, c.user)
	if len(in.Context) == 0 {
		in.Context = c.context
	}
	return in
}

// Report records how a call that Guard released has ended. Wrap does so by itself.
func (h *Harness) Report(ctx context.Context, d Decision, outcome intent.Outcome) error {
	return h.gate.Report(ctx, d.Record, outcome)
}

// Freeze blocks every later intent of an agent, in every process on the store. The name
// may be a glob, and ignores case. The reason, which may be empty, goes into the log.
func (h *Harness) Freeze(ctx context.Context, agent, reason string) error {
	return h.store.Freeze(ctx, agent, reason)
}

// Unfreeze lifts the freeze that was made with this name.
func (h *Harness) Unfreeze(ctx context.Context, agent, reason string) error {
	return h.store.Unfreeze(ctx, agent, reason)
}

// Snapshot returns the frozen agents, the count of decisions and the head of the log.
func (h *Harness) Snapshot(ctx context.Context) (Snapshot, error) { return h.store.Snapshot(ctx) }

// Verify checks the whole store against its key file. A broken log is no error, but a Report that
// is not OK. A server's export is checked against the key that the server names, so to take nothing
// on its word, use audit.Verify with a key that you hold.
func (h *Harness) Verify(ctx context.Context) (audit.Report, error) {
	return h.store.Verify(ctx, audit.Trust{}, nil)
}

// Records yields the records that q selects, in constant memory. It ends after an error.
func (h *Harness) Records(ctx context.Context, q Query) iter.Seq2[audit.Record, error] {
	return h.store.Records(ctx, q)
}
