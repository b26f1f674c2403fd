//go:build linux || darwin

package store

import (
	"errors"
	"io/fs"
	"syscall"
)

// diskSpace gives a total of 0 if it cannot tell.
func diskSpace(dir string) (free, total int64) {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil {
		return 0, 0
	}
	block := uint64(disk.Bsize)
	return int64(min(disk.Bavail*block, 1<<60)), int64(min(disk.Blocks*block, 1<<60))
}

// writeProtected opens nothing, since closing a file drops the process's SQLite locks on it.
func writeProtected(path string) bool {
	const write = 2
	err := syscall.Access(path, write)
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}
