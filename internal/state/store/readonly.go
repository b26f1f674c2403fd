package store

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// ErrReadOnly reports a write to a store that could be opened for reading alone.
var ErrReadOnly = errors.New("it can be read but not written")

const (
	// indexSize is what SQLite needs on disk for the index of its write-ahead log, even to read.
	indexSize = 32 << 10
	// logHeader is the size of a write-ahead log that holds nothing.
	logHeader = 32
)

// unwritable says why the database cannot be opened in the usual way, if it cannot.
func (d *disk) unwritable() error {
	for _, path := range []string{d.path, d.path + "-wal", d.path + "-shm"} {
		if writeProtected(path) {
			return fmt.Errorf("%w: %s is read-only", ErrReadOnly, filepath.Base(path))
		}
	}
	if writeProtected(filepath.Dir(d.path)) {
		return fmt.Errorf("%w: its folder is read-only", ErrReadOnly)
	}
	now := d.space()
	if now.free < now.floor/4 {
		now = d.tendReserve()
	}
	if now.free+now.wal < indexSize && sizeOf(d.path+"-shm") < indexSize {
		return fmt.Errorf("%w: its disk is full; free a few megabytes there, and then prune", ErrReadOnly)
	}
	return nil
}

// readOnly returns the settings with which SQLite reads a database and its write-ahead log, and makes no file.
// With no index to share, it cannot keep a writer from moving pages under it. Then unchanged says if one has come.
func readOnly(path string) (settings url.Values, unchanged func() error) {
	settings = url.Values{"mode": {"ro"}, "_pragma": {busyTimeout}}
	before := stamps(path)
	switch _, err := os.Stat(path + "-wal"); {
	case err == nil && sizeOf(path+"-shm") >= indexSize:
		settings.Set("readonly_shm", "1")
		return settings, nil
	case sizeOf(path+"-wal") <= logHeader:
		settings.Set("immutable", "1")
	default: // A connection that believes itself alone keeps the index in memory.
		settings.Add("_pragma", "locking_mode(EXCLUSIVE)")
		settings.Set("vfs", "unix-none")
		if runtime.GOOS == "windows" {
			settings.Set("vfs", "win32-none")
		}
	}
	return settings, func() error {
		if !slices.Equal(stamps(path), before) {
			return errors.New("another process wrote to it while it was open read-only; try again, or read a copy")
		}
		return nil
	}
}

// stamps returns the size and time of a database and of its write-ahead log.
func stamps(path string) (all []int64) {
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err == nil {
			all = append(all, info.Size(), info.ModTime().UnixNano())
		}
	}
	return all
}
