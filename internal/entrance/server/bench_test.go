package server

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

// BenchmarkGuard has 32 clients for each core put calls to the handler, with no network.
func BenchmarkGuard(b *testing.B) {
	small := `{"tool":"read","args":{"id":"A-1001"}}`
	for _, load := range []struct {
		name, body string
		agents     []string
	}{
		{"one agent", small, []string{"a"}},
		{"two agents", small, []string{"a", "b"}},
	} {
		b.Run(load.name, func(b *testing.B) {
			p, err := guard.Load(guard.Source{Text: strings.NewReader(`{agent: "*", allow: [{tool: read}]}`)})
			testkit.Must(b, err)
			store, err := core.Open(b.Context(), core.Config{Policy: p, Data: b.TempDir()})
			testkit.Must(b, err)
			defer func() { testkit.Must(b, store.Close()) }()
			keys := make(chan string, len(load.agents))
			for _, name := range load.agents {
				issued, err := store.AddKey(b.Context(), intent.Identity{Name: name, Holder: intent.Agent})
				testkit.Must(b, err)
				keys <- "Bearer " + issued.APIKey
			}
			s, err := New(b.Context(), Config{Core: store, Log: slog.New(slog.DiscardHandler), MaxQueue: 1 << 15})
			testkit.Must(b, err)
			b.SetParallelism(32)
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				key := <-keys
				keys <- key
				for pb.Next() {
					r, w := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/guard", strings.NewReader(load.body)), httptest.NewRecorder()
					r.Header.Set("Authorization", key)
					if s.ServeHTTP(w, r); w.Code != http.StatusOK {
						b.Error(w.Body)
					}
				}
			})
		})
	}
}
