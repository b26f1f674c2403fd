// Package faults tests the built binary from outside, while things around it fail and with
// input at its limits. docs/faults.md says what is injected and what is checked.
package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

var (
	soak      = flag.Bool("soak", false, "run the long form")
	killCount = flag.Int("kills", 0, "how many times to kill a server on each database, in place of the form's own number")
	binary    = flag.String("bridle", "", "the absolute path of a binary to test, in place of building one")
)

// roles are other programs that this one stands in for, when its first argument names one.
var roles = map[string]func(args []string) int{}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		os.Exit(roles[os.Args[1]](os.Args[2:]))
	}
	if flag.Parse(); *binary == "" {
		dir, err := os.MkdirTemp("", "bridle")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		*binary = filepath.Join(dir, "bridle.exe")
		build := exec.Command("go", "build", "-o", *binary, "../cmd/bridle")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v: %s", err, out))
		}
	}
	m.Run()
}

// times is how often a fault is injected, in the short form and in the long.
func times(short, long int) int {
	if *soak {
		return long
	}
	return short
}

// command prepares a program that sees none of the user's settings, and has dir as its home.
func command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	testkit.WatchSources("..")
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// self is the path of this program.
func self(t *testing.T) string {
	path, err := os.Executable()
	testkit.Must(t, err)
	return path
}

// patience ends a test that hangs. No test measures speed by it.
const patience = 3 * time.Minute

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// pause lets a random time pass, so that what follows meets the load at any point.
func pause(atMost time.Duration) { time.Sleep(rand.N(atMost)) }
