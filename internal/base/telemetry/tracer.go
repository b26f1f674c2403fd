package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	maxQueued = 8192
	maxBatch  = 512
	// gatherFor is how long a span waits for others to share its request.
	gatherFor   = time.Second
	maxAttempts = 5
	// lastChance is how long Close goes on sending.
	lastChance = 2 * time.Second
)

// A Tracer sends spans in the background. It drops those that it has no room for, so nothing ever waits for a collector.
type Tracer struct {
	collector *Collector
	sampler   sampler
	log       *slog.Logger
	queue     chan span
	// full wakes the sender once there is a batch.
	full    chan struct{}
	dropped atomic.Int64
	// stop ends gathering and retrying, and cut the request in progress.
	stop, cut context.CancelFunc
	done      chan struct{}
}

// StartTracer returns nil if OpenTelemetry's variables name no collector for spans.
func StartTracer(log *slog.Logger) (*Tracer, error) {
	collector, err := FromEnvironment(Traces)
	if collector == nil {
		return nil, err
	}
	t := &Tracer{collector: collector, log: log, queue: make(chan span, maxQueued), full: make(chan struct{}, 1), done: make(chan struct{})}
	if t.sampler, err = readSampler(); err != nil {
		return nil, err
	}
	var running, sending context.Context
	running, t.stop = context.WithCancel(context.Background())
	sending, t.cut = context.WithCancel(context.Background())
	go t.run(running, sending)
	return t, nil
}

// A Span is work that has just ended.
type Span struct {
	Name       string
	Start      time.Time
	Failed     bool
	Attributes Attributes
}

// Add queues s in the trace that ctx has, or else in a new one.
func (t *Tracer) Add(ctx context.Context, s Span) {
	p, start := parentOf(ctx), s.Start.UnixNano()
	out := span{p.trace, newID(), p.span, s.Name, kindServer, start, start + int64(time.Since(s.Start)), s.Attributes, status{}}
	if out.TraceID == "" {
		out.TraceID = newID() + newID()
	}
	if !t.sampler.takes(out.TraceID, p) {
		return
	}
	if s.Failed {
		out.Status.Code = statusError
	}
	select {
	case t.queue <- out:
	default:
		t.dropped.Add(1)
	}
	if len(t.queue) >= maxBatch {
		select {
		case t.full <- struct{}{}:
		default:
		}
	}
}

func newID() string { return fmt.Sprintf("%016x", max(1, rand.Uint64())) }

// Dropped counts the spans that were sampled and never delivered. A nil Tracer has none.
func (t *Tracer) Dropped() int64 {
	if t == nil {
		return 0
	}
	return t.dropped.Load()
}

// Close sends what it quickly can. It does nothing to a nil Tracer.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	t.stop()
	defer time.AfterFunc(lastChance, t.cut).Stop()
	<-t.done
}

func (t *Tracer) run(running, sending context.Context) {
	defer close(t.done)
	for last := false; !last; {
		select {
		case <-running.Done():
			last = true
		case <-t.full:
		case <-time.After(gatherFor):
		}
		for left := len(t.queue); left > 0 && sending.Err() == nil; left -= maxBatch {
			batch := make([]span, min(left, maxBatch))
			for i := range batch {
				batch[i] = <-t.queue
			}
			t.send(running, sending, batch)
		}
	}
}

func (t *Tracer) send(running, sending context.Context, batch []span) {
	for attempt := 1; ; attempt++ {
		rejected, err := t.collector.post(sending, newTraceRequest(t.collector.resource, batch))
		if err == nil {
			t.dropped.Add(rejected)
			return
		}
		if !passing(err) || attempt == maxAttempts || !Sleep(running, Backoff(attempt, err)) {
			t.dropped.Add(int64(len(batch)))
			t.log.Warn("spans not delivered", "host", t.collector.Host, "spans", len(batch), "error", err)
			return
		}
	}
}
