package mcp

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/entrance/relay"
)

// send makes one request, with the proxy's credential.
func send(ctx context.Context, u *relay.Upstream, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, u.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	if body != nil {
		// A charset of the client's choosing would have the server read other text than was judged.
		header.Set("Content-Type", "application/json")
	}
	if u.Token != "" {
		header.Set("Authorization", "Bearer "+u.Token)
	}
	return u.Send(request, true)
}

const sessionHeader = "Mcp-Session-Id"

// Headers that are not MCP's own cross only if they are listed, so no credential or cookie does.
var (
	toServer = []string{"Accept", "Last-Event-Id", "User-Agent", "Traceparent", "Tracestate", "Baggage"}
	toClient = []string{"Allow", "Cache-Control", "Retry-After", "X-Accel-Buffering"}
)

func copyHeaders(to, from http.Header, listed []string) {
	for name, values := range from {
		if strings.HasPrefix(name, "Mcp-") || slices.Contains(listed, name) {
			to[name] = slices.Clone(values)
		}
	}
}

// checkRouting refuses headers that name another call than the body does, since what lies
// between here and the server may route by them.
func checkRouting(h http.Header, m message) *fault {
	want := map[string]string{"Mcp-Method": m.method()}
	if subjects[m.method()] != "" {
		want["Mcp-Name"] = m.subject()
	}
	for name, value := range want {
		if slices.ContainsFunc(h.Values(name), func(got string) bool { return relay.DecodeHeader(got) != value }) {
			return &fault{codeHeader, "the header " + name + " differs from the body"}
		}
	}
	return nil
}

// maskHeaders masks the copies of a message's subject and arguments that travel as headers. They are known by their
// values, which needs no schema.
func maskHeaders(h http.Header, m, masked message) {
	if m.subject() != masked.subject() && h.Get("Mcp-Name") != "" {
		h.Set("Mcp-Name", relay.EncodeHeader(masked.subject()))
	}
	masks := map[string]string{}
	collectMasks(masks, m.params().Get("arguments"), masked.params().Get("arguments"))
	for name, values := range h {
		for i, value := range values {
			if mask, ok := masks[relay.DecodeHeader(value)]; ok && strings.HasPrefix(name, "Mcp-Param-") {
				values[i] = relay.EncodeHeader(mask)
			}
		}
	}
}

// collectMasks relies on masking to keep a value's shape and order.
func collectMasks(masks map[string]string, v, masked jsonv.Value) {
	if v.Text != masked.Text {
		masks[v.Text] = masked.Text
		if v.Kind == jsonv.Number {
			masks[v.Normal()] = masked.Text
		}
	}
	for i := range min(len(v.Items()), len(masked.Items())) {
		collectMasks(masks, v.Items()[i], masked.Items()[i])
	}
}
