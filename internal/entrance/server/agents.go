package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/state/identity"
)

func (x *exchange) json() (text []byte, v jsonv.Value, err error) {
	if text, err = x.body(); err == nil {
		v, err = call.ParseJSON(text, x.as.Limits().Depth)
	}
	return text, v, err
}

func (s *Server) guard(x *exchange) (intent.Decision, error) {
	wait := textio.Duration(cmp.Or(x.query.Get("wait"), "0s"))
	if wait < 0 || wait > wire.MaxWait {
		return intent.Decision{}, refusal.New(intent.CodeBadInput, "wait must be a length of time such as 30s, up to %s", wire.MaxWait)
	}
	c, d, err := s.decide(x, false)
	if err != nil || d.Action != intent.Hold || wait == 0 || !s.await(x, d.ApprovalID, wait) {
		return d, err
	}
	d, err = x.as.Submit(x.Context(), c).Wait()
	s.metrics.decision(d)
	return d, err
}

func (s *Server) check(x *exchange) (intent.Decision, error) {
	_, d, err := s.decide(x, true)
	return d, err
}

func (s *Server) decide(x *exchange, check bool) (c *call.Call, d intent.Decision, _ error) {
	p := parameters{Values: x.query}
	explain := p.oneOf("explain", "true", "false") == "true"
	if p.err != nil {
		return nil, d, p.err
	}
	_, v, err := x.json()
	if errors.Is(err, errBusy) {
		return nil, d, err
	} else if err == nil {
		c, err = call.Decode(v)
	}
	if fault := x.form(wire.Fault); fault != nil {
		err = errors.New(call.Note(fault.Get("cause")))
	}
	if err == nil {
		c.Check, c.Explain = check, explain
		x.complete(c)
		d, err = x.as.Submit(x.Context(), c).Wait()
	} else {
		d, err = x.as.Reject(x.Context(), v.Get("id").Text, err).Wait()
	}
	x.record = d.Record
	if refusal.Code(err) != wire.CodeUntriedMask && (!check || d.Record != 0) {
		s.metrics.decision(d)
	}
	return c, d, err
}

// form reads one of the headers in package wire. It is nil if the header is absent.
func (x *exchange) form(header string) url.Values {
	if x.Header.Get(header) == "" {
		return nil
	}
	values, _ := url.ParseQuery(x.Header.Get(header)) // What does not parse is left out, and grants nothing.
	return values
}

// complete gives a call what the headers say of it.
func (x *exchange) complete(c *call.Call) {
	if located := x.form(wire.Located); located.Has("cwd") && utf8.ValidString(located.Get("cwd")) {
		c.Located = &call.Located{Cwd: located.Get("cwd")}
	}
	if tried := x.form(wire.Masks); tried != nil {
		c.Fits = func(m call.Mask) (bool, error) {
			id := approval.Hash(fmt.Appendf(nil, "%s\n%s", m.Args, m.Payload))
			if !tried.Has(id) {
				return false, wire.UntriedMask{ID: id, Mask: m}
			}
			return tried.Get(id) == "fits", nil
		}
	}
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
	x.allowTime(wait + 3*ioTimeout)
	ctx, cancel := context.WithCancel(x.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	return gate.Gate{Judge: x.as}.Await(ctx, id, wait)
}

func event(x *exchange) (seen intent.Observation, _ error) {
	var event *call.Event
	text, v, err := x.json()
	if err == nil {
		event, err = call.DecodeEvent(v)
	}
	if err == nil && event.Agent != "" && event.Agent != x.as.Who().Name {
		err = refusal.New(intent.CodeForbidden, "agent names another than the key's")
	}
	if err == nil {
		return x.as.SubmitEvent(x.Context(), event).Wait()
	}
	// The session may be named after the text, so the rest of a long body is read for it.
	if event := call.Salvage(io.MultiReader(bytes.NewReader(text), x.Body), err); event != nil {
		unread, failed := x.as.SubmitEvent(x.Context(), event).Wait()
		if failed != nil {
			return seen, failed
		}
		x.unread = unread
	}
	return seen, refusal.BadInput(err)
}

func outcome(x *exchange, in wire.Outcome) (wire.Done, error) {
	return done(x.as.Report(x.Context(), in.Record, in.Outcome))
}

var errNoSpec = refusal.New(intent.CodeNotFound, "this server has no tasks; start it with --spec")

func (s *Server) run(x *exchange, in wire.RunRequest) (intent.Run, error) {
	if s.Runner == nil {
		return intent.Run{}, errNoSpec
	}
	if len(in.Input) == 0 {
		return intent.Run{}, refusal.New(intent.CodeBadInput, "input is missing")
	}
	x.allowTime(wire.MaxRun)
	return s.Runner.Run(x.Context(), x.as, in.Task, jsonv.Own(in.Input), nil)
}

func (s *Server) validate(x *exchange, in wire.ValidateRequest) (intent.Validation, error) {
	if s.Runner == nil {
		return intent.Validation{}, errNoSpec
	}
	if err := x.as.Authorize(x.Context(), identity.Act); err != nil {
		return intent.Validation{}, err
	}
	return s.Runner.Validate(x.Context(), in.Task, jsonv.Own(in.Input), jsonv.Own(in.Output))
}
