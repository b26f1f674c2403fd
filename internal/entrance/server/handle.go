package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/entrance/share"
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
	key   string
	// success is the status to answer with if all goes well, and status the one that has been sent.
	success, status int
	// These go into the problem document, if there is one. refusedAs replaces its code's status.
	record   int64
	executed *intent.Executed
	// unread is the answer to a result that was bad input.
	unread    intent.Observation
	refusedAs int
	// share and cancel are nil unless the caller is an agent. held counts the bytes that the request keeps.
	share  *share.Request
	cancel context.CancelCauseFunc
	held   int
	// bodyRead is set once the body has been read to its end.
	bodyRead bool
}

func (s *Server) register(routes []route) {
	methods := map[string][]string{}
	for _, r := range routes {
		s.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) {
			request = telemetry.Join(request)
			s.handle(&r, &exchange{Request: request, w: w, success: cmp.Or(r.status, http.StatusOK)})
		})
		method, path, _ := strings.Cut(r.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		wrongMethod := refusal.New(intent.CodeBadInput, "this route takes %s", strings.Join(allowed, " or "))
		s.HandleFunc(path, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			(&exchange{Request: request, w: w}).problem(http.StatusMethodNotAllowed, wrongMethod)
		})
	}
	noRoute := refusal.New(intent.CodeNotFound, "there is no such route; see /openapi.json")
	s.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) {
		(&exchange{Request: request, w: w}).problem(http.StatusNotFound, noRoute)
	})
}

func (s *Server) handle(r *route, x *exchange) {
	start := time.Now()
	err := s.admit(r, x)
	if err == nil {
		err = s.enter(x)
	}
	defer s.leave(x)
	if err == nil {
		err = x.readQuery(r)
	}
	if err == nil {
		err = s.serve(r, x)
	}
	over, level := s.noteOver(err), slog.LevelDebug
	if err != nil {
		level, err = s.refuse(r, x, err)
	}
	status, took := cmp.Or(x.status, http.StatusOK), time.Since(start)
	s.metrics.request(r.pattern, status, took)
	if s.Log.Enabled(x.Context(), level) {
		attrs := []slog.Attr{slog.String("route", r.pattern), slog.Int("status", status), slog.Float64("seconds", took.Seconds())}
		if x.as != nil {
			attrs = append(attrs, slog.String("caller", x.as.Who().Name))
		}
		if over != "" {
			attrs = append(attrs, slog.String("over", over))
		}
		if err != nil {
			attrs = append(attrs, slog.String("error", err.Error()))
		}
		s.Log.LogAttrs(x.Context(), level, "request", attrs...)
	}
}

// refuse answers a request that has failed, and returns what to log.
func (s *Server) refuse(r *route, x *exchange, err error) (slog.Level, error) {
	x.share.Rest()
	if x.Context().Err() != nil { // The connection's own context may have ended with it.
		x.w.Header().Set("Connection", "close")
	}
	// A key that was revoked through another process is told so, whatever else is wrong. A busy server must not add to its load.
	switch {
	case x.executed != nil: // It must hear how far its call got.
	case x.Context().Err() != nil:
		err = x.whyEnded(err)
	case isBusy(err):
		s.slowDown()
	case refusal.Is(err) && x.as != nil && x.record == 0:
		err = x.recheck(r.need, err)
	}
	shown := err
	if x.as == nil || x.as.Who().Holder != intent.Human { // People alone are told where the store is, and what is wrong with it.
		shown = refusal.Discreet(err)
	}
	switch {
	case refusal.Is(err):
		x.problem(cmp.Or(x.refusedAs, wire.Statuses[refusal.Code(err)]), shown)
		return slog.LevelInfo, err
	case x.Context().Err() != nil:
		x.problem(http.StatusServiceUnavailable, errors.New("the request was given up"))
		return slog.LevelDebug, err
	}
	x.problem(http.StatusServiceUnavailable, shown)
	return slog.LevelError, err
}

// serve gives a turn to a request that has no body. One that has takes its turn when that has come.
func (s *Server) serve(r *route, x *exchange) error {
	var err error
	switch {
	case r.pattern == "GET /readyz":
		return s.shares.Stranger(x.Context(), func() error { return r.serve(x) })
	case r.in != nil || x.share == nil:
	case r.pattern == "GET /policies/in-effect", r.pattern == "GET /approvals/{id}" && x.Header.Get("Prefer") == "return=minimal":
		err = x.share.Read(x.Context(), 0)
	default:
		err = x.readStored()
	}
	if err != nil {
		return err
	}
	return r.serve(x)
}

// admit finds out who asks.
func (s *Server) admit(r *route, x *exchange) (err error) {
	if r.need == identity.Enter {
		return nil
	}
	if s.Operator {
		x.as = s.Core
		return nil
	}
	x.key = relay.Bearer(x.Header)
	x.as, err = s.anyone.WithKnownKey(noReads, x.key, r.need)
	if err == nil {
		return nil
	}
	return s.shares.Stranger(x.Context(), func() (err error) {
		x.as, err = s.anyone.WithKey(x.Context(), x.key, r.need)
		return err
	})
}

// noReads has ended, so that no read of the store begins under it.
var noReads = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func (x *exchange) readQuery(r *route) (err error) {
	if r.need == identity.Enter {
		return nil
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
