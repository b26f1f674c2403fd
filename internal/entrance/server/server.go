// Package server is the HTTP entrance. It finds out who asks, and leaves what they may do, and every
// decision, to package core. It keeps no state, so any number may share a store.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/otel"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/entrance/console"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/entrance/sso"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/tasks/run"
)

// Config says how to serve.
type Config struct {
	Core *core.Core
	Log  *slog.Logger
	// Runner, if not nil, has a spec from a file. It is run until the store has an approved one.
	Runner *run.Runner
	Hooks  []*webhook.Hook
	// Collector, if not nil, is sent the log's records. Tracer, if not nil, is the one that Core's decisions go to.
	Collector *telemetry.Collector
	Tracer    *telemetry.Tracer
	// MaxQueue bounds agents' requests in progress, and apart from that those waiting for a person. Each agent has a share of it.
	MaxQueue int
	// Demo and SSO are as for the console.
	Demo bool
	SSO  *sso.Provider
	// Operator has every request made as Core's own principal, with no key. It is for package child, whose one caller is its parent.
	Operator bool
	// Approve, if not nil, is asked about holds, as the Go library's is.
	Approve engine.Callback
}

// A Server is an http.Handler.
type Server struct {
	Config
	*http.ServeMux
	// anyone is Core with none of its Operator's permissions. No request gets more without a credential.
	anyone  *core.Core
	metrics *metrics
	shares  *share.Shares
	// feed is nil if Collector is.
	feed *otel.Feed
	// refusing counts the requests in slowDown.
	refusing atomic.Int64
	// conns is nil until Serve.
	conns *share.Conns
	// stopping ends when shutdown begins, and overdue when what was in progress has had its grace.
	stopping, overdue context.Context
	stop, cut         context.CancelFunc
	grace             time.Duration
}

const (
	ioTimeout = 30 * time.Second
	// windUp is the part of ioTimeout that a shutdown keeps for recording how the requests that it cut short have ended.
	windUp = 5 * time.Second
	// spareConns is the least number of connections without a request that are kept, of each of share.Conns' two sorts.
	spareConns = 2048
)

var errStopping = refusal.New(intent.CodeUnavailable, "the server is shutting down")

// New subscribes the webhooks, so that no hold made through the server is missed.
func New(ctx context.Context, c Config) (*Server, error) {
	outbox, err := c.Core.Outbox(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{
		Config: c, ServeMux: http.NewServeMux(), grace: ioTimeout - windUp,
		shares: share.New(share.Config{Requests: c.MaxQueue, Body: c.Core.Limits().Bytes}),
	}
	if c.Collector != nil {
		s.feed = &otel.Feed{DB: outbox, LogID: c.Core.LogID(), Collector: c.Collector}
	}
	s.metrics = s.newMetrics()
	s.anyone = c.Core.Watched(s.metrics.decision).As(identity.Anonymous())
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.overdue, s.cut = context.WithCancel(context.Background())
	s.register(s.routes())
	s.Handle("/console/", console.New(s.stopping, console.Config{Core: s.anyone, Log: c.Log, Demo: c.Demo, SSO: c.SSO, Runner: c.Runner}))
	s.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	for i := 0; i < len(c.Hooks) && err == nil; i++ {
		err = c.Hooks[i].Subscribe(ctx, outbox)
	}
	return s, err
}

// Serve serves until ctx ends. Then it answers those who wait with their holds, finishes
// the requests in progress, cuts short those that take too long, and returns.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var background sync.WaitGroup
	defer background.Wait()
	defer s.stop()
	s.startBackground(&background)
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: ioTimeout, WriteTimeout: 3 * ioTimeout, IdleTimeout: 2 * time.Minute,
	}
	s.conns = share.Limit(server, max(spareConns, 2*s.MaxQueue))
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.Log.Info("shutting down")
	s.stop()
	defer time.AfterFunc(s.grace, func() {
		s.cut()
		for _, key := range s.shares.Keys() {
			s.shares.End(key, errStopping)
		}
	}).Stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), ioTimeout)
	defer cancel()
	return errors.Join(server.Shutdown(grace), server.Close())
}

func (s *Server) ready(x *exchange) (wire.Done, error) {
	if s.stopping.Err() != nil {
		return wire.Done{}, errStopping
	}
	warnings, err := s.anyone.Warnings(x.Context())
	return wire.Done{OK: true, Warnings: warnings}, err
}
