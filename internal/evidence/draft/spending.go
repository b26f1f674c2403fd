package draft

import (
	"time"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/history"
)

// spending is what calls cost, by day.
type spending struct {
	first, last    time.Time
	today, busiest float64
}

const day = 24 * time.Hour

func (s *spending) add(e *history.Entry) {
	now, cost := e.Record.Time, 1.0
	if e.Cost.Kind == jsonv.Number {
		cost = max(cost, e.Cost.Float())
	}
	if s.first.IsZero() {
		s.first = now
	}
	if !now.Truncate(day).Equal(s.last.Truncate(day)) {
		s.today = 0
	}
	s.last, s.today = now, s.today+cost
	s.busiest = max(s.busiest, s.today)
}

// limit is more than any 24 hours held, since those lie within two days. It is not ok unless
// the calls show a whole day's work.
func (s *spending) limit() (limit string, ok bool) {
	if s.busiest >= 1e12 {
		return "", false
	}
	return roundOut(2*s.busiest + 1), s.last.Sub(s.first) >= day
}
