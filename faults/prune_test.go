package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// personal is in every bulky call, to be looked for after it should be gone.
const personal = "what a customer wrote"

func bulky(tool string, size int) intent.Intent {
	return intent.Intent{Tool: tool, Payload: personal + strings.Repeat(" ", size)}
}

// stock has n calls of a size released, and returns the first failure.
func (s *site) stock(n, size int) error {
	for range n {
		if d, err := s.pick().agent.Guard(s.t.Context(), bulky("read", size)); !d.Released() {
			return fmt.Errorf("%s: %w", d.Code, err)
		}
	}
	return nil
}

func (s *site) records(args ...string) (all []audit.Record) {
	s.t.Helper()
	for line := range bytes.Lines(s.run(append([]string{"audit", "list", "--json"}, args...)...)) {
		r, err := audit.Parse(line)
		testkit.Must(s.t, err)
		all = append(all, r)
	}
	return all
}

// checkPruned holds the log's word against the calls that a server shows, and counts those that are left.
func (s *site) checkPruned() (left int) {
	s.t.Helper()
	s.run("audit", "verify")
	var before int64
	for _, r := range s.records("--type", "prune") {
		before = max(before, r.Before)
	}
	response := s.get("/audit/decisions")
	defer response.Body.Close()
	for lines := json.NewDecoder(response.Body); lines.More(); {
		var e struct {
			Record audit.Record
			Call   *struct{}
		}
		testkit.Must(s.t, lines.Decode(&e))
		if (e.Call == nil) != (e.Record.Seq < before) {
			s.t.Fatalf("the log says that calls before %d are erased; that of record %d is there: %t", before, e.Record.Seq, e.Call != nil)
		}
		if e.Call != nil {
			left++
		}
	}
	return left
}

func TestKillsDuringAPruneOnSQLite(t *testing.T) {
	t.Parallel()
	testKillsDuringAPrune(t, onSQLite(t))
}

func TestKillsDuringAPruneOnPostgres(t *testing.T) {
	t.Parallel()
	testKillsDuringAPrune(t, onPostgres(t, newCluster(t).url()))
}

// testKillsDuringAPrune kills each prune soon after it has committed a step, beside a server that goes on deciding.
func testKillsDuringAPrune(t *testing.T, s *site) {
	up := s.start(0)
	size := func() int64 {
		now, err := up.person.Snapshot(t.Context())
		testkit.Must(t, err)
		return now.Records - now.Decisions
	}
	halfway := 0
	for round := 0; halfway < times(1, 8); round++ {
		if round > times(20, 60) {
			t.Fatalf("%d of %d kills met a prune", halfway, round)
		}
		// Each has labels, and so weighs 8 KiB in a step.
		cmd := s.command("guard", "--policy", "guard.yaml")
		cmd.Stdin = strings.NewReader(strings.Repeat(`{"tool":"read","user":"u","session":"s"}`+"\n", 3000))
		testkit.Must(t, cmd.Run())
		before, prune := size(), s.command("audit", "prune", "--before", "0s")
		testkit.Must(t, prune.Start())
		await(t, "a step", func() bool { return size() > before })
		testkit.Must(t, s.stock(1, 10))
		pause(time.Duration(times(1, 20)) * time.Millisecond)
		_ = prune.Process.Kill() // It may have ended.
		_ = prune.Wait()
		await(t, "a commit under way to end", func() bool { return s.stock(1, 10) == nil })
		if s.checkPruned() > 2 {
			halfway++
		}
	}
	if s.run("audit", "prune", "--before", "0s"); s.checkPruned() > 0 {
		t.Error("calls are left")
	}
}
