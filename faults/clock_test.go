package faults

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	serving "github.com/bridle/bridle/internal/entrance/server"
	"github.com/bridle/bridle/internal/rules/guard"
	"github.com/bridle/bridle/internal/testkit"
)

// serveAhead serves a site from this process, by a clock that is some days ahead.
func serveAhead(t *testing.T, s *site, days *atomic.Int64) (stop func()) {
	loaded, err := guard.Load(guard.Source{Name: "guard.yaml", Text: strings.NewReader(policy())})
	testkit.Must(t, err)
	e, err := core.Open(t.Context(), core.Config{Data: filepath.Join(s.dir, "store"), Policy: loaded, Now: func() time.Time {
		return time.Now().Add(time.Duration(days.Load()) * 24 * time.Hour)
	}})
	testkit.Must(t, err)
	handler, err := serving.New(t.Context(), serving.Config{Core: e, Log: slog.New(slog.DiscardHandler), MaxQueue: 100})
	testkit.Must(t, err)
	listener := httptest.NewServer(handler)
	s.connect(0, listener.URL, nil)
	return func() {
		listener.Close()
		testkit.Must(t, e.Close())
	}
}

// warnings returns what `bridle status` says, and fails unless a server is ready and says the same.
func (s *site) warnings() string {
	s.t.Helper()
	var ready, status struct{ Warnings []string }
	response := s.get("/readyz")
	defer response.Body.Close()
	testkit.Must(s.t, json.NewDecoder(response.Body).Decode(&ready))
	testkit.Must(s.t, json.Unmarshal(s.run("status", "--json"), &status))
	if response.StatusCode != http.StatusOK || !slices.Equal(ready.Warnings, status.Warnings) {
		s.t.Errorf("/readyz gives %d and %q, and status %q", response.StatusCode, ready.Warnings, status.Warnings)
	}
	return strings.Join(status.Warnings, "; ")
}

func (s *site) wantWarning(text string) {
	s.t.Helper()
	if got := s.warnings(); !strings.Contains(got, text) || text == "" && got != "" {
		s.t.Errorf("the warning is %q, want %q", got, text)
	}
}

func (l *load) want(in intent.Intent, action intent.Action, reason string) intent.Decision {
	l.t.Helper()
	d := l.ask(in)
	if d.Action != action || !strings.Contains(strings.Join(d.Reasons, "; "), reason) {
		l.t.Errorf("%s %s: got %s %q, want %s %q; the last error was %v", in.Tool, in.Args, d.Action, d.Reasons, action, reason, l.lastError)
	}
	return d
}

// approved returns a new call that has been held and signed for.
func (l *load) approved() intent.Intent {
	l.t.Helper()
	in := numbered("pay", 100+l.ids.Add(1))
	testkit.Must(l.t, l.approve(l.want(in, intent.Hold, "").ApprovalID))
	return in
}

// exhausted returns a call whose daily budget has been used up.
func (l *load) exhausted() intent.Intent {
	l.t.Helper()
	in := numbered(fmt.Sprint("spend.", purses-1), 0)
	for range budgetLimit {
		l.want(in, intent.Allow, "")
	}
	return in
}

// The store is written a month ahead. To the binary, which then takes it over, the clock has been set back.
func TestClockSetBack(t *testing.T) {
	t.Parallel()
	l := &load{site: onSQLite(t)}
	var days atomic.Int64
	stop := serveAhead(t, l.site, &days)
	days.Store(28)
	lapsed := l.approved()
	days.Store(30)
	open, spend := l.approved(), l.exhausted()
	l.begin().progress()
	l.stop()
	stop()

	l.start(0)
	l.wantWarning("bridle audit clock")
	l.want(lapsed, intent.Hold, "")
	testkit.Must(t, l.approve(l.want(open, intent.Hold, "approve it again").ApprovalID))
	l.want(open, intent.Allow, "")
	l.want(spend, intent.Block, "")
	for range budgetLimit {
		l.ask(numbered("tick", 0))
	}
	await(t, "a budget of a second to refill", func() bool { return l.ask(numbered("tick", 0)).Released() })
	l.begin().windUp()
	l.finish()

	open = l.approved()
	l.run("audit", "clock", "--reason", "It was a month ahead.")
	l.wantWarning("")
	l.want(open, intent.Hold, "")
	l.want(spend, intent.Block, "")
	l.want(l.approved(), intent.Allow, "")
	var now intent.Snapshot
	testkit.Must(t, json.Unmarshal(l.run("status", "--json"), &now))
	if now.LastRecord.After(time.Now()) {
		t.Errorf("the log's time is still %s", now.LastRecord)
	}
	l.run("audit", "verify")
}
