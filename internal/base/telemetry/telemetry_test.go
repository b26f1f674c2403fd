package telemetry

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	aTrace = "0af7651916cd43dd8448eb211c80319c"
	aSpan  = "b7ad6b7169203331"
	ids    = aTrace + "-" + aSpan
)

var parents = map[string]string{
	"00-" + ids + "-01":                  "00-" + ids + "-01",
	" 00-" + ids + "-00\t":               "00-" + ids + "-00",
	"00-" + ids + "-ff":                  "00-" + ids + "-03",
	"cc-" + ids + "-01-what-comes-later": "00-" + ids + "-01",

	"00-" + ids + "-01-more": "", "cc-" + ids + "-01x": "", "ff-" + ids + "-01": "", "00-" + ids: "", "": "",
	"00-" + strings.ToUpper(ids) + "-01":                  "",
	"00-" + strings.Repeat("0", 32) + "-" + aSpan + "-01": "",
	"00-" + aTrace + "-0000000000000000-01":               "",
}

func TestTraceparent(t *testing.T) {
	for given, want := range parents {
		if got := Parent(WithParent(t.Context(), given)); got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

func FuzzTraceparent(f *testing.F) {
	for given := range parents {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		got := Parent(WithParent(t.Context(), given))
		if got != "" && (len(got) != 55 || !strings.Contains(given, got[2:53]) || Parent(WithParent(t.Context(), got)) != got) {
			t.Errorf("%q became %q", given, got)
		}
	})
}

// setenv leaves just these of OpenTelemetry's variables set. A leading _ stands for the exporter's prefix.
func setenv(t *testing.T, settings string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for pair := range strings.FieldsSeq(settings) {
		name, text, _ := strings.Cut(pair, "=")
		if option, ok := strings.CutPrefix(name, "_"); ok {
			name = prefix + option
		}
		t.Setenv(name, text)
	}
}

func TestVariables(t *testing.T) {
	const on = "_ENDPOINT=http://c.test "
	for settings, want := range map[string]string{
		"":                                             "off",
		"_TRACES_ENDPOINT=http://t":                    "off",
		on + "OTEL_SDK_DISABLED=TRUE":                  "off",
		on + "OTEL_LOGS_EXPORTER=none":                 "off",
		on + "OTEL_TRACES_EXPORTER=none":               "http://c.test/v1/logs",
		on + "_PROTOCOL=http/protobuf":                 "http://c.test/v1/logs",
		"_ENDPOINT=https://c.test/own/":                "https://c.test/own/v1/logs",
		on + "_LOGS_ENDPOINT=http://l/x":               "http://l/x",
		on + "_PROTOCOL=grpc _LOGS_PROTOCOL=http/json": "http://c.test/v1/logs",

		"_ENDPOINT=private:4317":           prefix + "ENDPOINT must",
		on + "_PROTOCOL=grpc":              prefix + "PROTOCOL must",
		on + "_LOGS_HEADERS=private":       prefix + "LOGS_HEADERS must",
		on + "_TIMEOUT=10s":                prefix + "TIMEOUT must",
		on + "_COMPRESSION=zstd":           prefix + "COMPRESSION must",
		on + "_CERTIFICATE=private":        prefix + "CERTIFICATE must",
		on + "_CLIENT_CERTIFICATE=private": prefix + "CLIENT_CERTIFICATE and",
	} {
		setenv(t, settings)
		got := "off"
		if c, err := FromEnvironment(Logs); err != nil {
			got = err.Error()
		} else if c != nil {
			got = c.url
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "private") {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func TestARequestFollowsItsSettings(t *testing.T) {
	var header http.Header
	var body []byte
	collector := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if unzipped, err := gzip.NewReader(r.Body); err == nil {
			body, _ = io.ReadAll(unzipped)
		}
		header = r.Header
		_, _ = io.WriteString(w, `{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"too old"}}`)
	}))
	defer collector.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: collector.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	setenv(t, "_ENDPOINT="+collector.URL+" _COMPRESSION=gzip _HEADERS=authorization=Basic%20a+b==,x-team=7 "+
		"OTEL_SERVICE_NAME=guard OTEL_RESOURCE_ATTRIBUTES=service.name=other,region=eu%2C1")
	t.Setenv(prefix+"CERTIFICATE", authority)
	c, err := FromEnvironment(Logs)
	if err != nil {
		t.Fatal(err)
	}
	rejected, err := c.SendLogs(t.Context(), []Event{{Time: time.Unix(1, 2), Severity: Warn, Name: "n", Body: "bad \xff"}})
	if rejected != 1 || err != nil || header.Get("Authorization") != "Basic a+b==" || header.Get("X-Team") != "7" {
		t.Errorf("got %d, %v, %v", rejected, err, header)
	}
	for _, want := range []string{`"stringValue":"guard"`, `"stringValue":"eu,1"`, `"timeUnixNano":"1000000002"`, `"severityNumber":13`} {
		if !strings.Contains(string(body), want) {
			t.Errorf("no %s in %s", want, body)
		}
	}
}

func TestSampling(t *testing.T) {
	low, high := aTrace[:18]+"00000000000001", aTrace[:18]+"ffffffffffffff"
	for settings, want := range map[string][4]bool{ // a low and a high id with no parent; a parent that was sampled, and one that was not
		"":                               {true, true, true, false},
		"OTEL_TRACES_SAMPLER=always_on":  {true, true, true, true},
		"OTEL_TRACES_SAMPLER=always_off": {},
		"OTEL_TRACES_SAMPLER=parentbased_always_off":                               {false, false, true, false},
		"OTEL_TRACES_SAMPLER=parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0.1": {false, true, true, false},
	} {
		setenv(t, settings)
		s, err := readSampler()
		got := [4]bool{s.takes(low, parent{}), s.takes(high, parent{}), s.takes(low, parent{low, aSpan, 1}), s.takes(high, parent{high, aSpan, 0})}
		if got != want || err != nil {
			t.Errorf("%s: got %v, %v", settings, got, err)
		}
	}
}

func startTracer(t *testing.T, collector http.HandlerFunc) *Tracer {
	server := httptest.NewServer(collector)
	t.Cleanup(server.Close)
	setenv(t, "_TIMEOUT=0 _ENDPOINT="+server.URL)
	tracer, err := StartTracer(slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return tracer
}

func TestNothingWaitsForACollectorThatHangs(t *testing.T) {
	tracer := startTracer(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	for range 2 * maxQueued {
		tracer.Add(context.Background(), Span{Start: time.Now()})
	}
	if n := tracer.Dropped(); n < maxQueued-maxBatch {
		t.Errorf("%d were dropped", n)
	}
	tracer.cut()
	tracer.Close()
}

func TestSpansAreRepeatedJustAfterAPassingFailure(t *testing.T) {
	for status, dropped := range map[int]int64{http.StatusServiceUnavailable: 0, http.StatusBadRequest: maxBatch} {
		var requests atomic.Int64
		tracer := startTracer(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				w.WriteHeader(status)
			}
		})
		for range maxBatch {
			tracer.Add(context.Background(), Span{Start: time.Now()})
		}
		for requests.Load() < 2 && tracer.Dropped() == 0 {
			time.Sleep(5 * time.Millisecond)
		}
		tracer.Close()
		if tracer.Dropped() != dropped {
			t.Errorf("after %d, %d were dropped", status, tracer.Dropped())
		}
	}
}
