package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

// BenchmarkHook times whole processes: a hook that passes a shell line under the starter policy,
// and an empty Go program. They take turns, so that both meet the same load.
func BenchmarkHook(b *testing.B) {
	dir := b.TempDir()
	bridle, empty := filepath.Join(dir, "bridle.exe"), filepath.Join(dir, "empty.exe")
	testkit.Must(b, os.WriteFile(filepath.Join(dir, "empty.go"), []byte("package main\n\nfunc main() {}\n"), 0o600))
	for binary, source := range map[string]string{bridle: ".", empty: filepath.Join(dir, "empty.go")} {
		build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, source)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	}
	b.Setenv("CLAUDE_PROJECT_DIR", dir)
	calls := 0
	timed := func(name string, args ...string) (time.Duration, string) {
		cmd := exec.CommandContext(b.Context(), name, args...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"%d",
			"tool_name":"Bash","tool_input":{"command":"go test ./... 2>&1 | tail -20"}}`, calls))
		start := time.Now()
		out, err := cmd.CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		return time.Since(start), string(out)
	}
	timed(bridle, "init")
	var hooks, empties []time.Duration
	for b.Loop() {
		calls++
		took, answer := timed(bridle, "hook", "claude-code", "--policy", "guard.yaml", "--data", "store")
		if answer != "" {
			b.Fatal(answer)
		}
		least, _ := timed(empty)
		hooks, empties = append(hooks, took), append(empties, least)
	}
	if _, out := timed(bridle, "audit", "verify", "--data", "store"); !strings.HasPrefix(out, fmt.Sprintf("ok: %d ", calls+1)) {
		b.Fatalf("after %d calls: %s", calls, out)
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(hooks), "hook-ms")
	b.ReportMetric(median(empties), "empty-ms")
	b.ReportMetric(median(hooks)/median(empties), "times")
}
