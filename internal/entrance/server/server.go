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
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/entrance/console"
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
	// MaxQueue bounds agents' requests in progress, and apart from that those waiting for a person.
	MaxQueue int
	// Demo is as for the console.
	Demo bool
}

// A Server is an http.Handler.
type Server struct {
	Config
	*http.ServeMux
	// anyone is Core with none of its Operator's permissions. No request gets more without a credential.
	anyone  *core.Core
	metrics *metrics
	// working and waiting count requests, and bytes their bodies.
	working, waiting, bytes *semaphore.Weighted
	// stopping ends when shutdown begins.
	stopping context.Context
	stop     context.CancelFunc
}

const (
	ioTimeout = 30 * time.Second
	// bodiesInFlight is how many bodies of the largest size may be held at once.
	bodiesInFlight = 16
)

// New subscribes the webhooks, so that no hold made through the server is missed.
func New(ctx context.Context, c Config) (*Server, error) {
	s := &Server{
		Config: c, anyone: c.Core.As(identity.Anonymous()), ServeMux: http.NewServeMux(), metrics: newMetrics(),
		working: semaphore.NewWeighted(int64(c.MaxQueue)), waiting: semaphore.NewWeighted(int64(c.MaxQueue)),
		bytes: semaphore.NewWeighted(bodiesInFlight * int64(c.Core.Limits().Bytes)),
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.register(s.routes())
	s.Handle("/console/", console.New(s.stopping, console.Config{Core: s.anyone, Log: c.Log, Demo: c.Demo}))
	s.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	outbox, err := c.Core.Outbox(ctx)
	for i := 0; i < len(c.Hooks) && err == nil; i++ {
		err = c.Hooks[i].Subscribe(ctx, outbox)
	}
	return s, err
}

// Serve serves until ctx ends. Then it answers those who wait with their holds, finishes
// the requests in progress, and returns.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var background sync.WaitGroup
	defer background.Wait()
	defer s.stop()
	for _, hook := range s.Hooks {
		background.Go(func() { hook.Run(s.stopping, s.Log, s.metrics.delivery) })
	}
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: ioTimeout, WriteTimeout: 3 * ioTimeout, IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.Log.Info("shutting down")
	s.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), ioTimeout)
	defer cancel()
	return errors.Join(server.Shutdown(grace), server.Close())
}

// metrics have labels from fixed sets alone: nothing that a caller wrote.
type metrics struct {
	handler                         http.Handler
	requests, decisions, deliveries *prometheus.CounterVec
	seconds                         *prometheus.HistogramVec
	queued                          prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &metrics{
		handler:    promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests:   counter("bridle_requests_total", "Requests answered.", "route", "status"),
		decisions:  counter("bridle_decisions_total", "Decisions given.", "action", "code"),
		deliveries: counter("bridle_webhook_attempts_total", "Attempts to deliver a notice.", "delivered"),
		queued:     with.NewGauge(prometheus.GaugeOpts{Name: "bridle_queue_length", Help: "Agents' requests in progress."}),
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

func (m *metrics) serve(x *exchange) error {
	err := x.as.Authorize(x.Context(), identity.ReadMetrics)
	if err == nil {
		m.handler.ServeHTTP(x.w, x.Request)
	}
	return err
}

func (s *Server) ready(x *exchange) (wire.Done, error) {
	if s.stopping.Err() != nil {
		return wire.Done{}, refusal.New(intent.CodeUnavailable, "the server is shutting down")
	}
	warnings, err := s.anyone.Warnings(x.Context())
	return wire.Done{OK: true, Warnings: warnings}, err
}
