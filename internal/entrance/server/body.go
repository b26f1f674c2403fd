package server

import (
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
)

var errBusy = refusal.New(intent.CodeBusy, "the server's queue is full; try again shortly")

// metered counts a body as it arrives, so that one that is only promised holds nothing.
type metered struct{ *exchange }

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Body.Read(p)
	if m.bytes != nil && !m.bytes.TryAcquire(int64(n)) {
		return 0, errBusy
	}
	m.size += int64(n)
	return n, err
}

// body reads the request's. Past the limit it returns the start, with an error.
func (x *exchange) body() ([]byte, error) {
	limit := x.as.Limits().Bytes
	text, err := io.ReadAll(io.LimitReader(metered{x}, 2*int64(limit)+4)) // In UTF-16, that is just past the limit.
	if err == nil {
		text, err = textio.DecodeBytes(text)
	}
	if errors.Is(err, errBusy) {
		return nil, err
	} else if err != nil {
		return text, refusal.New(intent.CodeBadInput, "the body could not be read to its end")
	}
	if len(text) > limit {
		return text, refusal.New(intent.CodeTooLarge, "the body is %v", textio.TooLongError(limit))
	}
	return text, nil
}

func (x *exchange) start(status int, contentType string) {
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Cache-Control", "no-store")
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	x.status = status
	x.w.WriteHeader(status)
}

func reply[Out any](x *exchange, status int, contentType string, out Out) error {
	text, err := jsonv.Marshal(out)
	if err == nil {
		x.start(status, contentType)
		_, _ = x.w.Write(append(text, '\n')) // A client that has gone needs no telling.
	}
	return err
}

func (x *exchange) problem(status int, code, detail string) {
	if x.status != 0 {
		panic(http.ErrAbortHandler) // A cut connection tells the client that what it got is not whole.
	}
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		x.w.Header().Set("Retry-After", "1")
	}
	p := wire.Problem{
		Title: http.StatusText(status), Status: status, Code: code, Detail: strings.ToValidUTF8(detail, "?"),
		Record: x.record, Result: x.executed, Mask: x.mask,
	}
	if x.executed != nil {
		p.ApprovalID = x.executed.Decision.ApprovalID
	}
	_ = reply(x, status, "application/problem+json", p)
}

// answers makes an endpoint of a handler that returns JSON.
func answers[Out any](fn func(*exchange) (Out, error)) endpoint {
	return endpoint{out: reflect.TypeFor[Out](), serve: func(x *exchange) error {
		out, err := fn(x)
		if err != nil {
			return err
		}
		if x.created {
			return reply(x, http.StatusCreated, "application/json", out)
		}
		return reply(x, http.StatusOK, "application/json", out)
	}}
}

// takes is answers for a handler that is given the body, strictly decoded. No body is the zero In.
func takes[In, Out any](fn func(*exchange, In) (Out, error)) endpoint {
	return reads[In](func(x *exchange) (out Out, _ error) {
		var in In
		text, err := x.body()
		if err == nil && len(text) > 0 {
			err = decode(text, &in, x.as.Limits().Depth)
		}
		if err != nil {
			return out, err
		}
		return fn(x, in)
	})
}

// reads is answers for a handler that reads a body of type In by itself.
func reads[In, Out any](fn func(*exchange) (Out, error)) endpoint {
	e := answers(fn)
	e.in = reflect.TypeFor[In]()
	return e
}

func creates(e endpoint) endpoint {
	e.created = true
	return e
}

func decode[In any](text []byte, in *In, maxDepth int) error {
	if _, err := call.ParseJSON(text, maxDepth); err != nil {
		return refusal.New(intent.CodeBadInput, "the body: %v", err)
	}
	// The library's own messages quote values.
	bad, ok := errors.AsType[*json.SemanticError](json.Unmarshal(text, in, json.RejectUnknownMembers(true)))
	if !ok {
		return nil
	}
	switch field := call.Shown(strings.TrimPrefix(string(bad.JSONPointer), "/")); {
	case field == "":
		return refusal.New(intent.CodeBadInput, "the body must be an object")
	case errors.Is(bad, json.ErrUnknownName):
		return refusal.New(intent.CodeBadInput, "unknown field %q; see /openapi.json", field)
	default:
		return refusal.New(intent.CodeBadInput, "field %s has the wrong type or form; see /openapi.json", field)
	}
}
