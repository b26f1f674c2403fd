// Package proxy guards an agent from between it and its model's API. Going up, it reports what is new in the history.
// Coming down, it lets no part of a tool call through before the gate has released the whole.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/apikey"
)

// Config says how to guard a model's API.
type Config struct {
	Upstream *relay.Upstream
	// Judge decides for every client, whose own credential then goes upstream. If it is nil, clients
	// send a Bridle key in that one's place, for Admit.
	Judge gate.Judge
	Admit relay.Admit
	// Ready says why the store cannot be used, if it cannot.
	Ready func(context.Context) error
	// Hosts are the names, besides localhost, that clients reach the proxy by.
	Hosts []string
	// User and Context, if given, are those of every request.
	User     string
	Context  jsonv.Value
	Describe Describe
	// Offered, if not nil, is told of each request's tools.
	Offered func(tools []jsonv.Value)
	// Wait is how long the held calls of one request wait for people, in all.
	Wait   time.Duration
	Limits intent.Limits
	Log    *slog.Logger
}

// Describe returns a call as it is to be judged, with what is known of the machine that runs it.
// schema is the one that the client offered the tool with, if it did.
type Describe func(tool string, args, schema jsonv.Value) intent.Intent

type proxy struct {
	Config
	route  func(method, path string) (modelapi.Route, bool)
	memory *memory
	// door is nil if clients need no key.
	door *relay.Door
	// stopping ends when shutdown begins.
	stopping context.Context
	busy     sync.WaitGroup
	// pingEvery is how long a stream may be silent.
	pingEvery time.Duration
}

// grace is how long open requests may go on once shutdown has begun.
const grace = 30 * time.Second

func newProxy(stopping context.Context, c Config) *proxy {
	p := &proxy{Config: c, route: modelapi.Router(), memory: newMemory(), stopping: stopping, pingEvery: 5 * time.Second}
	if c.Judge == nil {
		p.door = relay.NewDoor(stopping, c.Admit, p.maxBody())
	}
	return p
}

// Serve serves until ctx ends. Then the calls that wait count as held, and open requests have a moment to finish.
func (c Config) Serve(ctx context.Context, listener net.Listener) error {
	p := newProxy(ctx, c)
	defer c.Upstream.Close()
	defer p.busy.Wait()
	return relay.Serve(ctx, relay.NewServer(p, c.Log), listener, grace)
}

// An exchange is one request of a client's, and all that is done for it.
type exchange struct {
	*proxy
	in    *http.Request
	out   *output
	route modelapi.Route
	guest *relay.Guest
	gate  gate.Gate
	// owner tells apart all whose conversations must never meet. chosen is the session that the client gave, if any.
	owner  digest
	chosen string
	// session is the one that calls and events are in, and counted says that a budget adds up its tokens.
	session string
	counted bool
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.busy.Add(1)
	defer p.busy.Done()
	route, listed := p.route(r.Method, r.URL.Path)
	x := &exchange{proxy: p, in: telemetry.Join(r), out: newOutput(w), route: route}
	defer x.out.close()
	defer func() { x.guest.Leave() }()
	var err error
	switch {
	case r.Method == http.MethodGet && (r.URL.Path == "/healthz" || r.URL.Path == "/readyz"):
		err = x.serveHealth()
	case !relay.AddressedToUs(r, p.Hosts):
		err = refusal.New(intent.CodeForbidden, "the Host or Origin is not this proxy's; name it with --allow-host")
	case r.Header.Get("Upgrade") != "" && r.Method == http.MethodGet:
		err = &failure{http.StatusUpgradeRequired, intent.CodeBadInput, "calls cannot be judged on a WebSocket; use HTTP"}
	case !listed:
		err = refusal.New(intent.CodeNotFound, "this path does not pass, since it could carry a tool call that is not judged; "+
			"use chat completions, responses, messages or generateContent")
	default:
		err = x.serve()
	}
	if err != nil {
		x.fail(err)
	}
}

func (x *exchange) serveHealth() (err error) {
	if x.in.URL.Path == "/readyz" {
		err = cmp.Or(x.stopping.Err(), x.Ready(x.in.Context()))
	}
	if err == nil {
		x.out.whole(http.StatusOK, []byte(`{"ok":true}`))
	}
	return err
}

func (x *exchange) serve() error {
	if err := x.identify(); err != nil {
		return err
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}
	if x.route.Job == modelapi.List || x.route.Job == modelapi.Embed {
		return x.pass(body)
	}
	request, err := modelapi.Read(x.route, body)
	if err != nil {
		return refusal.BadInput(err)
	}
	if x.route.Streams && x.in.URL.Query().Get("alt") != "sse" {
		return refusal.New(intent.CodeBadInput, "a stream must be one of server-sent events; add alt=sse to the query")
	}
	if x.route.Job == modelapi.Count {
		return x.count(request)
	}
	if x.Offered != nil {
		x.Offered(request.Tools)
	}
	return x.generate(request)
}

// identify finds out whose request it is.
func (x *exchange) identify() (err error) {
	_, key := credential(x.in)
	judge := x.Judge
	switch {
	case x.door == nil:
		key = "" // A client's own may be renewed in the middle of a conversation.
	case key == "":
		return refusal.New(intent.CodeUnauthorized, "send an agent's key from `bridle keys add` where the provider's key would go")
	default:
		if x.guest, err = x.door.Enter(x.out.w, x.in, key); err != nil {
			return err
		}
		judge, x.in = x.guest.Judge, x.guest.Request
	}
	if x.gate, err = relay.ForWhom(gate.Gate{Judge: judge, User: x.User, Context: x.Context}, x.in.Header); err == nil {
		x.chosen, err = relay.OwnHeader(x.in.Header, "Bridle-Session")
	}
	if err != nil {
		return refusal.BadInput(err)
	}
	x.owner, x.session = digestOf(digest{}, apikey.Hash(key), x.gate.User, x.chosen), x.chosen
	if x.chosen == "" { // A tenant may be all that tells two users apart.
		x.owner = digestOf(x.owner, string(x.gate.Context.Canonical()))
	}
	return nil
}

// A failure is an error that the client is told of as it is.
type failure struct {
	status        int
	code, message string
}

func (f *failure) Error() string { return f.message }

// upstreamFailure is for an answer that did not come, or cannot be used.
func upstreamFailure(err error) error {
	return &failure{http.StatusBadGateway, "upstream", err.Error()}
}

var statuses = map[string]int{
	intent.CodeBadInput: http.StatusBadRequest, intent.CodeUnauthorized: http.StatusUnauthorized, intent.CodeNotFound: http.StatusNotFound,
	intent.CodeTooLarge: http.StatusRequestEntityTooLarge, intent.CodeForbidden: http.StatusForbidden,
	intent.CodeBusy: http.StatusTooManyRequests, intent.CodeOverQuota: http.StatusTooManyRequests,
}

// failureOf keeps from the client whatever is wrong with the store.
func (x *exchange) failureOf(err error) *failure {
	if revoked := context.Cause(x.in.Context()); refusal.Is(revoked) {
		err = revoked
	}
	f, ok := errors.AsType[*failure](err)
	if status := statuses[refusal.Code(err)]; !ok && status != 0 {
		f = &failure{status, refusal.Code(err), err.Error()}
	} else if !ok {
		f = &failure{http.StatusServiceUnavailable, intent.CodeUnavailable, "the guard cannot decide just now; the proxy's log says why"}
	}
	if x.in.Context().Err() == nil {
		x.Log.Warn("a request failed", "status", f.status, "error", err)
	}
	return &failure{f.status, f.code, fmt.Sprint("Bridle: ", f.message)}
}

func (x *exchange) fail(err error) {
	f := x.failureOf(err)
	x.out.whole(f.status, x.route.Format.Error(f.status, f.code, f.message).Literal())
}
