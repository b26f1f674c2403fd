// Package remote does over HTTP what package core does on a store, with the same methods.
// It never repeats a request by itself: a release whose answer was lost must not happen twice.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/telemetry"
	"github.com/bridle/bridle/internal/gate/wire"
)

// Config says how to reach a server.
type Config struct {
	Server, APIKey string
	// Agent, if set, is named in calls that name none, so that another agent's key is noticed.
	Agent string
	// Transport may be nil.
	Transport http.RoundTripper
}

// A Client is safe for concurrent use.
type Client struct {
	config Config
	http   *http.Client
}

// timeout bounds a request that asks for no long work.
const timeout = time.Minute

// maxAnswer bounds an answer that is held in memory whole.
const maxAnswer = 64 << 20

// New checks c, and makes no request.
func New(c Config) (*Client, error) {
	u, err := url.Parse(c.Server)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, refusal.Plain(errors.New("the server's URL must be like https://bridle.example.com, with no user or query"))
	}
	c.Server, c.APIKey = strings.TrimRight(c.Server, "/"), strings.TrimSpace(c.APIKey)
	if c.APIKey == "" {
		return nil, refusal.Plain(errors.New("a server needs an API key from `bridle keys add`; set BRIDLE_API_KEY, or APIKey in Go"))
	}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok && c.Transport == nil {
		own := standard.Clone()
		own.MaxIdleConnsPerHost = own.MaxIdleConns
		c.Transport = own
	}
	// A redirect would carry the key, and the decision, somewhere that nobody configured.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{c, &http.Client{Transport: c.Transport, CheckRedirect: stay}}, nil
}

// As returns a client that acts for the holder of another key, over the same connections.
func (c *Client) As(apiKey string) *Client {
	acting := *c
	acting.config.APIKey = apiKey
	return &acting
}

// Store says where the server is, for people.
func (c *Client) Store() string { return c.config.Server }

// Close drops idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// failed says what went wrong on the way to the server, in words that follow its URL. The agent's side knows that already.
func (c *Client) failed(format string, args ...any) error {
	return refusal.Plain(fmt.Errorf("server %s%w", c.config.Server, fmt.Errorf(format, args...)))
}

// An httpRequest's header and body may be nil.
type httpRequest struct {
	method, path string
	header       http.Header
	body         []byte
}

// open returns the body of a success. Any other answer is an error, with its problem document if it has one.
func (c *Client) open(ctx context.Context, r httpRequest) (_ io.ReadCloser, p wire.Problem, _ error) {
	out, err := http.NewRequestWithContext(ctx, r.method, c.config.Server+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, p, err
	}
	maps.Copy(out.Header, r.header)
	out.Header.Set("Authorization", "Bearer "+c.config.APIKey)
	out.Header.Set("Content-Type", "application/json")
	if parent := telemetry.Parent(ctx); parent != "" {
		out.Header.Set(telemetry.Header, parent)
	}
	response, err := c.http.Do(out)
	if err != nil {
		return nil, p, c.failed(": %w; check that it is running at that address", cmp.Or(errors.Unwrap(err), err))
	}
	success := http.StatusOK
	if r.path == "/changes" { // A proposal is all that is created.
		success = http.StatusCreated
	}
	if response.StatusCode == success {
		return response.Body, p, nil
	}
	defer response.Body.Close()
	if json.UnmarshalRead(io.LimitReader(response.Body, 16<<20), &p) != nil || p.Code == "" {
		return nil, p, c.failed(" answered %d, and not as Bridle does; check the URL", response.StatusCode)
	}
	return nil, p, &intent.Error{Code: p.Code, Message: p.Detail}
}

// exchange sends a body as it is, and decodes the answer.
func exchange[Out any](ctx context.Context, c *Client, limit time.Duration, r httpRequest) (out Out, _ wire.Problem, _ error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answer, p, err := c.open(ctx, r)
	if err != nil {
		return out, p, err
	}
	defer answer.Close()
	err = json.UnmarshalRead(http.MaxBytesReader(nil, answer, maxAnswer), &out)
	if _, long := errors.AsType[*http.MaxBytesError](err); long {
		return *new(Out), p, c.failed(": its answer is longer than the limit of %d MiB", maxAnswer>>20)
	} else if err != nil {
		return *new(Out), p, c.failed(": its answer was cut short, or is not Bridle's")
	}
	return out, p, nil
}

func get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	out, _, err := exchange[Out](ctx, c, timeout, httpRequest{method: http.MethodGet, path: path})
	return out, err
}

// pages yields the items of a list whose path already has a query. It ends after an error.
func pages[P, T any](ctx context.Context, c *Client, path string, after int64, split func(P) ([]T, *int64)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for next := &after; next != nil; {
			page, err := get[P](ctx, c, fmt.Sprint(path, "&after=", *next))
			if err != nil {
				yield(*new(T), err)
				return
			}
			var items []T
			items, next = split(page)
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func post[Out, In any](ctx context.Context, c *Client, path string, in In) (Out, error) {
	out, _, err := postWithin[Out](ctx, c, timeout, path, in)
	return out, err
}

func postWithin[Out, In any](ctx context.Context, c *Client, limit time.Duration, path string, in In) (out Out, p wire.Problem, _ error) {
	body, err := jsonv.Marshal(in)
	if err != nil { // which may quote the input
		return out, p, refusal.New(intent.CodeBadInput,
			"the request is not strict JSON; look for invalid UTF-8, a repeated key or a malformed number")
	}
	return exchange[Out](ctx, c, limit, httpRequest{http.MethodPost, path, nil, body})
}

// tell is post for a route that answers no more than that it is done.
func tell[In any](ctx context.Context, c *Client, path string, in In) error {
	done, err := post[wire.Done](ctx, c, path, in)
	if err == nil && !done.OK {
		return c.failed(": its answer is not Bridle's")
	}
	return err
}

// Ready says why the server cannot decide, if it cannot.
func (c *Client) Ready(ctx context.Context) error {
	_, err := get[wire.Done](ctx, c, "/readyz")
	return err
}
