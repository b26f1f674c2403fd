package webhook

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"": 0, "0": 0, "-5": 0, "soon": 0, "1.5": 0, "120": 2 * time.Minute, "86400": time.Hour, "99999999999999999999999": time.Hour,
		"Tue, 01 Jan 2030 12:00:30 GMT": 30 * time.Second, "Tuesday, 01-Jan-30 12:00:30 GMT": 30 * time.Second,
		"Tue Jan  1 12:00:30 2030": 30 * time.Second, "Tue, 01 Jan 2030 11:00:00 GMT": 0, "Fri, 31 Dec 9999 23:59:59 GMT": time.Hour,
	} {
		if got := retryAfter(http.Header{"Retry-After": {text}}, now); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
	behind := http.Header{"Date": {"Tue, 01 Jan 2030 09:00:00 GMT"}, "Retry-After": {"Tue, 01 Jan 2030 09:01:00 GMT"}}
	if got := retryAfter(behind, now); got != time.Minute {
		t.Errorf("by a clock that is behind: got %v", got)
	}
}
