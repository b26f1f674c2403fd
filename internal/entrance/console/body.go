package console

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
)

// maxBody bounds a body, but for a correction.
const maxBody = 64 << 10

// takes makes a handler of a function from JSON to JSON.
func takes[In, Out any](serve func(*exchange, In) (Out, error)) handler {
	return func(x *exchange) error {
		limit := maxBody
		if x.as != nil {
			limit += x.Core.Limits().Bytes
		}
		body, err := io.ReadAll(http.MaxBytesReader(x.w, x.Body, int64(limit)))
		if _, long := errors.AsType[*http.MaxBytesError](err); long {
			return refusal.New(intent.CodeTooLarge, "that is longer than the limit of %d bytes", limit)
		}
		var in In
		if err != nil || jsonv.UnmarshalExactly(body, &in) != nil {
			return refusal.New(intent.CodeBadInput, "the request cannot be read; reload the page")
		}
		out, err := serve(x, in)
		if err != nil {
			return err
		}
		return reply(x, out)
	}
}

func reply[T any](x *exchange, value T) error {
	text, err := jsonv.Marshal(value)
	if err == nil {
		x.send(http.StatusOK, "application/json", text)
	}
	return err
}

func (x *exchange) send(status int, kind string, body []byte) {
	x.w.Header().Set("Content-Type", kind)
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // The browser may have gone.
}

// param returns a query's parameter as visible text, which any database can compare.
func (x *exchange) param(name string) string {
	return textio.Visible(strings.TrimSpace(x.URL.Query().Get(name)))
}

// seq returns a parameter that is a place in the log, or 0.
func (x *exchange) seq(name string) int64 {
	n, _ := strconv.ParseUint(x.param(name), 10, 62)
	return int64(n)
}

// with returns the page's own address with one parameter changed, or dropped if it is empty.
func (x *exchange) with(name, value string) string {
	query := x.URL.Query()
	if query.Del(name); value != "" {
		query.Set(name, value)
	}
	return strings.TrimSuffix(x.URL.Path+"?"+query.Encode(), "?")
}
