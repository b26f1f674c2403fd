package server

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/state/identity"
)

// metrics count what this process has done. Labels come from fixed sets, registered names and policies: nothing that a caller wrote.
type metrics struct {
	registry                                      *prometheus.Registry
	requests, decisions, byTool, deliveries, over *prometheus.CounterVec
	seconds                                       *prometheus.HistogramVec
	checked                                       prometheus.Counter
}

// unlisted labels the tools that the policy does not name, and agents that are not registered. No tool's name can be the same.
const unlisted = "(other)"

func (s *Server) newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "bridle_queue_length", Help: "Agents' requests in progress."},
		func() float64 { return float64(s.shares.InProgress()) })
	if s.Tracer != nil {
		with.NewCounterFunc(prometheus.CounterOpts{Name: "bridle_otlp_spans_dropped_total", Help: "Spans that the collector never took."},
			func() float64 { return float64(s.Tracer.Dropped()) })
	}
	if s.feed != nil {
		with.NewCounterFunc(prometheus.CounterOpts{Name: "bridle_otlp_records_rejected_total", Help: "Records that the collector turned down."},
			func() float64 { return float64(s.feed.Rejected()) })
	}
	return &metrics{
		registry:   registry,
		requests:   counter("bridle_requests_total", "Requests answered.", "route", "status"),
		decisions:  counter("bridle_decisions_total", "Decisions given.", "action", "code"),
		byTool:     counter("bridle_agent_decisions_total", "Decisions given, by the policy's name for the tool.", "agent", "tool", "action"),
		deliveries: counter("bridle_webhook_attempts_total", "Attempts to deliver a notice.", "delivered"),
		over:       counter("bridle_over_share_total", "Requests turned away, by the agent that had too much.", "agent", "of"),
		checked:    with.NewCounter(prometheus.CounterOpts{Name: "bridle_log_checked_records_total", Help: "Records checked and found whole."}),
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

func (m *metrics) decision(_ context.Context, d engine.Decided) {
	m.decisions.WithLabelValues(string(d.Action), d.Code).Inc()
	m.byTool.WithLabelValues(d.Agent, cmp.Or(d.ListedAs(), unlisted), string(d.Action)).Inc()
}

func (m *metrics) delivery(ok bool) { m.deliveries.WithLabelValues(strconv.FormatBool(ok)).Inc() }

// scrapeWait is how long a scrape waits for the store to answer, and then again for what it reads there.
const scrapeWait = 2 * time.Second

// scrape goes by the keys that this process last saw while the store is down, since that is when metrics are needed.
func (s *Server) scrape(x *exchange) error {
	ctx, cancel := context.WithTimeout(x.Context(), scrapeWait)
	defer cancel()
	down := x.as.Authorize(ctx, identity.ReadMetrics)
	if down != nil && refusal.Code(down) != intent.CodeUnavailable {
		return down
	}
	now := gauges{prometheus.NewRegistry()}
	now.set("bridle_store_up", "1 if the store answered this scrape.", oneIf(down == nil))
	if down == nil {
		ctx, cancel = context.WithTimeout(x.Context(), scrapeWait)
		defer cancel()
	}
	// A store that does not match its seal is down, and can still say that a check has failed.
	if err := errors.Join(s.readLog(ctx, now), s.readOutputs(ctx, now), s.readAgents(ctx, now)); err != nil && down == nil {
		s.Log.Warn("some metrics were left out", "error", err)
	}
	promhttp.HandlerFor(prometheus.Gatherers{s.metrics.registry, now}, promhttp.HandlerOpts{}).ServeHTTP(x.w, x.Request)
	return nil
}

// gauges are what one scrape has read from the store, so they are the same on every replica. One that could not be read is absent.
type gauges struct{ *prometheus.Registry }

func (g gauges) by(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(g).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func (g gauges) set(name, help string, value float64) { g.by(name, help).WithLabelValues().Set(value) }

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func (s *Server) readLog(ctx context.Context, now gauges) error {
	fault, err := s.Core.FailedCheck(ctx)
	if err != nil {
		return err
	}
	now.set("bridle_log_check_failed", "1 from a failed check of the log until it verifies.", oneIf(fault != nil))
	warnings, err := s.Core.Warnings(ctx)
	if err == nil {
		now.set("bridle_warnings", "Warnings that /readyz gives.", float64(len(warnings)))
	}
	return err
}

func (s *Server) readOutputs(ctx context.Context, now gauges) error {
	var pauses, latest float64
	for _, hook := range s.Hooks {
		paused, late, err := hook.Standing(ctx)
		if err != nil {
			return err
		}
		pauses, latest = pauses+oneIf(paused), max(latest, late.Seconds())
	}
	now.set("bridle_webhooks_paused", "This server's webhooks that answered 410 Gone, or asked for a wait.", pauses)
	now.set("bridle_webhook_oldest_seconds", "How long the oldest of their undelivered notices has waited.", latest)
	if s.feed == nil {
		return nil
	}
	waiting, err := s.feed.Waiting(ctx)
	if err == nil {
		now.set("bridle_otlp_records_waiting", "Records that the collector has yet to take.", float64(waiting))
	}
	return err
}

func (s *Server) readAgents(ctx context.Context, now gauges) error {
	known, err := s.Core.Identities(ctx)
	if err != nil {
		return err
	}
	var agents []string
	for _, who := range known {
		if who.Holder == intent.Agent {
			agents = append(agents, who.Name)
		}
	}
	return errors.Join(s.readBacklogs(ctx, now, agents), s.readStandings(ctx, now, agents))
}

func (s *Server) readBacklogs(ctx context.Context, now gauges, agents []string) error {
	backlogs, err := s.Core.Backlogs(ctx)
	if err != nil {
		return err
	}
	pending := now.by("bridle_approvals_pending", "Requests that wait for people.", "agent")
	oldest := now.by("bridle_approvals_oldest_seconds", "How long the oldest of them has waited.", "agent")
	set := func(agent string, b requests.Backlog) {
		pending.WithLabelValues(agent).Set(float64(b.Count))
		oldest.WithLabelValues(agent).Set(b.Age.Seconds())
	}
	for _, agent := range agents {
		set(agent, backlogs[agent])
		delete(backlogs, agent)
	}
	var rest requests.Backlog // A process that has the store itself can name any agent.
	for _, b := range backlogs {
		rest = requests.Backlog{Count: rest.Count + b.Count, Age: max(rest.Age, b.Age)}
	}
	if rest.Count > 0 {
		set(unlisted, rest)
	}
	return nil
}

func (s *Server) readStandings(ctx context.Context, now gauges, agents []string) error {
	standings, err := s.Core.Standings(ctx, agents)
	frozen := now.by("bridle_agent_frozen", "1 while the agent is frozen.", "agent")
	used := now.by("bridle_budget_used", "What has been used of a budget in its window.", "agent", "budget")
	limit := now.by("bridle_budget_limit", "What a budget allows in its window.", "agent", "budget")
	for _, agent := range standings {
		frozen.WithLabelValues(agent.Name).Set(oneIf(agent.Frozen))
		for _, b := range agent.Budgets {
			spent, _ := b.Used.Float64()
			allowed, _ := b.Limit.Float64()
			used.WithLabelValues(agent.Name, b.Name).Set(spent)
			limit.WithLabelValues(agent.Name, b.Name).Set(allowed)
		}
	}
	return err
}
