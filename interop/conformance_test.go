package interop

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// withKey adds the credential that the suite has no flag for, and changes nothing else.
func (s site) withKey(address, key string) string {
	target, err := url.Parse(address)
	must(s.T, err)
	server := httptest.NewServer(afterWholeBody(&httputil.ReverseProxy{
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = target
			r.Out.Header.Set("Authorization", "Bearer "+key)
		},
	}))
	s.Cleanup(server.Close)
	return server.URL + "/mcp"
}

var dated = regexp.MustCompile(`-\d{4}-\d\d-\d\dT.*`)

// passed runs the suite, and returns how often each check passed.
func (s site) passed(address, revision string) (checks map[string]int, total int) {
	results := s.TempDir()
	s.run(s.command("node", npm(s.T, "conformance/dist/index.js"), "server", "--url", address, "--requirements", revision, "--output-dir", results))
	files, err := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	must(s.T, err)
	checks = map[string]int{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(s.T, err)
		var list []struct{ ID, Status string }
		must(s.T, json.Unmarshal(text, &list))
		for _, check := range list {
			if check.Status == "SUCCESS" {
				checks[dated.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")+"/"+check.ID]++
				total++
			}
		}
	}
	return checks, total
}

func TestTheSameConformanceChecksPass(t *testing.T) {
	for revision, stateless := range map[string]bool{"2025-11-25": false, "2026-07-28": true} {
		t.Run(revision, func(t *testing.T) {
			s := newSite(t, "defaultAction: allow\nprovenance: balanced")
			alone, total := s.passed(s.everything(stateless), revision)
			guarded, through := s.passed(s.withKey(s.gateway(s.everything(stateless))), revision)
			t.Logf("%d checks pass without the proxy, and %d through it", total, through)
			for _, check := range slices.Sorted(maps.Keys(alone)) {
				if guarded[check] < alone[check] {
					t.Errorf("%s does not pass through the proxy", check)
				}
			}
			if total < 50 {
				t.Error("the suite did not run")
			}
			contains(t, s.run(s.bridle("audit", "list", "--tool", "test_simple_text")), "allow", "succeeded")
		})
	}
}

// afterWholeBody is for a forwarder of streams. A server closes a body once its answer begins, which cuts off one that is still reading it.
func afterWholeBody(forward http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // Bridle refuses a part of one.
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	})
}
