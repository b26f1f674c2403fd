package cli

import (
	"log/slog"

	"github.com/bridle/bridle/internal/base/telemetry"
)

// OpenTelemetry's variables are often set for a whole cluster, so one that Bridle cannot use is logged, and stops no command.

// trace has a store that is opened after it send a span for each decision, if a collector is named. A server sends its own.
func (a *app) trace(log *slog.Logger) {
	var err error
	if a.tracer, err = telemetry.StartTracer(log); err != nil {
		log.Error("no spans will be sent", "error", err)
	}
}

// logCollector returns nil unless one is named.
func logCollector(log *slog.Logger) *telemetry.Collector {
	collector, err := telemetry.FromEnvironment(telemetry.Logs)
	if err != nil {
		log.Error("no records will be sent", "error", err)
	} else if collector != nil {
		log.Info("sending records to a collector", "host", collector.Host)
	}
	return collector
}
