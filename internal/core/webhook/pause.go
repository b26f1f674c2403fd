package webhook

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// longestWait bounds the time between attempts, whatever a receiver asks for.
	longestWait = time.Hour
	// forGood is when the pause of a webhook that has answered 410 Gone ends.
	forGood = math.MaxInt64
)

// retryAfter returns how long a response asks its sender to wait, or 0. A date is by the receiver's clock, if it gives that.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestWait)
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs
	}
	return max(0, min(until.Sub(now), longestWait))
}

// A Pause is a webhook that nothing is being sent to, at its receiver's wish.
type Pause struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	// Gone says that it answered 410, and waits for Resume. Otherwise it waits Until a time.
	Gone  bool      `json:"gone"`
	Until time.Time `json:"until,omitzero"`
	// Waiting counts its notices.
	Waiting int64 `json:"waiting"`
}

// Pauses lists the webhooks that are paused now.
func Pauses(ctx context.Context, db *store.DB) (all []Pause, _ error) {
	err := db.Read(ctx, func(tx *store.Tx) error {
		rows, err := tx.PausedWebhooks(time.Now().UnixMicro())
		for _, row := range rows {
			p := Pause{ID: row.Webhook, Host: row.Host, Gone: row.Until == forGood, Waiting: row.Waiting}
			if !p.Gone {
				p.Until = time.UnixMicro(row.Until).UTC()
			}
			all = append(all, p)
		}
		return err
	})
	return all, err
}

// Standing reports whether h is paused, and how long its oldest notice has waited.
func (h *Hook) Standing(ctx context.Context) (paused bool, late time.Duration, _ error) {
	pauses, err := Pauses(ctx, h.db)
	if err != nil {
		return false, 0, err
	}
	err = h.db.Read(ctx, func(tx *store.Tx) error {
		oldest, err := tx.OldestNotice(h.id)
		if oldest != 0 {
			late = max(0, time.Since(time.UnixMicro(oldest)))
		}
		return err
	})
	return slices.ContainsFunc(pauses, func(p Pause) bool { return p.ID == h.id }), late, err
}

// Resume ends a webhook's pause, in every process, and makes its notices due.
func Resume(ctx context.Context, db *store.DB, id string) error {
	var paused bool
	err := db.Write(ctx, func(tx *store.Tx) (err error) {
		paused, err = tx.ResumeWebhook(id)
		return err
	})
	if err == nil && !paused {
		return refusal.New(intent.CodeNotFound, "no webhook with this id is paused; `bridle webhooks paused` shows those that are")
	}
	return err
}
