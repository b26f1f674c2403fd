//go:build !linux && !darwin

package store

import "os"

// diskSpace cannot tell here.
func diskSpace(string) (free, total int64) { return 0, 0 }

func writeProtected(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o200 == 0
}
