package textio

import (
	"strconv"
	"strings"
	"time"
)

// Duration reads a length of time such as 90s, 1h30m or 7d. It is negative if text is not one.
func Duration(text string) time.Duration {
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour
		}
	}
	if d, err := time.ParseDuration(text); err == nil {
		return d
	}
	return -1
}
