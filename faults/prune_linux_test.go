package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

// pruneAll also looks in the store's files for what should be gone.
func (s *site) pruneAll(dir string) {
	s.t.Helper()
	s.run("audit", "prune", "--before", "0s")
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if testkit.Must(s.t, err); bytes.Contains(content, []byte(personal)) {
			s.t.Errorf("%s still holds a call", path)
		}
	}
	if s.pick() == nil {
		s.start(0)
	}
	if left := s.checkPruned(); left > 0 {
		s.t.Errorf("%d calls are left", left)
	}
}

func TestPruningADiskThatTheStoreFilled(t *testing.T) {
	onOwnDisk(t, times(16, 100)<<20, func(disk string) {
		dir := filepath.Join(disk, "store")
		s := newSite(t, "--data", dir)
		s.start(0)
		sizes := []int{50_000, 900_000, 3000, 4_000_000, 50_000, 4_000_000}
		for round, size := range sizes[:times(2, len(sizes))] {
			testkit.Must(t, s.stock(2, size))
			err := s.stock(1<<20, size)
			if wantUnavailable(t, err); !strings.Contains(err.Error(), "disk is full") {
				t.Errorf("the refusal does not name the cause: %v", err)
			}
			testkit.Must(t, s.pick().person.Freeze(t.Context(), "other", "People can still act."))
			if round%2 == 1 {
				s.kill(0)
			}
			s.pruneAll(dir)
		}
		testkit.Must(t, s.stock(2, 50_000))
	})
}

func TestPruningADiskThatOthersFilled(t *testing.T) {
	const size = 64 << 20
	onOwnDisk(t, size, func(disk string) {
		dir := filepath.Join(disk, "store")
		s := newSite(t, "--data", dir)
		s.start(0)
		testkit.Must(t, s.stock(24, 1<<20))
		s.kill(0)
		fill(t, filepath.Join(disk, "ballast"), size)
		s.pruneAll(dir)
	})
}
