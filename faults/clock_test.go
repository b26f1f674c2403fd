package faults

import (
	"log/slog"
	"net/http/httptest"
	"path/filepath"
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

// The store is written a month ahead. To the binary, which then takes it over, the clock has been set back.
func TestClockSetBack(t *testing.T) {
	t.Parallel()
	l := &load{site: onSQLite(t)}
	var days atomic.Int64
	stop := serveAhead(t, l.site, &days)
	lapsed, open := numbered("pay", 100), numbered("pay", 101)
	days.Store(28)
	lapsedID := l.ask(lapsed).ApprovalID
	testkit.Must(t, l.approve(lapsedID))
	days.Store(30)
	testkit.Must(t, l.approve(l.ask(open).ApprovalID))
	l.begin().progress()
	l.stop()
	last := l.ask(l.plain()).Record
	stop()

	up := l.start(0)
	if a, err := up.person.Approval(t.Context(), lapsedID); a.Status != intent.Expired {
		t.Errorf("an approval that had expired is %s, %v", a.Status, err)
	}
	if d := l.ask(lapsed); d.Action != intent.Hold {
		t.Errorf("an approval that had expired gave %+v", d)
	}
	if first, second := l.ask(open), l.ask(open); !first.Released() || second.Action != intent.Hold {
		t.Errorf("an open approval gave %s, then %s", first.Action, second.Action)
	}
	l.begin().windUp()
	time.Sleep(1100 * time.Millisecond) // By the machine's clock, the sliding budget refills.
	var stood time.Time
	for _, e := range l.finish() {
		if e.Record.Seq == last {
			stood = e.Record.Time
		} else if e.Record.Seq > last && !e.Record.Time.Equal(stood) {
			t.Fatalf("the log's time moved from %s to %s", stood, e.Record.Time)
		}
	}
	if time.Until(stood) < 29*24*time.Hour {
		t.Errorf("the log's time, %s, was not ahead", stood)
	}
}
