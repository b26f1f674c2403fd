package proxy

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/relay"
	"github.com/bridle/bridle/internal/gate"
)

// keyHeaders are where providers take a key, besides Authorization. The first stands for the query's too.
var keyHeaders = []string{"X-Goog-Api-Key", "X-Api-Key", "Api-Key"}

// credential returns a client's key, and the header for a key like it.
func credential(r *http.Request) (header, key string) {
	if key := relay.Bearer(r.Header); key != "" {
		return "Authorization", key
	}
	for _, header := range keyHeaders {
		if key := strings.TrimSpace(r.Header.Get(header)); key != "" {
			return header, key
		}
	}
	return keyHeaders[0], r.URL.Query().Get("key")
}

// stay lists the headers that cross in neither direction: those about one connection or one spelling of the body,
// and those that could make a request another than the one that was read.
var stay = []string{
	"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate", "Te", "Trailer", "Transfer-Encoding",
	"Upgrade", "Expect", "Alt-Svc", "Accept-Encoding", "Content-Encoding", "Content-Length", "Content-Type", "Cookie", "Set-Cookie",
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url",
}

func copyHeaders(to, from http.Header) {
	for name, values := range from {
		if !slices.Contains(stay, name) && !strings.HasPrefix(name, "Bridle-") {
			to[name] = slices.Clone(values)
		}
	}
}

// maxBody bounds a request's body and an answer, in bytes.
func (p *proxy) maxBody() int { return gate.ResultFactor * p.Limits.Bytes }

// decoded returns a body without its compression.
func decoded(h http.Header, body io.Reader) (io.Reader, error) {
	switch strings.ToLower(strings.Join(h.Values("Content-Encoding"), ",")) {
	case "", "identity":
		return body, nil
	case "gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, errEncoding
}

var errEncoding = &failure{
	http.StatusUnsupportedMediaType, intent.CodeBadInput, "the body's Content-Encoding is not gzip or deflate; turn its compression off",
}

func (x *exchange) readAll(h http.Header, body io.Reader) ([]byte, error) {
	body, err := decoded(h, body)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(x.guest.Count(body), int64(x.maxBody())+1))
	if len(text) > x.maxBody() {
		return nil, x.tooLong()
	}
	return text, err
}

func (x *exchange) tooLong() error {
	return refusal.New(intent.CodeTooLarge, "the body is %v; send less, or raise --max-bytes", textio.TooLongError(x.maxBody()))
}

func (x *exchange) readBody() ([]byte, error) {
	if x.in.ContentLength > int64(x.maxBody()) {
		return nil, x.tooLong()
	}
	_ = x.out.control.SetReadDeadline(time.Now().Add(2 * relay.IOTimeout)) // A test's connection may have no deadlines.
	body, err := x.readAll(x.in.Header, x.in.Body)
	if err != nil && !refusal.Is(err) && !errors.Is(err, errEncoding) {
		return nil, refusal.New(intent.CodeBadInput, "the body could not be read to its end")
	}
	if err == nil {
		_ = x.out.control.SetReadDeadline(time.Time{})
	}
	return body, err
}

// target is the upstream's URL for the client's. A version that both have is given once.
func (x *exchange) target() *url.URL {
	target, query := *x.Upstream.URL, x.in.URL.Query()
	base := strings.TrimSuffix(target.Path, "/")
	if first, _, _ := strings.Cut(x.in.URL.Path[1:], "/"); strings.HasPrefix(first, "v1") {
		base = strings.TrimSuffix(base, "/"+first)
	}
	for name := range query {
		// Google's own parameters can change the method, or leave fields out of the answer.
		if strings.HasPrefix(name, "$") || name == "fields" || name == "callback" || x.door != nil && (name == "key" || name == "access_token") {
			query.Del(name)
		}
	}
	maps.Copy(query, target.Query())
	target.Path, target.RawPath, target.RawQuery = base+x.in.URL.Path, "", query.Encode()
	return &target
}

// send passes the client's request on, with this body.
func (x *exchange) send(ctx context.Context, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, x.in.Method, x.target().String(), bytes.NewReader(body))
	if err != nil {
		return nil, upstreamFailure(errors.New("the request's path cannot be used"))
	}
	copyHeaders(request.Header, x.in.Header)
	if len(body) > 0 {
		// A charset of the client's choosing would have the provider read other text than was judged.
		request.Header.Set("Content-Type", "application/json")
	}
	if x.door != nil {
		x.setCredential(request.Header)
	}
	response, err := x.Upstream.Send(request, x.door != nil)
	if err != nil {
		return nil, upstreamFailure(err)
	}
	return response, nil
}

// setCredential puts the proxy's own where the client had its Bridle key.
func (x *exchange) setCredential(h http.Header) {
	for _, name := range append([]string{"Authorization"}, keyHeaders...) {
		h.Del(name)
	}
	switch header, _ := credential(x.in); {
	case x.Upstream.Token == "":
	case header == "Authorization":
		h.Set(header, "Bearer "+x.Upstream.Token)
	default:
		h.Set(header, x.Upstream.Token)
	}
}

func (x *exchange) readAnswer(response *http.Response) ([]byte, error) {
	body, err := x.readAll(response.Header, response.Body)
	if err != nil {
		return nil, upstreamFailure(fmt.Errorf("the provider's answer: %w", err))
	}
	return body, nil
}

// relayWhole gives the client an answer that can hold no call, as it is.
func (x *exchange) relayWhole(response *http.Response, body []byte) {
	x.out.adopt(response.Header)
	if kind := response.Header.Get("Content-Type"); kind != "" {
		x.out.w.Header().Set("Content-Type", kind)
	}
	if response.StatusCode/100 != 2 {
		body = x.withoutToken(body)
	}
	x.out.whole(response.StatusCode, body)
}

// withoutToken takes the proxy's own credential out of a provider's error, which may quote it.
func (x *exchange) withoutToken(text []byte) []byte {
	if x.Upstream.Token == "" {
		return text
	}
	return bytes.ReplaceAll(text, []byte(x.Upstream.Token), []byte("[REDACTED:key]"))
}
