// Package server is the HTTP entrance. It finds out who asks, and leaves what they may do, and every
// decision, to package core. It keeps no state, so any number may share a store.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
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
	// Runner is nil for a server with no tasks.
	Runner *run.Runner
	Hooks  []*webhook.Hook
	// MaxQueue bounds agents' requests in progress, and apart from that those waiting for a person. Each agent has a share of it.
	MaxQueue int
	// Demo and SSO are as for the console.
	Demo bool
	SSO  *sso.Provider
}

// A Server is an http.Handler.
type Server struct {
	Config
	*http.ServeMux
	// anyone is Core with none of its Operator's permissions. No request gets more without a credential.
	anyone  *core.Core
	metrics *metrics
	shares  *share.Shares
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
	shares := share.New(share.Config{Requests: c.MaxQueue, Body: c.Core.Limits().Bytes})
	s := &Server{
		Config: c, anyone: c.Core.As(identity.Anonymous()), ServeMux: http.NewServeMux(),
		metrics: newMetrics(shares), shares: shares, grace: ioTimeout - windUp,
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.overdue, s.cut = context.WithCancel(context.Background())
	s.register(s.routes())
	s.Handle("/console/", console.New(s.stopping, console.Config{Core: s.anyone, Log: c.Log, Demo: c.Demo, SSO: c.SSO}))
	s.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	outbox, err := c.Core.Outbox(ctx)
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
	for _, hook := range s.Hooks {
		background.Go(func() { hook.Run(s.stopping, s.Log, s.metrics.delivery) })
	}
	background.Go(s.endRevoked)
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

// metrics have labels from fixed sets and agents' registered names alone: nothing that a caller wrote.
type metrics struct {
	handler                               http.Handler
	requests, decisions, deliveries, over *prometheus.CounterVec
	seconds                               *prometheus.HistogramVec
	storeUp                               prometheus.Gauge
}

func newMetrics(shares *share.Shares) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "bridle_queue_length", Help: "Agents' requests in progress."},
		func() float64 { return float64(shares.InProgress()) })
	return &metrics{
		handler:    promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests:   counter("bridle_requests_total", "Requests answered.", "route", "status"),
		decisions:  counter("bridle_decisions_total", "Decisions given.", "action", "code"),
		deliveries: counter("bridle_webhook_attempts_total", "Attempts to deliver a notice.", "delivered"),
		over:       counter("bridle_over_share_total", "Requests turned away, by the agent that had too much.", "agent", "of"),
		storeUp:    with.NewGauge(prometheus.GaugeOpts{Name: "bridle_store_up", Help: "1 if the store answered this scrape."}),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "bridle_request_seconds", Help: "Time to answer, with any wait for a person.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 3, 12),
		}, []string{"route"}),
	}
}

func (m *metrics) request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

func (m *metrics) decision(d intent.Decision) {
	m.decisions.WithLabelValues(string(d.Action), d.Code).Inc()
}

func (m *metrics) delivery(ok bool) { m.deliveries.WithLabelValues(strconv.FormatBool(ok)).Inc() }

// scrapeWait is how long a scrape waits for the store.
const scrapeWait = 2 * time.Second

// serve goes by the keys that this process last saw while the store is down, since that is when metrics are needed.
func (m *metrics) serve(x *exchange) error {
	ctx, cancel := context.WithTimeout(x.Context(), scrapeWait)
	defer cancel()
	switch err := x.as.Authorize(ctx, identity.ReadMetrics); {
	case err == nil:
		m.storeUp.Set(1)
	case refusal.Code(err) == intent.CodeUnavailable:
		m.storeUp.Set(0)
	default:
		return err
	}
	m.handler.ServeHTTP(x.w, x.Request)
	return nil
}

func (s *Server) ready(x *exchange) (wire.Done, error) {
	if s.stopping.Err() != nil {
		return wire.Done{}, errStopping
	}
	warnings, err := s.anyone.Warnings(x.Context())
	return wire.Done{OK: true, Warnings: warnings}, err
}
