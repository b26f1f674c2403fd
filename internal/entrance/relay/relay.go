// Package relay is what the proxies for MCP and for model APIs share of HTTP: listening, finding out whom a
// request is for, reaching the upstream, and server-sent events.
package relay

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
)

// IOTimeout is how long a client may take to send a body, or to take a part of an answer.
const IOTimeout = 30 * time.Second

// NewServer returns one with no limit on the time that an answer takes.
func NewServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: 2 * time.Minute,
	}
}

// Serve serves until ctx ends, and then gives open requests some time to finish.
func Serve(ctx context.Context, server *http.Server, listener net.Listener, grace time.Duration) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = server.Shutdown(finishing) // A stream may never end by itself.
	return server.Close()
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// AddressedToUs reports whether a request is addressed to this proxy, by no web page but one of its
// own hosts'. A page can point a name of its own at us, but not an address.
func AddressedToUs(r *http.Request, names []string) bool {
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

// Bearer returns a request's bearer credential, or "".
func Bearer(h http.Header) string {
	if scheme, key, _ := strings.Cut(h.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(key)
	}
	return ""
}

// ForWhom returns a gate with the user and the context that a request's headers give, where it has none of its own.
func ForWhom(g gate.Gate, h http.Header) (gate.Gate, error) {
	user, err := OwnHeader(h, "Bridle-User")
	given, again := OwnHeader(h, "Bridle-Context")
	if err = cmp.Or(err, again); err != nil {
		return g, err
	}
	g.User = cmp.Or(g.User, user)
	if g.Context.Kind == jsonv.Missing && h.Values("Bridle-Context") != nil {
		if g.Context, err = call.ParseContext([]byte(given)); err != nil {
			return g, fmt.Errorf("the header Bridle-Context: %w", err)
		}
	}
	return g, nil
}

// OwnHeader returns the text of one of Bridle's own headers, or "" if it is absent.
func OwnHeader(h http.Header, name string) (string, error) {
	text := DecodeHeader(h.Get(name))
	switch {
	case len(h.Values(name)) > 1:
		return "", fmt.Errorf("send the header %s once", name)
	case !utf8.ValidString(text):
		return "", fmt.Errorf("the header %s is not valid UTF-8", name)
	}
	return text, nil
}

const base64Open, base64Close = "=?base64?", "?="

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) string {
	if inner, ok := strings.CutPrefix(value, base64Open); ok && strings.HasSuffix(inner, base64Close) {
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(inner, base64Close)); err == nil {
			return string(text)
		}
	}
	return value
}

// EncodeHeader spells any text as a header's value, in the way that MCP does.
func EncodeHeader(text string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, unsafe) || strings.HasPrefix(text, base64Open) {
		return base64Open + base64.StdEncoding.EncodeToString([]byte(text)) + base64Close
	}
	return text
}

// An Upstream is the server behind a proxy.
type Upstream struct {
	URL *url.URL
	// Token, if not empty, is the proxy's own credential there.
	Token     string
	transport *http.Transport
}

// NewUpstream checks a server's URL. Its error gives example as one that would do.
func NewUpstream(address, token, example string) (*Upstream, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, fmt.Errorf("--upstream must be a URL like %s, with any credential in BRIDLE_UPSTREAM_TOKEN", example)
	}
	t := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: IOTimeout}).DialContext, TLSHandshakeTimeout: IOTimeout,
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: IOTimeout,
	}
	return &Upstream{u, token, t}, nil
}

// String leaves out the query, which may hold a key.
func (u *Upstream) String() string { return u.URL.Scheme + "://" + u.URL.Host + u.URL.Path }

// Local reports whether the server is on this machine.
func (u *Upstream) Local() bool { return isLoopback(u.URL.Hostname()) }

// Close ends its idle connections.
func (u *Upstream) Close() { u.transport.CloseIdleConnections() }

// Send makes one request. A redirect is an error, since a client that followed it would go round the proxy. So is a
// challenge to a credential that is the proxy's own, which is not the client's to act on and may quote it.
func (u *Upstream) Send(request *http.Request, ownCredential bool) (*http.Response, error) {
	response, err := u.transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", u, cmp.Or(errors.Unwrap(err), err))
	case response.StatusCode == http.StatusUnauthorized && ownCredential:
		err = fmt.Errorf("%s refused the proxy's credential; set BRIDLE_UPSTREAM_TOKEN", u)
	case response.StatusCode/100 == 3 && response.StatusCode != http.StatusNotModified:
		err = fmt.Errorf("%s redirects; give --upstream the URL that it leads to", u)
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, err
}
