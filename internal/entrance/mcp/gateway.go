package mcp

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/apikey"
)

// A Gateway says how to guard a server over HTTP.
type Gateway struct {
	Config
	Upstream *relay.Upstream
	// Hosts are the names, besides localhost, that clients reach the proxy by.
	Hosts []string
	Admit relay.Admit
}

type gateway struct {
	*proxy
	config Gateway
	door   *relay.Door
	// stopping ends when shutdown begins.
	stopping context.Context
	busy     sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
}

// A session is a connection that lasts, because the server has given it an id.
type session struct {
	*conn
	used time.Time
}

// Serve serves until ctx ends. Then it answers the calls that wait as held, and gives the rest a moment to finish.
func (c Gateway) Serve(ctx context.Context, listener net.Listener) error {
	door := relay.NewDoor(ctx, c.Admit, c.Limits.Bytes)
	g := &gateway{proxy: newProxy(c.Config), config: c, door: door, stopping: ctx, sessions: map[string]*session{}}
	defer g.close()
	return relay.Serve(ctx, relay.NewServer(g, c.Log), listener, grace)
}

func (g *gateway) close() {
	g.busy.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.sessions {
		s.close()
	}
	g.proxy.close()
	g.config.Upstream.Close()
}

// ServeHTTP answers on any path, since it has one upstream.
func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.busy.Add(1)
	defer g.busy.Done()
	x := &exchange{gateway: g, w: w, in: telemetry.Join(r)}
	defer func() { x.guest.Leave() }()
	switch {
	case !relay.AddressedToUs(r, g.config.Hosts):
		x.fail(http.StatusForbidden, &fault{codeRequest, "the Host or Origin is not this proxy's; name it with --allow-host"})
	case strings.HasPrefix(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r) // Clients look there for an authorization server, and there is none.
	case r.Method != http.MethodPost && r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", "GET, POST, DELETE")
		x.fail(http.StatusMethodNotAllowed, &fault{codeRequest, "send POST, GET or DELETE"})
	case x.identify():
		x.serve()
	}
}

// identify finds the connection of a request, or answers it.
func (x *exchange) identify() bool {
	key := relay.Bearer(x.in.Header)
	if key == "" {
		return x.refuseKey(refusal.New(intent.CodeUnauthorized, "send an agent's key from `bridle keys add` as Authorization: Bearer KEY"))
	}
	guest, err := x.door.Enter(x.w, x.in, key)
	if err != nil {
		return x.refuseKey(err)
	}
	x.guest, x.in = guest, guest.Request
	g, err := relay.ForWhom(gate.Gate{Judge: guest.Judge, User: x.User, Context: x.Context}, x.in.Header)
	if err != nil {
		x.fail(http.StatusBadRequest, &fault{codeRequest, err.Error()})
		return false
	}
	owner := fmt.Sprintf("%s %q %s", apikey.Hash(key), g.User, g.Context.Canonical())
	who, ids := owned{owner, x.in.Header.Get(sessionHeader)}, x.in.Header.Values(sessionHeader)
	if len(ids) == 0 {
		x.conn = x.connect(g, who)
		return true
	}
	x.conn = x.resume(who)
	if x.conn == nil || len(ids) > 1 {
		x.fail(http.StatusNotFound, &fault{codeRequest, "there is no such session for this key, user and context; start a new one"})
		return false
	}
	return true
}

func (x *exchange) refuseKey(err error) bool {
	status, f := http.StatusServiceUnavailable, &fault{codeInternal, "the key cannot be checked; the proxy's log says why"}
	switch refusal.Code(err) {
	case intent.CodeUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
		status, f = http.StatusUnauthorized, &fault{codeRequest, err.Error()}
	case intent.CodeForbidden:
		status, f = http.StatusForbidden, &fault{codeRequest, err.Error()}
	case intent.CodeBusy:
		x.w.Header().Set("Retry-After", "1")
		status, f = http.StatusTooManyRequests, &fault{codeInternal, err.Error()}
	default:
		x.Log.Error("a key cannot be checked", "error", err)
	}
	x.send(status, f.reply(jsonv.Value{}))
	return false
}

// resume returns a session to the key that began it. The server cannot tell agents apart,
// since it sees one credential.
func (g *gateway) resume(who owned) *conn {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.sessions[who.name]
	if s == nil || s.owned != who {
		return nil
	}
	s.used = time.Now()
	return s.conn
}

// begin notes a session that the server has begun, in place of the longest unused if there are too many.
func (g *gateway) begin(through gate.Gate, who owned) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions[who.name] != nil {
		return
	}
	if len(g.sessions) >= maxOpen {
		oldest := slices.MinFunc(slices.Collect(maps.Values(g.sessions)), func(a, b *session) int { return a.used.Compare(b.used) })
		oldest.close()
		delete(g.sessions, oldest.name)
	}
	g.sessions[who.name] = &session{g.connect(through, who), time.Now()}
}

func (g *gateway) finish(c *conn) {
	c.close()
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.sessions, c.name)
}
