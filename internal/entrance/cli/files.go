package cli

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// A file is one that the arguments name, or that was found in a folder that they name.
type file struct {
	path  string
	found bool
	err   error // why it, or a folder, cannot be read
}

// files expands folders, leaving out Git's own. A link to a file counts as that file; a
// link to a folder is followed only if it is an argument. No argument is standard input.
func files(paths []string) iter.Seq[file] {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	return func(yield func(file) bool) {
		more := true
		visit := func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && entry.Name() == ".git" {
				return fs.SkipDir
			}
			if info, failed := os.Stat(path); err != nil || failed == nil && info.Mode().IsRegular() {
				if more = yield(file{path, true, err}); !more {
					return fs.SkipAll
				}
			}
			return nil
		}
		for i := 0; i < len(paths) && more; i++ {
			if info, err := os.Stat(paths[i]); err == nil && info.IsDir() && !isStdin(paths[i]) {
				_ = filepath.WalkDir(paths[i]+string(filepath.Separator), visit) // visit passes errors on.
			} else {
				more = yield(file{path: paths[i]})
			}
		}
	}
}
