package webhook_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/webhook"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

// A site is a store with one webhook, whose receiver gives the test's answer.
type site struct {
	*testing.T
	core   *core.Core
	db     *store.DB
	config webhook.Config
	holds  int

	mu     sync.Mutex
	status int
	header http.Header
	agents []string // of the notices that arrived
}

func onBothDatabases(t *testing.T, test func(*site)) {
	for _, name := range []string{"SQLite", "Postgres"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy, err := guard.Load(guard.Source{Text: strings.NewReader(`hold: [{tool: pay}]`)})
			testkit.Must(t, err)
			config := core.Config{Policy: policy, Data: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key")}
			if name == "Postgres" {
				config.Data, config.Database = "", testkit.Postgres(t)
			}
			s := &site{T: t, status: http.StatusOK}
			s.core, err = core.Open(t.Context(), config)
			testkit.Must(t, err)
			t.Cleanup(func() { testkit.Must(t, s.core.Close()) })
			s.db, err = s.core.Outbox(t.Context())
			testkit.Must(t, err)
			receiver := httptest.NewServer(s)
			t.Cleanup(receiver.Close)
			s.config = webhook.Config{URL: receiver.URL + "/private", Secret: "whsec_" + strings.Repeat("abcd", 8)}
			s.subscribe()
			test(s)
		})
	}
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var n struct {
		Data struct {
			Agent string `json:"agent"`
		} `json:"data"`
	}
	if err := json.UnmarshalRead(r.Body, &n); err != nil {
		s.Error(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.agents = append(s.agents, n.Data.Agent)
	maps.Copy(w.Header(), s.header)
	w.WriteHeader(s.status)
}

func (s *site) answer(status int, header http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.header = status, header
}

func (s *site) subscribe() *webhook.Hook {
	hook, err := webhook.New(s.config)
	testkit.Must(s, err)
	testkit.Must(s, hook.Subscribe(s.Context(), s.db))
	return hook
}

func (s *site) hold(agent string, calls int) {
	for range calls {
		s.holds++
		in := intent.Intent{Agent: agent, Tool: "pay", Args: fmt.Appendf(nil, `{"n":%d}`, s.holds)}
		_, err := gate.Gate{Judge: s.core}.Guard(s.Context(), in)
		testkit.Must(s, err)
	}
}

// deliver runs a new sender for some attempts or, with 0, for several polls. It returns the agents of what arrived.
func (s *site) deliver(attempts int) []string {
	limit := time.Minute
	if attempts == 0 {
		limit = 800 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(s.Context(), limit)
	defer cancel()
	s.subscribe().Run(ctx, slog.New(slog.DiscardHandler), func(bool) {
		attempts--
		if attempts == 0 {
			cancel()
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	arrived := s.agents
	s.agents = nil
	return arrived
}

func (s *site) expect(got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("notices came for %q, want %q", got, want)
	}
}

func TestAgentsTakeTurns(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		s.hold("a", 20)
		s.hold("c", 2)
		s.hold("b", 1)
		s.expect(s.deliver(7), "a", "b", "c", "a", "c", "a", "a")
	})
}

func TestNobodyIsAskedAboutARevokedAgent(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		_, err := s.core.AddKey(s.Context(), intent.Identity{Name: "a", Holder: intent.Agent})
		testkit.Must(s, err)
		s.hold("a", 3)
		s.hold("b", 2)
		testkit.Must(s, s.core.Revoke(s.Context(), "a", ""))
		s.expect(s.deliver(2), "b", "b")
	})
}

func TestAWebhookIsLeftAloneWhenItAsks(t *testing.T) {
	for status, header := range map[int]http.Header{http.StatusGone: nil, http.StatusTooManyRequests: {"Retry-After": {"600"}}} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			onBothDatabases(t, func(s *site) {
				s.answer(status, header)
				s.hold("a", 1)
				s.expect(s.deliver(1), "a")
				s.answer(http.StatusOK, nil)
				s.hold("b", 1)
				s.expect(s.deliver(0))

				pauses, err := webhook.Pauses(s.Context(), s.db)
				if len(pauses) != 1 {
					s.Fatalf("got %+v, %v", pauses, err)
				}
				if p := pauses[0]; p.Gone != (status == http.StatusGone) || p.Waiting != 2 || "http://"+p.Host+"/private" != s.config.URL {
					s.Errorf("got %+v", p)
				}
				testkit.Must(s, webhook.Resume(s.Context(), s.db, pauses[0].ID))
				s.expect(s.deliver(2), "a", "b")
				if webhook.Resume(s.Context(), s.db, pauses[0].ID) == nil {
					s.Error("it was resumed twice")
				}
			})
		})
	}
}

func TestAWaitEndsByItself(t *testing.T) {
	onBothDatabases(t, func(s *site) {
		s.answer(http.StatusServiceUnavailable, http.Header{"Retry-After": {"1"}})
		s.hold("a", 1)
		s.expect(s.deliver(1), "a")
		s.answer(http.StatusOK, nil)
		s.expect(s.deliver(1), "a")
	})
}
