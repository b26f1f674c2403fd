package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/jsonv"
	"github.com/bridle/bridle/internal/textio"
	"github.com/bridle/bridle/internal/wire"
)

var errBusy = refuse(intent.CodeBusy, "the server's queue is full; try again shortly")

// enter takes a place in the queue. Only agents need one, so that a flood of calls cannot
// keep a person from freezing them.
func (s *Server) enter(x *exchange) (leave func(), err error) {
	size := int64(x.engine.Limits().Bytes)
	if x.ContentLength >= 0 {
		size = min(size, x.ContentLength)
	}
	if !s.working.TryAcquire(1) {
		return nil, errBusy
	}
	// A body of unknown length counts as the largest, so such bodies take turns for a moment.
	if !s.bytes.TryAcquire(size) {
		ctx, cancel := context.WithTimeout(x.Context(), time.Second)
		defer cancel()
		if s.bytes.Acquire(ctx, size) != nil {
			s.working.Release(1)
			return nil, errBusy
		}
	}
	s.metrics.queued.Inc()
	return func() {
		s.metrics.queued.Dec()
		s.bytes.Release(size)
		s.working.Release(1)
	}, nil
}

func (x *exchange) json() (text []byte, v jsonv.Value, err error) {
	if text, err = x.body(); err == nil {
		v, err = call.ParseJSON(text, x.engine.Limits().Depth)
	}
	return text, v, err
}

func badInput(err error) error {
	if _, coded := errors.AsType[*intent.Error](err); coded {
		return err
	}
	return refuse(intent.CodeBadInput, "%v", err)
}

func (s *Server) guard(x *exchange) (intent.Decision, error) {
	wait := textio.Duration(cmp.Or(x.query.Get("wait"), "0s"))
	if wait < 0 || wait > wire.MaxWait {
		return intent.Decision{}, refuse(intent.CodeBadInput, "wait must be a length of time such as 30s, up to %s", wire.MaxWait)
	}
	c, d, err := s.decide(x)
	if err != nil || d.Action != intent.Hold || wait == 0 || !s.await(x, d.ApprovalID, wait) {
		return d, err
	}
	d, err = x.engine.Submit(x.Context(), c).Wait()
	s.metrics.decision(d)
	return d, err
}

func (s *Server) decide(x *exchange) (c *call.Call, d intent.Decision, _ error) {
	leave, err := s.enter(x)
	if err != nil {
		return nil, d, err
	}
	defer leave()
	_, v, err := x.json()
	if err == nil {
		c, err = call.Decode(v)
	}
	if err != nil {
		d, err = x.engine.Reject(x.Context(), v.Get("id").Text, badInput(err)).Wait()
	} else {
		d, err = x.engine.Submit(x.Context(), c).Wait()
	}
	x.record = d.Record
	s.metrics.decision(d)
	return c, d, err
}

// await reports whether people answered in time. If too many wait already, it does not wait.
func (s *Server) await(x *exchange, id string, wait time.Duration) bool {
	// A waiter keeps its call in memory, so a large one counts for several.
	weight := 1 + max(x.ContentLength, 0)>>16
	if !s.waiting.TryAcquire(weight) {
		return false
	}
	defer s.waiting.Release(weight)
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(wait + 3*ioTimeout))
	ctx, cancel := context.WithCancel(x.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	return x.engine.Await(ctx, id, wait)
}

func (s *Server) event(x *exchange) (seen intent.Observation, _ error) {
	leave, err := s.enter(x)
	if err != nil {
		return seen, err
	}
	defer leave()
	var event *call.Event
	text, v, err := x.json()
	if err == nil {
		event, err = call.DecodeEvent(v)
	}
	if err == nil && event.Agent != "" && event.Agent != x.engine.Caller().Name {
		err = refuse(intent.CodeForbidden, "agent names another than the key's")
	}
	if err == nil {
		return x.engine.SubmitEvent(x.Context(), event).Wait()
	}
	if event = call.Salvage(text); event != nil {
		if _, failed := x.engine.SubmitEvent(x.Context(), event).Wait(); failed != nil {
			return seen, failed
		}
	}
	return seen, badInput(err)
}

func (s *Server) outcome(x *exchange, in wire.Outcome) (wire.Done, error) {
	leave, err := s.enter(x)
	if err != nil {
		return done(err)
	}
	defer leave()
	return done(x.engine.Report(x.Context(), in.Record, in.Outcome))
}
