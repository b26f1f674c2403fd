package store

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// fileBirth is empty where the file system does not keep it. An inode's number would not do: some change it at each mount.
func fileBirth(path string) string {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &info) != nil || info.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%09d", info.Btime.Sec, info.Btime.Nsec)
}
