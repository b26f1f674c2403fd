//go:build linux || darwin

package ledger

import (
	"time"

	"golang.org/x/sys/unix"
)

// uptime is a monotonic clock that goes on while the machine sleeps, which Go's own does not.
func uptime() (time.Duration, bool) {
	var t unix.Timespec
	err := unix.ClockGettime(sleeplessClock, &t)
	return time.Duration(t.Nano()), err == nil
}
