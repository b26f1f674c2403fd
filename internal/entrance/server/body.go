package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/share"
	"github.com/bridle/bridle/internal/gate/wire"
	"github.com/bridle/bridle/internal/rules/call"
)

// receive reads up to so many bytes of the body. One of known length is counted at once, so that it is not refused when nearly whole.
func (x *exchange) receive(most int) ([]byte, error) {
	if x.ContentLength < 0 || x.share == nil {
		return io.ReadAll(io.LimitReader(x.share.Count(x.Body, &x.held), int64(most)))
	}
	size := int(min(x.ContentLength, int64(most)))
	if err := x.share.Hold(x.held + size); err != nil {
		return nil, err
	}
	x.held += size
	text := make([]byte, size)
	n, err := io.ReadFull(x.Body, text)
	return text[:n], err
}

// body reads the request's body, and waits for a turn to work on it. Past the limit it returns the start, with an error.
func (x *exchange) body() ([]byte, error) {
	limit := x.as.Limits().Bytes
	most := 2*limit + 4 // In UTF-16, that is just past the limit.
	text, err := x.receive(most)
	if isBusy(err) {
		return nil, err
	}
	x.bodyRead = err == nil && len(text) < most
	if err == nil {
		text, err = textio.DecodeBytes(text)
	}
	var cost int64 // What is refused is not parsed, but it may be recorded.
	switch {
	case err != nil:
		err = refusal.New(intent.CodeBadInput, "the body could not be read to its end")
	case len(text) > limit:
		err = refusal.New(intent.CodeTooLarge, "the body is %v", textio.TooLongError(limit))
	default:
		cost = share.Cost(text)
	}
	return text, cmp.Or(x.share.Work(x.Context(), cost), err)
}

// allowTime moves the deadline for writing the response to d from now.
func (x *exchange) allowTime(d time.Duration) {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(d))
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
	if err != nil {
		return err
	}
	// From here on the client sets the pace, so the answer counts as a body does. Just a read can still be refused.
	if status != http.StatusOK || x.Method == http.MethodPost {
		x.share.Owe(x.held + len(text))
	} else if err := x.share.Hold(x.held + len(text)); err != nil {
		return err
	}
	x.share.Rest()
	x.start(status, contentType)
	_, _ = x.w.Write(text) // A client that has gone needs no telling.
	_, _ = io.WriteString(x.w, "\n")
	return nil
}

func (x *exchange) problem(status int, err error) {
	if x.status != 0 {
		panic(http.ErrAbortHandler) // A cut connection tells the client that what it got is not whole.
	}
	if x.ContentLength != 0 && !x.bodyRead { // The answer would wait for a body that may never come.
		x.stopReading(lastWords)
	}
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		x.w.Header().Set("Retry-After", "1")
	}
	p := wire.Problem{
		Title: http.StatusText(status), Status: status, Code: refusal.Code(err),
		Detail: strings.ToValidUTF8(err.Error(), "?"), Record: x.record, Result: x.executed,
		Withheld: x.unread.Withheld, Text: x.unread.Text,
	}
	if untried, ok := errors.AsType[wire.UntriedMask](err); ok {
		p.Mask = &untried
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
		return reply(x, x.success, "application/json", out)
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

// forwards is takes for an operation of package core that needs the body alone.
func forwards[In, Out any](op func(*core.Core, context.Context, In) (Out, error)) endpoint {
	return takes(func(x *exchange, in In) (Out, error) { return op(x.as, x.Context(), in) })
}

// byID is answers for an operation of package core that needs the path's id alone.
func byID[Out any](op func(*core.Core, context.Context, string) (Out, error)) endpoint {
	return answers(func(x *exchange) (Out, error) { return op(x.as, x.Context(), x.PathValue("id")) })
}

func creates(e endpoint) endpoint {
	e.status = http.StatusCreated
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

// parameters reads a query, and keeps the latest fault in it.
type parameters struct {
	url.Values
	err error
}

func (p *parameters) fail(name, want string) {
	p.err = refusal.New(intent.CodeBadInput, "query parameter %s must be %s", name, want)
}

func (p *parameters) number(name string, fallback int64) int64 {
	if p.Get(name) == "" {
		return fallback
	}
	n, err := strconv.ParseUint(p.Get(name), 10, 62)
	if err != nil {
		p.fail(name, "a whole number of at least 0")
	}
	return int64(n)
}

func (p *parameters) limit() int {
	n := p.number("limit", 100)
	if n < 1 || n > 1000 {
		p.fail("limit", "from 1 to 1000")
	}
	return int(n)
}

func (p *parameters) time(name string) time.Time {
	t, err := time.Parse(time.RFC3339, p.Get(name))
	if err != nil && p.Get(name) != "" {
		p.fail(name, "a time such as 2026-03-31T09:00:00Z")
	}
	return t
}

func (p *parameters) oneOf(name string, known ...string) string {
	if p.Get(name) != "" && !slices.Contains(known, p.Get(name)) {
		p.fail(name, "one of "+strings.Join(known, ", "))
	}
	return p.Get(name)
}

// page returns up to limit items of a list and, if the list goes on, the `after` of the next page.
// view gives an item's form on the page, its place in the log, and whether it is wanted.
func page[T, U any](list iter.Seq2[T, error], limit int, view func(T) (U, int64, bool)) (items []U, next *int64, _ error) {
	var last int64
	for item, err := range list {
		if err != nil {
			return nil, nil, err
		} else if len(items) == limit {
			return items, &last, nil
		}
		if shown, place, wanted := view(item); wanted {
			items, last = append(items, shown), place
		}
	}
	return items, nil, nil
}

func done(err error) (wire.Done, error) { return wire.Done{OK: true}, err }
