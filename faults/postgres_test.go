package faults

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
)

// PostgreSQL's modes of shutdown. An immediate one is a crash, with recovery at the next start.
const fast, immediate = syscall.SIGINT, syscall.SIGQUIT

func wantUnavailable(t *testing.T, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*intent.Error](err); !ok || refusal.Code != intent.CodeUnavailable {
		t.Errorf("got %v, want a refusal as unavailable", err)
	}
}

func TestPostgresRestarts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	s := onPostgres(t, c.url())
	s.start(0)
	s.start(1)
	l := (&load{site: s}).begin()
	restarts := times(3, 40)
	for i := range restarts {
		l.windUp()
		before := l.failures()
		c.stop([]syscall.Signal{immediate, fast}[i%2])
		if wantUnavailable(t, l.refusal(before)); s.ready() {
			t.Error("ready with no database")
		}
		c.start()
	}
	t.Logf("%d restarts; %d calls refused", restarts, l.failures())
	l.finish()

	// A restart that no call has met costs none, once the driver checks its connections: after a second idle.
	before := l.failures()
	c.stop(fast)
	c.start()
	time.Sleep(1100 * time.Millisecond)
	if d := l.ask(l.plain()); !d.Released() {
		t.Errorf("after a restart while idle: %v", l.refusal(before))
	}
	await(t, "readiness", s.ready)
}

func TestCutsAroundCommit(t *testing.T) {
	t.Parallel()
	w := newCable(t, newCluster(t).socket())
	s := onPostgres(t, w.url)
	s.start(0)
	s.start(1)

	// With one call at a time, what became of it is known.
	l := &load{site: s}
	for _, at := range cuts {
		in, before := l.keyed(), l.failures()
		in.IdempotencyKey = string(at)
		w.next <- at
		if d := l.ask(in); d.Action != "" {
			t.Fatalf("cut %s: the caller got %+v", at, d)
		}
		wantUnavailable(t, l.refusal(before))
		<-w.done
		if d := l.ask(in); d.Released() != (at == commitLost) || !d.Released() && d.Code != "replayed" {
			t.Errorf("cut %s: the retry got %+v", at, d)
		}
	}

	l.begin()
	rounds := times(3, 50)
	for range rounds {
		for _, at := range cuts {
			l.windUp()
			w.next <- at
			await(t, "a commit to cut", func() bool { return len(w.done) > 0 })
			<-w.done
		}
	}
	t.Logf("%d cuts of each kind under load; %d calls refused", rounds, l.failures())
	l.finish()
}
