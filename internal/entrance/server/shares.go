package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/state/identity"
)

const (
	// revocationEvery is how often the keys of open requests are looked up again.
	revocationEvery = 500 * time.Millisecond
	// lastWords is how long a client that is turned away has to finish sending, or to read why.
	lastWords = time.Second
	// busyPause is how long a refusal waits for each one that is waiting, up to lastWords.
	busyPause = 10 * time.Millisecond
)

// enter gives an agent's request a place. People need none, so that a flood of calls cannot keep them from freezing it.
func (s *Server) enter(x *exchange) (err error) {
	if x.as == nil {
		return nil
	}
	if name := x.as.Who().Scope(); name != "" {
		ctx, cancel := context.WithCancelCause(x.Context())
		x.Request, x.cancel = x.WithContext(ctx), cancel
		if x.share, err = s.shares.Enter(name, x.key, x.end); err != nil {
			return err
		}
		for name, values := range x.Header {
			for _, value := range values {
				x.held += len(name) + len(value) + 100 // with its entry in the map
			}
		}
		x.held += len(x.RequestURI)
	}
	s.conns.Keep(x.Request)
	return x.share.Hold(x.held)
}

func (s *Server) leave(x *exchange) {
	x.share.Leave()
	if x.as != nil {
		s.conns.Release(x.Request)
	}
}

// end makes the request give up whatever it waits for. It may be called from any goroutine.
func (x *exchange) end(cause error) {
	x.cancel(cause)
	x.stopReading(0)
	x.allowTime(lastWords)
}

func (x *exchange) stopReading(after time.Duration) {
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(after))
}

// readStored waits for a turn to read what may be as long as a call. With its copies that costs as much as half a call of prose.
func (x *exchange) readStored() error {
	return x.share.Read(x.Context(), 4*int64(x.as.Limits().Bytes))
}

// recheck returns the refusal of a key that has lost its permission since this process last looked, or else err.
func (x *exchange) recheck(need identity.Permission, err error) error {
	if x.share.Read(x.Context(), 0) != nil {
		return err
	}
	defer x.share.Rest()
	if denied := x.as.Authorize(x.Context(), need); refusal.Is(denied) {
		return denied
	}
	return err
}

// noteOver counts a refusal for want of a share, and returns the agent that has too much. It is "" for any other error.
func (s *Server) noteOver(err error) string {
	over, ok := errors.AsType[*share.Over](err)
	if !ok {
		return ""
	}
	s.metrics.over.WithLabelValues(over.Agent, string(over.Of)).Inc()
	return over.Agent
}

// slowDown delays a refusal, so that clients which repeat theirs at once do not fill the cores and the log.
func (s *Server) slowDown() {
	waiting := s.refusing.Add(1)
	defer s.refusing.Add(-1)
	time.Sleep(min(time.Duration(waiting)*busyPause, lastWords))
}

func isBusy(err error) bool { return err != nil && refusal.Code(err) == intent.CodeBusy }

// endRevoked ends the open requests of keys that are revoked, through whichever process, until the server stops.
func (s *Server) endRevoked() {
	for {
		select {
		case <-s.stopping.Done():
			return
		case <-time.After(revocationEvery):
		}
		keys := s.shares.Keys()
		if len(keys) == 0 || s.anyone.Authorize(s.stopping, identity.Enter) != nil { // which brings what is known up to date
			continue
		}
		for _, key := range keys {
			if _, err := s.anyone.WithKnownKey(s.stopping, key, identity.Act); refusal.Code(err) == intent.CodeUnauthorized {
				s.shares.End(key, err)
			}
		}
	}
}

// whyEnded returns why the server ended the request, or else err.
func (x *exchange) whyEnded(err error) error {
	var why error
	if cause := context.Cause(x.Context()); refusal.Is(cause) {
		why = cause
	}
	return cmp.Or(why, err)
}
