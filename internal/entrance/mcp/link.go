package mcp

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate"
)

// A link is one client's connection: the span in which a request's id means one request.
type link struct {
	*proxy
	gate gate.Gate
	// owner tells API keys apart, and name is the server's id for the connection, if it has one.
	owned

	mu      sync.Mutex
	pending map[string]*request
}

// A request is a client's message on its way to the server, and then awaiting its answer.
type request struct {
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
	// notices counts the progress notifications sent while it was held.
	notices atomic.Int64
}

func (p *proxy) link(j gate.Judge, who owned) *link {
	return &link{proxy: p, gate: gate.Gate{Judge: j}, owned: who, pending: map[string]*request{}}
}

func keyOf(id jsonv.Value) string { return string(id.Canonical()) }

// accept takes a client's message in. A cancellation takes effect here, ahead of any message
// that is still waiting its turn.
func (l *link) accept(ctx context.Context, m message) (*request, *fault) {
	r := &request{message: m, gate: l.gate, owned: l.owned, ctx: ctx, cancel: func() {}}
	if m.method() == methodCancel {
		l.withdraw(keyOf(m.params().Get("requestId")))
	}
	if m.method() == "" || m.id().Kind <= jsonv.Null {
		return r, nil
	}
	r.key = keyOf(m.id())
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending[r.key] != nil {
		return nil, &fault{codeRequest, "a request with this id has not been answered yet; give each its own"}
	}
	if len(l.pending) >= maxOpen {
		return nil, &fault{codeInternal, fmt.Sprintf("the limit of %d unanswered requests is reached; try again later", maxOpen)}
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	l.pending[r.key] = r
	if m.method() == methodCall {
		l.setUndecided(r, true)
	}
	return r, nil
}

func (p *proxy) setUndecided(r *request, undecided bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if undecided {
		p.undecided[r] = true
	} else {
		delete(p.undecided, r)
	}
}

// withdraw cancels a request. Over HTTP with no session the cancellation comes by another link
// than the call, so each undecided call that could be meant is stopped.
func (l *link) withdraw(key string) {
	l.proxy.mu.Lock()
	for r := range l.undecided {
		if r.owned == l.owned && r.key == key {
			r.cancel()
		}
	}
	l.proxy.mu.Unlock()
	if r := l.find(key); r != nil {
		l.end(r, intent.Unknown)
	}
}

func (l *link) find(key string) *request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pending[key]
}

// forget frees a request's id, and keeps it from running if it has not yet.
func (l *link) forget(r *request) {
	r.cancel()
	l.setUndecided(r, false)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending[r.key] == r {
		delete(l.pending, r.key)
	}
}

// end is forget for a request that nothing more will be heard of. It may be called twice.
func (l *link) end(r *request, outcome intent.Outcome) {
	l.forget(r)
	l.conclude(r, outcome)
}

// close ends every request, and returns those that were unanswered.
func (l *link) close() (unanswered []*request) {
	l.mu.Lock()
	for _, r := range l.pending {
		unanswered = append(unanswered, r)
	}
	l.mu.Unlock()
	for _, r := range unanswered {
		l.end(r, intent.Unknown)
	}
	return unanswered
}

// refuse records a message that could not be relayed, since it may have been a call.
func (l *link) refuse(ctx context.Context, f *fault) {
	l.Log.Warn("a client's message was refused", "why", f.why)
	_, _ = l.gate.Reject(ctx, "", f).Wait() // It is refused either way.
}
