package interop

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// TestTheCollectorsDecoderReadsSpansAndLogs uses the code that OpenTelemetry's collector does, and allows no unknown field.
func TestTheCollectorsDecoderReadsSpansAndLogs(t *testing.T) {
	bodies := map[string]chan []byte{"/v1/traces": make(chan []byte, 100), "/v1/logs": make(chan []byte, 100)}
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies[r.URL.Path] <- body
	}))
	t.Cleanup(collector.Close)
	next := func(path string) []byte {
		select {
		case body := <-bodies[path]:
			return body
		case <-time.After(time.Minute):
			t.Fatal("nothing more came to " + path)
			return nil
		}
	}
	s := newSite(t, `hold: [{id: payments, tool: pay}]`)
	key, serve := s.agentKey(), s.bridle("serve", "--json", "--dev", "--policy", s.policy, "--listen", "127.0.0.1:0")
	serve.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_SERVICE_NAME=guard", "HOME=" + s.dir}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.listening(serve)+"/guard", strings.NewReader(`{"tool":"pay"}`))
	must(t, err)
	const trace, parent = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174"
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Traceparent": {"00-" + trace + "-" + parent + "-01"}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	attributes := []string{"gen_ai.agent.name:bot", "gen_ai.tool.name:pay", "bridle.action:hold", "bridle.rules:[payments]", "bridle.record:2"}

	traces, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(next("/v1/traces"))
	must(t, err)
	span := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	contains(t, fmt.Sprintln(span.TraceID(), span.ParentSpanID(), span.Name(), span.Kind(), span.Status().Code(), span.SpanID().IsEmpty()),
		trace+" "+parent+" bridle.decision Server Unset false")
	contains(t, fmt.Sprint(span.Attributes().AsRaw()), attributes...)
	contains(t, fmt.Sprint(traces.ResourceSpans().At(0).Resource().Attributes().AsRaw()), "service.name:guard")

	var records []plog.LogRecord
	for len(records) < 3 {
		logs, err := (&plog.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalLogs(next("/v1/logs"))
		must(t, err)
		for _, record := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			records = append(records, record)
		}
	}
	held := records[2]
	contains(t, fmt.Sprintln(held.EventName(), held.SeverityNumber(), held.Body().Str()), "bridle.decision Info decision hold bot pay")
	contains(t, fmt.Sprint(held.Attributes().AsRaw()), append(attributes, "bridle.ungoverned:true")...)
	if held.Timestamp() < span.StartTimestamp()-1000 || held.Timestamp() > span.EndTimestamp() { // A record's time is in microseconds.
		t.Errorf("the record is of %s, and its span from %s to %s", held.Timestamp(), span.StartTimestamp(), span.EndTimestamp())
	}
}
