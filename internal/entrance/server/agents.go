package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
)

func (x *exchange) json() (text []byte, v jsonv.Value, err error) {
	if text, err = x.body(); err == nil {
		v, err = call.ParseJSON(text, x.engine.Limits().Depth)
	}
	return text, v, err
}

func (s *Server) guard(x *exchange) (intent.Decision, error) {
	wait := textio.Duration(cmp.Or(x.query.Get("wait"), "0s"))
	if wait < 0 || wait > wire.MaxWait {
		return intent.Decision{}, refusal.New(intent.CodeBadInput, "wait must be a length of time such as 30s, up to %s", wire.MaxWait)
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
	_, v, err := x.json()
	if errors.Is(err, errBusy) {
		return nil, d, err
	} else if err == nil {
		c, err = call.Decode(v)
	}
	if err != nil {
		d, err = x.engine.Reject(x.Context(), v.Get("id").Text, refusal.BadInput(err)).Wait()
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
	weight := 1 + x.size>>16
	if !s.waiting.TryAcquire(weight) {
		return false
	}
	defer s.waiting.Release(weight)
	x.leave()
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(wait + 3*ioTimeout))
	ctx, cancel := context.WithCancel(x.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	return x.engine.Await(ctx, id, wait)
}

func event(x *exchange) (seen intent.Observation, _ error) {
	var event *call.Event
	text, v, err := x.json()
	if err == nil {
		event, err = call.DecodeEvent(v)
	}
	if err == nil && event.Agent != "" && event.Agent != x.engine.Caller().Name {
		err = refusal.New(intent.CodeForbidden, "agent names another than the key's")
	}
	if err == nil {
		return x.engine.SubmitEvent(x.Context(), event).Wait()
	}
	// The session may be named after the text, so the rest of a long body is read for it.
	if event = call.Salvage(io.MultiReader(bytes.NewReader(text), x.Body)); event != nil {
		if _, failed := x.engine.SubmitEvent(x.Context(), event).Wait(); failed != nil {
			return seen, failed
		}
	}
	return seen, refusal.BadInput(err)
}

func outcome(x *exchange, in wire.Outcome) (wire.Done, error) {
	return done(x.engine.Report(x.Context(), in.Record, in.Outcome))
}

func offer(x *exchange, in wire.Offer) (wire.Offered, error) { return x.engine.Offer(x.Context(), in) }
