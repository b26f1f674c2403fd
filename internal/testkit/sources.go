package testkit

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
)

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
