package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// An Upstream is a server that speaks Streamable HTTP.
type Upstream struct {
	url       *url.URL
	token     string
	transport *http.Transport
}

// NewUpstream checks a server's URL. The token, if any, is the bearer credential that it is sent.
func NewUpstream(address, token string) (*Upstream, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, errors.New("--upstream must be a URL like https://mcp.example.com/mcp, with any credential in BRIDLE_UPSTREAM_TOKEN")
	}
	t := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: ioTimeout}
	return &Upstream{u, token, t}, nil
}

// String leaves out the query, which may hold a key.
func (u *Upstream) String() string { return u.url.Scheme + "://" + u.url.Host + u.url.Path }

// Local reports whether the server is on this machine.
func (u *Upstream) Local() bool { return isLoopback(u.url.Hostname()) }

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// send makes one request. It follows no redirect, and a challenge is about our credential, so
// both are errors: neither is the client's to act on.
func (u *Upstream) send(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, u.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	if body != nil {
		// A charset of the client's choosing would have the server read other text than was judged.
		header.Set("Content-Type", "application/json")
	}
	if u.token != "" {
		header.Set("Authorization", "Bearer "+u.token)
	}
	response, err := u.transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", u, cmp.Or(errors.Unwrap(err), err))
	case response.StatusCode == http.StatusUnauthorized:
		err = fmt.Errorf("%s refused the proxy's credential; set BRIDLE_UPSTREAM_TOKEN", u)
	case response.StatusCode/100 == 3:
		err = fmt.Errorf("%s redirects; give --upstream the URL that it leads to", u)
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, err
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

// addressedToUs reports whether a request is addressed to this proxy, by no web page but one of its
// own hosts'. A page can point a name of its own at us, but not an address.
func addressedToUs(r *http.Request, names []string) bool {
	known := func(host string) bool {
		return isLoopback(host) || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
	}
	for _, origin := range r.Header.Values("Origin") {
		if u, err := url.Parse(origin); err != nil || !known(u.Hostname()) {
			return false
		}
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	return known(host) || net.ParseIP(host) != nil
}

// checkRouting refuses headers that name another call than the body does, since what lies
// between here and the server may route by them.
func checkRouting(h http.Header, m message) *fault {
	want := map[string]string{"Mcp-Method": m.method()}
	if subjects[m.method()] != "" {
		want["Mcp-Name"] = m.subject()
	}
	for name, value := range want {
		if slices.ContainsFunc(h.Values(name), func(got string) bool { return decodeHeader(got) != value }) {
			return &fault{codeHeader, "the header " + name + " differs from the body"}
		}
	}
	return nil
}

const base64Open, base64Close = "=?base64?", "?="

func decodeHeader(value string) string {
	if inner, ok := strings.CutPrefix(value, base64Open); ok && strings.HasSuffix(inner, base64Close) {
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(inner, base64Close)); err == nil {
			return string(text)
		}
	}
	return value
}

func encodeHeader(text string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, unsafe) || strings.HasPrefix(text, base64Open) {
		return base64Open + base64.StdEncoding.EncodeToString([]byte(text)) + base64Close
	}
	return text
}

// maskHeaders masks the copies of a message's subject and arguments that travel as headers. They are known by their
// values, which needs no schema.
func maskHeaders(h http.Header, m, masked message) {
	if m.subject() != masked.subject() && h.Get("Mcp-Name") != "" {
		h.Set("Mcp-Name", encodeHeader(masked.subject()))
	}
	masks := map[string]string{}
	collectMasks(masks, m.params().Get("arguments"), masked.params().Get("arguments"))
	for name, values := range h {
		for i, value := range values {
			if mask, ok := masks[decodeHeader(value)]; ok && strings.HasPrefix(name, "Mcp-Param-") {
				values[i] = encodeHeader(mask)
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
