package otel

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// cursor is the mark whose record is the first that no collector has taken. Its time, if not 0, is when a
	// replica began to send from there, which keeps the others off until that must have ended.
	cursor    = "otlp logs"
	maxBatch  = 500
	pollEvery = time.Second
)

// A Feed sends every record to a collector, in order and at least once. Replicas take turns at one cursor.
type Feed struct {
	DB        *store.DB
	LogID     string
	Collector *telemetry.Collector
	rejected  atomic.Int64
}

// Rejected counts the records that the collector has told this process that it will never take.
func (f *Feed) Rejected() int64 { return f.rejected.Load() }

// Waiting counts the records that have yet to be sent.
func (f *Feed) Waiting(ctx context.Context) (n int64, _ error) {
	err := f.DB.Read(ctx, func(tx *store.Tx) error {
		at, err := position(tx)
		if err != nil {
			return err
		}
		size, err := tx.Size()
		n = max(0, size-at.Record)
		return err
	})
	return n, err
}

func position(tx *store.Tx) (store.Mark, error) {
	m, err := tx.Mark(cursor)
	if m == nil {
		return store.Mark{}, err
	}
	return *m, nil
}

// Run sends until ctx ends. It repeats a batch whatever the failure, though OTLP would drop
// it after a 400 or a 401: a wrong token must not leave a gap in an audit trail.
func (f *Feed) Run(ctx context.Context, log *slog.Logger) {
	limit, failures := maxBatch, 0
	for pause := time.Duration(0); telemetry.Sleep(ctx, pause); {
		sent, err := f.Send(ctx, limit)
		rebuff, _ := errors.AsType[telemetry.Rebuff](err)
		switch {
		case ctx.Err() != nil:
		case rebuff.Status == http.StatusRequestEntityTooLarge && limit > 1:
			limit, pause = limit/2, 0
		case err != nil:
			failures++
			pause = telemetry.Backoff(failures, err)
			log.Warn("records not delivered", "host", f.Collector.Host, "attempt", failures, "error", err)
		case sent == limit:
			failures, pause = 0, 0
		default:
			failures, pause = 0, pollEvery
		}
	}
}

// Send sends up to limit records, unless another replica is doing so, and counts them. No lock is held while the collector answers.
func (f *Feed) Send(ctx context.Context, limit int) (int, error) {
	if n, err := f.Waiting(ctx); n == 0 || err != nil {
		return 0, err
	}
	steady := context.WithoutCancel(ctx)
	claim, err := f.claim(steady)
	if claim == nil || err != nil {
		return 0, err
	}
	rows, failed := f.post(ctx, claim.Record, limit)
	next := store.Mark{Record: claim.Record}
	if len(rows) > 0 {
		next.Record = rows[len(rows)-1].Seq + 1
	}
	return len(rows), errors.Join(failed, f.DB.Write(steady, func(tx *store.Tx) error {
		// Another replica may have taken over, or the store been restored.
		if at, err := position(tx); at != *claim || err != nil {
			return err
		}
		return tx.SetMark(cursor, next)
	}))
}

func (f *Feed) claim(ctx context.Context) (claim *store.Mark, _ error) {
	lease := f.Collector.Timeout() + 10*time.Second
	err := f.DB.Write(ctx, func(tx *store.Tx) error {
		at, err := position(tx)
		if err != nil || tx.Now.Sub(time.UnixMicro(at.Time)).Abs() < lease { // The clock may have gone back.
			return err
		}
		claim = &store.Mark{Record: at.Record, Time: tx.Now.UnixMicro()}
		return tx.SetMark(cursor, *claim)
	})
	return claim, err
}

// post returns the rows that the collector took.
func (f *Feed) post(ctx context.Context, from int64, limit int) (rows []store.Record, err error) {
	err = f.DB.Read(ctx, func(tx *store.Tx) error {
		rows, err = tx.Records(store.Filter{From: from}, limit)
		return err
	})
	if err != nil || rows == nil {
		return nil, err
	}
	events := make([]telemetry.Event, len(rows))
	for i, row := range rows {
		events[i] = eventOf(f.LogID, row)
	}
	rejected, err := f.Collector.SendLogs(ctx, events)
	if err != nil {
		return nil, err
	}
	f.rejected.Add(rejected)
	return rows, nil
}
