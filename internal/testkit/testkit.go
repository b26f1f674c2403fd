// Package testkit holds what the tests of several packages share.
package testkit

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// T is the part of a test that testing and rapid have in common.
type T interface {
	Helper()
	Fatal(args ...any)
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Main runs a package's tests with its property tests seeded. -rapid.seed chooses another seed.
func Main(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // A package with no property test has no such flag.
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// Token returns a string in the shape of a GitHub token. It is no credential.
func Token() string { return "gh" + "p_" + strings.Repeat("x7Kq2LmZ9", 3) + "Rb4Tn8Wc1" }

// Folder writes files, by their slashed paths, into a new folder and returns that.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

var watching sync.Once

// WatchSources has any change under the module's root void go test's cached result. A test that
// builds a program needs it, since the cache sees only what this process reads, and not what the
// compiler does. It has no effect in TestMain, before the tests start.
func WatchSources(root string) {
	watching.Do(func() {
		// For a folder that was listed, the cache notes each file's size and time.
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() && path != root && (strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules") {
				return fs.SkipDir
			}
			return nil // Other tests may be making and removing folders.
		})
	})
}
