package otel_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/otel"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

// A site is a store of ten records, and a collector that answers as the test says.
type site struct {
	*testing.T
	config core.Config

	mu     sync.Mutex
	answer func(records int) int
	taken  []string
}

func onBothDatabases(t *testing.T, test func(*site)) {
	for _, name := range []string{"SQLite", "Postgres"} {
		t.Run(name, func(t *testing.T) {
			s := &site{T: t, config: core.Config{Data: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key")}}
			if name == "Postgres" {
				s.config.Data, s.config.Database = "", testkit.Postgres(t)
			}
			collector := httptest.NewServer(s)
			t.Cleanup(collector.Close)
			t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", collector.URL)
			e := s.open()
			for range 9 {
				testkit.Must(t, e.Freeze(t.Context(), "bot", ""))
			}
			test(s)
		})
	}
}

var seqs = regexp.MustCompile(`"bridle.record","value":\{"intValue":"(\d+)"`)

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	found := seqs.FindAllSubmatch(body, -1)
	s.mu.Lock()
	answer := s.answer
	s.mu.Unlock()
	if answer != nil {
		if status := answer(len(found)); status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seq := range found {
		s.taken = append(s.taken, string(seq[1]))
	}
}

func (s *site) answers(answer func(records int) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *site) open() *core.Core {
	e, err := core.Open(s.Context(), s.config)
	testkit.Must(s, err)
	s.Cleanup(func() { testkit.Must(s, e.Close()) })
	return e
}

// replica returns the feed of another process.
func (s *site) replica() *otel.Feed {
	db, err := s.open().Outbox(s.Context())
	testkit.Must(s, err)
	collector, err := telemetry.FromEnvironment(telemetry.Logs)
	testkit.Must(s, err)
	return &otel.Feed{DB: db, Collector: collector}
}

func (s *site) send(f *otel.Feed, limit, want int) {
	s.Helper()
	if n, err := f.Send(s.Context(), limit); n != want {
		s.Errorf("sent %d, %v; want %d", n, err, want)
	}
}

func (s *site) expect(want string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.taken, ""); got != want {
		s.Errorf("the collector took %s, want %s", got, want)
	}
}

func TestNoFailureOrRestartLeavesAGap(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		first := s.replica()
		s.send(first, 3, 3)
		for _, status := range []int{400, 401, 404, 302, 503} {
			s.answers(func(int) int { return status })
			s.send(first, 3, 0)
		}
		if n, err := first.Waiting(s.Context()); n != 7 {
			s.Errorf("%d are waiting, %v", n, err)
		}
		s.answers(nil)
		s.send(s.replica(), 100, 7)
		s.send(first, 100, 0)
		s.expect("0123456789")
	})
}

func TestOneReplicaSendsAtATimeAndHoldsUpNoWrite(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		first, second, writer := s.replica(), s.replica(), s.open()
		s.answers(func(int) int {
			s.answers(nil)
			s.send(second, 100, 0)
			if err := writer.Freeze(s.Context(), "bot", ""); err != nil {
				s.Error(err)
			}
			return http.StatusOK
		})
		s.send(first, 100, 10)
		s.send(second, 100, 1)
		s.expect("012345678910")
	})
}

func TestAReplicaThatDiedIsTakenOverFrom(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		f := s.replica()
		for i, since := range []time.Duration{-time.Hour, time.Hour} {
			testkit.Must(s, f.DB.Write(s.Context(), func(tx *store.Tx) error {
				return tx.SetMark("otlp logs", store.Mark{Record: int64(8 + i), Time: tx.Now.Add(since).UnixMicro()})
			}))
			s.send(f, 1, 1)
		}
		s.expect("89")
	})
}

func TestBatchesShrinkToWhatTheCollectorTakes(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		s.answers(func(records int) int { return map[bool]int{true: 413, false: 200}[records > 4] })
		f := s.replica()
		ctx, cancel := context.WithCancel(s.Context())
		var running sync.WaitGroup
		running.Go(func() { f.Run(ctx, slog.New(slog.DiscardHandler)) })
		for n := int64(1); n > 0; time.Sleep(10 * time.Millisecond) {
			n, _ = f.Waiting(ctx)
		}
		cancel()
		running.Wait()
		s.expect("0123456789")
	})
}
