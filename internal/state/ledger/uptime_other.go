//go:build !linux && !darwin

package ledger

import "time"

// uptime is not known here. A clock that stopped while the machine slept would make each waking look like a jump.
func uptime() (time.Duration, bool) { return 0, false }
