package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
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
	return &Upstream{u, token, &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: ioTimeout}}, nil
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
	if request.Header = header; body != nil {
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
