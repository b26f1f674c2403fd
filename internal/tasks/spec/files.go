package spec

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/textio"
)

// files is the one way by which a loader reaches prompts and schemas. It keeps what it has read.
type files struct {
	// dir is the spec's folder, as an absolute path. The maps hold texts by their paths from there, with slashes.
	dir  string
	used map[string]string
	// packed, if not nil, stands in for the disk.
	packed map[string]string
	limit  int
}

// name returns "" for a path on another volume, which no packed file has.
func (f *files) name(path string) string {
	absolute, _ := filepath.Abs(path)
	name, _ := filepath.Rel(f.dir, absolute)
	return filepath.ToSlash(name)
}

// read ends lines alike on every system, so that a checkout has one hash.
func (f *files) read(path string) (string, error) {
	name := f.name(path)
	text, found := f.packed[name]
	if f.packed == nil {
		raw, err := textio.ReadFile(path, f.limit)
		if err != nil {
			return "", err
		}
		text = strings.ReplaceAll(string(raw), "\r\n", "\n")
	} else if !found {
		return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	f.used[name] = text
	return text, nil
}

// list returns the sorted names in a folder, and none if it cannot be read.
func (f *files) list(dir string) (names []string) {
	if f.packed == nil {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	prefix := strings.TrimPrefix(f.name(dir)+"/", "./")
	for _, name := range slices.Sorted(maps.Keys(f.packed)) {
		if rest, within := strings.CutPrefix(name, prefix); within && !strings.Contains(rest, "/") {
			names = append(names, rest)
		}
	}
	return names
}
