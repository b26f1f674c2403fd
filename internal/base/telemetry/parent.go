// Package telemetry speaks the little of OpenTelemetry that Bridle needs: W3C's traceparent, and spans and
// logs as OTLP's JSON over HTTP. It uses no SDK, since each hook's start and each first build would pay for one.
package telemetry

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Header carries a caller's trace, in HTTP and in MCP's _meta.
const Header = "traceparent"

// A parent is the caller's span. The zero parent is none.
type parent struct {
	trace, span string
	flags       uint8
}

// These are the flags that W3C defines. Others are not passed on.
const (
	sampled       = 1
	randomTraceID = 2
)

type parentKey struct{}

var traceparent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-|$)`)
})

// WithParent returns a context whose decisions join the trace in a traceparent. One that is malformed is ignored.
func WithParent(ctx context.Context, text string) context.Context {
	if text == "" {
		return ctx
	}
	m := traceparent().FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return ctx
	}
	version, trace, span, more := m[1], m[2], m[3], m[5] != ""
	if version == "ff" || version == "00" && more || strings.Trim(trace, "0") == "" || strings.Trim(span, "0") == "" {
		return ctx
	}
	flags, _ := strconv.ParseUint(m[4], 16, 8) // It is two hex digits.
	return context.WithValue(ctx, parentKey{}, parent{trace, span, uint8(flags) & (sampled | randomTraceID)})
}

func parentOf(ctx context.Context) parent {
	p, _ := ctx.Value(parentKey{}).(parent)
	return p
}

// Parent returns the traceparent to pass on, or "".
func Parent(ctx context.Context) string {
	p := parentOf(ctx)
	if p.trace == "" {
		return ""
	}
	return "00-" + p.trace + "-" + p.span + "-0" + strconv.Itoa(int(p.flags))
}

// Join returns a request whose context has the trace that its header names. With several headers it has none, as W3C asks.
func Join(r *http.Request) *http.Request {
	values := r.Header.Values(Header)
	if len(values) != 1 {
		return r
	}
	return r.WithContext(WithParent(r.Context(), values[0]))
}
