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
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/proof/approval"
	"github.com/bridle/bridle/internal/rules/call"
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
	text, d, err := s.decide(x, false)
	if err != nil || d.Action != intent.Hold || wait == 0 {
		return d, err
	}
	if !s.await(x, d.ApprovalID, wait) {
		if cause := x.whyEnded(nil); refusal.Code(cause) == intent.CodeUnauthorized {
			return d, cause
		}
		return d, nil
	}
	// The text is parsed again, since the call may take thirty times as much to keep.
	if err := x.share.Work(x.Context(), share.Cost(text)); err != nil {
		return d, err
	}
	return s.submit(x, jsonv.Own(text), nil, false)
}

func (s *Server) check(x *exchange) (intent.Decision, error) {
	_, d, err := s.decide(x, true)
	return d, err
}

func (s *Server) decide(x *exchange, check bool) (text []byte, d intent.Decision, _ error) {
	p := parameters{Values: x.query}
	p.oneOf("explain", "true", "false")
	if p.err != nil {
		return nil, d, p.err
	}
	text, v, err := x.json()
	if isBusy(err) {
		return nil, d, err
	}
	d, err = s.submit(x, v, err, check)
	return text, d, err
}

// submit has a body decided or, if err says what is wrong with it, recorded as bad input.
func (s *Server) submit(x *exchange, v jsonv.Value, err error, check bool) (d intent.Decision, _ error) {
	var c *call.Call
	if err == nil {
		c, err = call.Decode(v)
	}
	if fault := x.form(wire.Fault); fault != nil {
		err = errors.New(call.Note(fault.Get("cause")))
	}
	if err == nil {
		c.Check, c.Explain = check, x.query.Get("explain") == "true"
		x.complete(c)
		d, err = x.as.Submit(x.Context(), c).Wait()
		if d.Action == intent.Hold && !check && s.Approve != nil {
			d, err = x.as.Ask(x.Context(), c, d, s.Approve)
		}
	} else {
		d, err = x.as.Reject(x.Context(), v.Get("id").Text, err).Wait()
	}
	x.record = d.Record
	return d, err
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
	if err := x.share.Wait(); err != nil {
		s.Log.Info("a hold was not waited for", "caller", x.as.Who().Name, "over", s.noteOver(err))
		return false
	}
	x.held = 0
	x.allowTime(wait + 3*ioTimeout)
	ctx, cancel := context.WithCancel(x.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	return gate.Gate{Judge: inTurn{x.as, x.share}}.Await(ctx, id, wait)
}

// inTurn has each look at a request take a turn, as it would if the agent asked.
type inTurn struct {
	gate.Judge
	share *share.Request
}

func (j inTurn) Request(ctx context.Context, id string) (intent.Approval, error) {
	if err := j.share.Read(ctx, 0); err != nil {
		return intent.Approval{}, err
	}
	defer j.share.Rest()
	return j.Judge.Request(ctx, id)
}

func event(x *exchange) (seen intent.Observation, _ error) {
	var event *call.Event
	text, v, err := x.json()
	if isBusy(err) {
		return seen, err
	} else if err == nil {
		event, err = call.DecodeEvent(v)
	}
	if err == nil && event.Agent != "" && !x.as.Who().IsOperator() && event.Agent != x.as.Who().Name {
		err = refusal.New(intent.CodeForbidden, "agent names another than the key's")
	}
	if err == nil {
		return x.as.SubmitEvent(x.Context(), event).Wait()
	}
	// The session may be named after the text, so the rest of a long body is read for it.
	if !x.bodyRead {
		x.share.Rest()
	}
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
