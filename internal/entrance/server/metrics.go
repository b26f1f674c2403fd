package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/state/identity"
)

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
			Name: "bridle_request_seconds", Help: "Time to answer, with any wait for a person.", Buckets: prometheus.ExponentialBuckets(0.0005, 3, 12),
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
