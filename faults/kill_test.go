package faults

import (
	"bufio"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

func TestKillsOnSQLite(t *testing.T) {
	t.Parallel()
	testKills(t, onSQLite(t), 1)
}

func TestKillsOnPostgres(t *testing.T) {
	t.Parallel()
	testKills(t, onPostgres(t, newCluster(t).url()), 2)
}

// testKills counts a kill only if it left a request without its answer.
func testKills(t *testing.T, s *site, replicas int) {
	for replica := range replicas {
		s.start(replica)
	}
	l := (&load{site: s}).begin()
	var kills, landed, early int
	var cut int64
	startup := time.Millisecond
	for wanted := cmp.Or(*killCount, times(8, 2000)); landed < wanted; kills++ {
		if kills > 3*wanted {
			t.Fatalf("%d of %d kills met a request", landed, kills)
		}
		l.windUp()
		replica := rand.N(replicas)
		down := s.kill(replica)
		if kills%4 == 3 { // Once more, while it starts and recovers the store.
			cmd := s.command(serveArgs...)
			testkit.Must(t, cmd.Start())
			pause(startup)
			testkit.Must(t, cmd.Process.Kill())
			_ = cmd.Wait()
			early++
		}
		began := time.Now()
		s.start(replica)
		startup = time.Since(began)
		if n := down.failed.Load(); n > 0 {
			landed, cut = landed+1, cut+n
		}
	}
	t.Logf("%d of %d kills met requests, and cut off %d; %d more came during a start", landed, kills, cut, early)
	l.finish()
}

// The input of each `bridle guard` never ends, so every kill finds it at work.
func TestKillsOfGuard(t *testing.T) {
	t.Parallel()
	l := &load{site: onSQLite(t)}
	kills := times(2, 20)
	for range kills {
		l.purse.Add(1)
		l.user.Add(1)
		killGuard(t, l, 1+rand.N(1500))
	}
	t.Logf("%d kills, after %d answers in all", kills, len(l.received))
	l.start(0)
	l.begin().finish()
}

func killGuard(t *testing.T, l *load, after int) {
	cmd := l.command("guard", "--json", "--policy", "guard.yaml", "--agent", "bot")
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	sent := make(chan intent.Intent, 1<<14) // more than the pipes and the queue hold
	go func() {
		for lines, i := json.NewEncoder(in), 0; ; i++ {
			call := l.label([]func() intent.Intent{l.plain, l.budgeted, l.keyed, l.ordered}[i%4]())
			if sent <- call; lines.Encode(call) != nil {
				return
			}
		}
	}()
	for answers := bufio.NewReader(out); ; {
		line, err := answers.ReadBytes('\n')
		if err != nil { // A line that was cut short is no answer.
			break
		}
		var d intent.Decision
		testkit.Must(t, json.Unmarshal(line, &d))
		l.receive(<-sent, d)
		if after--; after == 0 {
			testkit.Must(t, cmd.Process.Kill())
		}
	}
	if err := cmd.Wait(); after > 0 {
		t.Fatalf("it ended before it was killed: %v", err)
	}
}
