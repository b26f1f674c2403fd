package server

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
)

// A route is one operation. The table of them drives both serving and the OpenAPI document. Checking
// need early avoids reading a body that would be refused. The operation still authorizes for itself.
type route struct {
	pattern string
	need    identity.Permission
	summary string
	query   []string
	endpoint
}

// An endpoint is a handler with the types of its bodies, which are nil where there is no JSON.
type endpoint struct {
	in, out reflect.Type
	serve   func(*exchange) error
	// status is that of a success. Zero means 200.
	status int
}

// An exchange is one request and its response.
type exchange struct {
	*http.Request
	w     http.ResponseWriter
	query url.Values
	as    *core.Core // acting for the caller, once that is known
	// success is the status to answer with if all goes well, and status the one that has been sent.
	success, status int
	// These go into the problem document, if there is one. refusedAs replaces its code's status.
	record   int64
	executed *intent.Executed
	// unread is the answer to a result that was bad input.
	unread    intent.Observation
	refusedAs int
	// size is that of the body read so far, which has been taken from bytes if that is not nil.
	size  int64
	bytes *semaphore.Weighted
	// leave gives up the request's place in the queue.
	leave func()
}

func (s *Server) register(routes []route) {
	methods := map[string][]string{}
	for _, r := range routes {
		s.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) {
			s.handle(&r, &exchange{Request: request, w: w, success: cmp.Or(r.status, http.StatusOK)})
		})
		method, path, _ := strings.Cut(r.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		wrongMethod := refusal.New(intent.CodeBadInput, "this route takes %s", strings.Join(allowed, " or "))
		s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			(&exchange{w: w}).problem(http.StatusMethodNotAllowed, wrongMethod)
		})
	}
	s.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		(&exchange{w: w}).problem(http.StatusNotFound, refusal.New(intent.CodeNotFound, "there is no such route; see /openapi.json"))
	})
}

func (s *Server) handle(r *route, x *exchange) {
	start := time.Now()
	err := s.admit(r, x)
	if err == nil {
		err = s.serve(r, x)
	}
	// A key that was revoked through another process is told so, whatever else is wrong. A busy server must not add to its load.
	if refusal.Is(err) && !errors.Is(err, errBusy) && x.as != nil && x.record == 0 {
		if denied := x.as.Authorize(x.Context(), r.need); refusal.Is(denied) {
			err = denied
		}
	}
	level := slog.LevelDebug
	switch {
	case refusal.Is(err):
		level = slog.LevelInfo
		x.problem(cmp.Or(x.refusedAs, wire.Statuses[refusal.Code(err)]), err)
	case err != nil && x.Context().Err() != nil:
		x.problem(http.StatusServiceUnavailable, errors.New("the request was given up"))
	case err != nil && x.as == nil: // A stranger is not told what is wrong.
		level = slog.LevelError
		x.problem(http.StatusServiceUnavailable, errors.New("the store cannot be used; the server's log says why"))
	case err != nil:
		level = slog.LevelError
		x.problem(http.StatusServiceUnavailable, err)
	}
	status, took := cmp.Or(x.status, http.StatusOK), time.Since(start)
	s.metrics.request(r.pattern, status, took)
	if s.Log.Enabled(x.Context(), level) {
		attrs := []slog.Attr{slog.String("route", r.pattern), slog.Int("status", status), slog.Float64("seconds", took.Seconds())}
		if x.as != nil {
			attrs = append(attrs, slog.String("caller", x.as.Who().Name))
		}
		if err != nil {
			attrs = append(attrs, slog.String("error", err.Error()))
		}
		s.Log.LogAttrs(x.Context(), level, "request", attrs...)
	}
}

// serve gives an agent's request a place in the queue. People need none, so that a flood of
// calls cannot keep them from freezing it.
func (s *Server) serve(r *route, x *exchange) error {
	if r.need != identity.Act {
		return r.serve(x)
	}
	if !s.working.TryAcquire(1) {
		return errBusy
	}
	s.metrics.queued.Inc()
	x.bytes = s.bytes
	x.leave = sync.OnceFunc(func() {
		s.metrics.queued.Dec()
		s.bytes.Release(x.size)
		s.working.Release(1)
	})
	defer x.leave()
	return r.serve(x)
}

func (s *Server) admit(r *route, x *exchange) (err error) {
	if r.need == identity.Enter {
		return nil
	}
	scheme, key, _ := strings.Cut(x.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		key = ""
	}
	if x.as, err = s.anyone.WithKnownKey(x.Context(), strings.TrimSpace(key), r.need); err != nil {
		return err
	}
	if x.query, err = url.ParseQuery(x.URL.RawQuery); err != nil {
		return refusal.New(intent.CodeBadInput, "the query is malformed; %%-encode its values")
	}
	for name, values := range x.query {
		if !slices.Contains(r.query, name) {
			return refusal.New(intent.CodeBadInput, "unknown query parameter %q; this route takes [%s]",
				call.Shown(name), strings.Join(r.query, ", "))
		}
		if len(values) > 1 || textio.Visible(values[0]) != values[0] {
			return refusal.New(intent.CodeBadInput, "query parameter %s must be given once, as visible text", name)
		}
	}
	return nil
}
