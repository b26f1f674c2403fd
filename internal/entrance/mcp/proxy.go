// Package mcp stands between an MCP client and one server. It relays JSON-RPC messages as
// they came, and changes one only to refuse a call, to mask or withhold what it carries, or to hide a tool. It
// never translates, so it works with any revision that the two ends share.
package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/gate"
)

// Config says how to guard a server.
type Config struct {
	// Source names the server, whose tools are pinned under that name.
	Source string
	// Session is that of every call and result. A connection is not a conversation, and what
	// one server returns may steer a call to another, so none is made up.
	Session string
	// User and Context are those of every call. Over HTTP a client may give the ones that are empty.
	User    string
	Context jsonv.Value
	// Cwd is the folder that relative paths in calls are taken from.
	Cwd string
	// Describe says what this machine knows about a call.
	Describe func(tool string, args jsonv.Value) *intent.Host
	// Answered, if not nil, reports whether a hook has had a person say yes to this very call. It is for a client that
	// started the proxy: one that comes over HTTP may be anybody's. id is the client's for the call, or empty.
	Answered func(root, tool string, args jsonv.Value, id string) bool
	// Wait is how long a held call waits for people.
	Wait   time.Duration
	Limits intent.Limits
	Log    *slog.Logger
}

// A proxy holds what all of one server's connections share.
type proxy struct {
	Config
	// reports are outcomes on their way to the log.
	reports sync.WaitGroup

	mu sync.Mutex
	// undecided holds the calls that a cancellation could still keep from running.
	undecided map[*clientMessage]bool
	// hidden holds the tools that were kept from a client, and tasks the calls that go on at the server.
	hidden map[owned]bool
	tasks  map[owned]*clientMessage
	// rounds holds the calls that are between two rounds, by roundKey.
	rounds map[owned]laterRound
	// outputs holds each listed tool's output schema, or the zero Value. seesEveryList says that the client can know of no other.
	outputs       map[string]jsonv.Value
	seesEveryList bool
}

// An owned name is a tool's, a task's or a session's, as the holder of one API key knows it for one user.
type owned struct{ owner, name string }

// maxOpen bounds each of the proxy's tables, and the unanswered requests of one connection.
const maxOpen = 4096

func newProxy(c Config) *proxy {
	return &proxy{
		Config: c, undecided: map[*clientMessage]bool{}, hidden: map[owned]bool{}, tasks: map[owned]*clientMessage{},
		rounds: map[owned]laterRound{}, outputs: map[string]jsonv.Value{},
	}
}

// maxReply bounds a server's message, which may hold a file or an image.
func maxReply(l intent.Limits) int { return 8 * l.Bytes }

// reportEvery gathers outcomes into one commit, so that few calls wait behind that of the call before.
const reportEvery = 5 * time.Millisecond

// conclude starts to record how a request ended, if it was a released call.
func (p *proxy) conclude(r *clientMessage, outcome intent.Outcome) {
	record := r.record.Swap(0)
	if record == 0 {
		return
	}
	done, urgent := make(chan struct{}), r.gate.Traces()
	if urgent {
		r.reported.Store(&done)
	}
	p.reports.Go(func() {
		defer close(done)
		if !urgent {
			time.Sleep(time.Until(time.Now().Truncate(reportEvery).Add(reportEvery)))
		}
		if err := r.gate.Report(context.Background(), record, outcome); err != nil {
			p.Log.Error("an outcome was not recorded", "record", record, "error", err)
		}
	})
}

// awaitReport waits for a concluded call's outcome to be recorded, if a rule may look at that. Otherwise
// the client's next call could be judged as if a failed one had not failed.
func (r *clientMessage) awaitReport() {
	if done := r.reported.Load(); done != nil {
		<-*done
	}
}

// close comes after every connection has been closed.
func (p *proxy) close() {
	p.mu.Lock()
	for _, r := range p.tasks {
		p.conclude(r, intent.Unknown)
	}
	p.mu.Unlock()
	p.reports.Wait()
}

// A conn is one client's connection: the span in which a request's id means one request.
type conn struct {
	*proxy
	gate gate.Gate
	// owner tells API keys apart, and name is the server's id for the connection, if it has one.
	owned

	mu      sync.Mutex
	pending map[string]*clientMessage
}

// A clientMessage is on its way to the server, and then awaiting its answer.
type clientMessage struct {
	message
	gate gate.Gate
	owned
	// key is its id in one spelling, or empty if nothing will answer it.
	key string
	// ctx ends when the client no longer wants the answer.
	ctx    context.Context
	cancel context.CancelFunc
	// record is that of a call's release, until its outcome is known.
	record atomic.Int64
	// reported, if set, is closed once its outcome has been recorded.
	reported atomic.Pointer[chan struct{}]
	// answered says that Answered has said yes.
	answered bool
	// began is the call whose task this gives input to, if that is known.
	began *clientMessage
	// approved is the latest decision in its call's rounds that a person agreed to, if any.
	approved atomic.Pointer[intent.Decision]
	// notices counts the progress notifications sent while it was held.
	notices atomic.Int64
}

func (p *proxy) connect(g gate.Gate, who owned) *conn {
	return &conn{proxy: p, gate: g, owned: who, pending: map[string]*clientMessage{}}
}

func keyOf(id jsonv.Value) string { return string(id.Canonical()) }

// accept takes a client's message in. A cancellation takes effect here, ahead of any message
// that is still waiting its turn.
func (c *conn) accept(ctx context.Context, m message) (*clientMessage, *fault) {
	ctx = telemetry.WithParent(ctx, m.params().Get("_meta").Get(telemetry.Header).Text)
	r := &clientMessage{message: m, gate: c.gate, owned: c.owned, ctx: ctx, cancel: func() {}}
	if m.method() == methodCancel {
		c.withdraw(keyOf(m.params().Get("requestId")))
	}
	if m.method() == "" || m.id().Kind <= jsonv.Null {
		return r, nil
	}
	r.key = keyOf(m.id())
	c.rejoin(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[r.key] != nil {
		return nil, &fault{codeRequest, "a request with this id has not been answered yet; give each its own"}
	}
	if len(c.pending) >= maxOpen {
		return nil, &fault{codeInternal, fmt.Sprintf("the limit of %d unanswered requests is reached; try again later", maxOpen)}
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	c.pending[r.key] = r
	if m.judged() {
		c.setUndecided(r, true)
	}
	return r, nil
}

func (p *proxy) setUndecided(r *clientMessage, undecided bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if undecided {
		p.undecided[r] = true
	} else {
		delete(p.undecided, r)
	}
}

// withdraw cancels a request. Over HTTP with no session the cancellation comes by another connection
// than the call, so each undecided call that could be meant is stopped.
func (c *conn) withdraw(key string) {
	c.proxy.mu.Lock()
	for r := range c.undecided {
		if r.owned == c.owned && r.key == key {
			r.cancel()
		}
	}
	c.proxy.mu.Unlock()
	if r := c.find(key); r != nil {
		c.end(r, intent.Unknown)
	}
}

func (c *conn) find(key string) *clientMessage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[key]
}

// forget frees a request's id, and keeps it from running if it has not yet.
func (c *conn) forget(r *clientMessage) {
	r.cancel()
	c.setUndecided(r, false)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[r.key] == r {
		delete(c.pending, r.key)
	}
}

// end is forget for a request that nothing more will be heard of. It may be called twice.
func (c *conn) end(r *clientMessage, outcome intent.Outcome) {
	c.forget(r)
	c.conclude(r, outcome)
}

// close ends every request, and returns those that were unanswered.
func (c *conn) close() (unanswered []*clientMessage) {
	c.mu.Lock()
	unanswered = slices.Collect(maps.Values(c.pending))
	c.mu.Unlock()
	for _, r := range unanswered {
		c.end(r, intent.Unknown)
	}
	return unanswered
}

// refuse records a message that could not be relayed, since it may have been a call.
func (c *conn) refuse(ctx context.Context, f *fault) {
	c.Log.Warn("a client's message was refused", "why", f.why)
	_, _ = c.gate.Reject(ctx, "", f).Wait() // It is refused either way.
}
