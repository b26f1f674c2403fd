package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/engine"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/proof/permit"
)

// connectors opens a new connection for each call, since Go repeats a request that fails on
// one that it had kept. It follows no redirect.
var connectors = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// maxResponse is how much of a connector's answer is passed on.
// One that is nested more deeply is passed on as a string.
const (
	maxResponse      = 1 << 20
	maxResponseDepth = 1000
)

// execute answers 200 for a success alone. Any other end is a problem that says how far the call got.
func (s *Server) execute(x *exchange, in intent.Execution) (intent.Executed, error) {
	d, err := x.as.Execute(x.Context(), in)
	result := intent.Executed{Decision: d.Decision}
	x.record = d.Record
	if err != nil {
		return result, err
	}
	x.executed = &result
	if !d.Released() {
		x.refusedAs = http.StatusForbidden
		if d.Code == intent.CodeReplayed {
			x.refusedAs = http.StatusConflict
		}
		return result, refusal.New(d.Code, "%s", strings.Join(d.Reasons, "; "))
	}
	// From here on the outcome is recorded, whether or not the agent stays to hear it.
	ctx := context.WithoutCancel(x.Context())
	x.allowTime(permit.Life + 3*ioTimeout)
	result.Outcome = intent.Failed // until send knows better
	p, err := x.as.Permit(ctx, d)
	if err == nil {
		x.share.Park()
		err = x.send(s.overdue, p, &result)
	} else if refusal.Code(err) != intent.CodeUnavailable {
		x.refusedAs = http.StatusForbidden
	}
	if failed := x.as.Conclude(ctx, d, result.Outcome); failed != nil {
		s.Log.Error("outcome not recorded", "record", d.Record, "outcome", result.Outcome, "error", failed)
	}
	if result.Response != nil && x.share.Work(ctx, share.Cost(result.Response)) != nil {
		result.Response = nil // as below
	}
	if result.Response != nil {
		seen := intent.Event{
			Kind: intent.Result, Session: in.Session, User: in.User, Tool: in.Action, Args: in.Parameters, Text: string(result.Response),
		}
		switch shown, failed := (gate.Gate{Judge: x.as}).Saw(ctx, seen); {
		case failed != nil:
			result.Response = nil // The model must not read what its session was not told of.
		case jsontext.Value(shown[0].Text).IsValid():
			result.Response = []byte(shown[0].Text)
		case shown[0].Text != "":
			result.Response = jsonv.NewString(shown[0].Text).Literal()
		}
	}
	return result, err
}

// send posts a call once, and fills in how that ended. An answer is cut short where it passes the agent's share.
func (x *exchange) send(ctx context.Context, p engine.Permit, result *intent.Executed) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL, bytes.NewReader(p.Body))
	if err != nil {
		return refusal.New(intent.CodeConnectorFailed, "the connector's URL cannot be requested, so the call was not sent")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(permit.Header, p.Token)
	response, err := connectors.Do(request)
	if err != nil && !connected.Load() {
		return refusal.New(intent.CodeConnectorFailed, "the connector could not be reached, so the call was not sent: %v", errors.Unwrap(err))
	} else if err != nil {
		result.Outcome = intent.Unknown
		return refusal.New(intent.CodeOutcomeUnknown, "the connector did not answer, and may have acted; the call will not be sent again")
	}
	defer response.Body.Close()
	result.Status = response.StatusCode
	body, err := io.ReadAll(io.LimitReader(x.share.Count(response.Body, &x.held), maxResponse+1))
	result.Truncated = err != nil || len(body) > maxResponse
	body = body[:min(len(body), maxResponse)]
	if !result.Truncated && jsonv.Valid(body, maxResponseDepth) {
		result.Response = body
	} else if len(body) > 0 {
		result.Response, _ = jsontext.AppendQuote(nil, body) // which mends invalid UTF-8
	}
	switch {
	case response.StatusCode >= 500:
		result.Outcome = intent.Unknown
		return refusal.New(intent.CodeOutcomeUnknown, "the connector answered %d, and may have acted; the call will not be sent again",
			response.StatusCode)
	case response.StatusCode >= 300:
		return refusal.New(intent.CodeConnectorFailed, "the connector answered %d", response.StatusCode)
	}
	result.Outcome = intent.Succeeded
	return nil
}
