package telemetry

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Collector is where one signal goes. It is safe for concurrent use.
type Collector struct {
	// Host is all of its URL that may be logged.
	Host     string
	url      string
	header   http.Header
	gzip     bool
	client   http.Client
	resource resource
}

// Timeout bounds one request.
func (c *Collector) Timeout() time.Duration { return c.client.Timeout }

// A Rebuff is an answer other than 2xx.
type Rebuff struct {
	Status int
	wait   time.Duration
}

func (r Rebuff) Error() string { return fmt.Sprintf("it answered %d", r.Status) }

// SendLogs makes one attempt. rejected counts the events that the collector has received and will never take.
func (c *Collector) SendLogs(ctx context.Context, events []Event) (rejected int64, _ error) {
	return c.post(ctx, newLogsRequest(c.resource, events))
}

func (c *Collector) post(ctx context.Context, message any) (rejected int64, _ error) {
	body, err := c.encode(message)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, body)
	if err != nil {
		return 0, errors.New("its URL cannot be requested")
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	if c.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	answer, err := c.client.Do(request)
	if err != nil {
		return 0, cmp.Or(errors.Unwrap(err), err) // without the URL
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		seconds, _ := strconv.ParseUint(answer.Header.Get("Retry-After"), 10, 32) // With none, or a date, the usual pause applies.
		return 0, Rebuff{answer.StatusCode, time.Duration(seconds) * time.Second}
	}
	var r response
	_ = json.UnmarshalRead(io.LimitReader(answer.Body, 64<<10), &r) // A success may have no body.
	return int64(r.PartialSuccess.Spans + r.PartialSuccess.Logs), nil
}

func (c *Collector) encode(message any) (*bytes.Buffer, error) {
	body := new(bytes.Buffer)
	if !c.gzip {
		return body, json.MarshalWrite(body, message, jsontext.AllowInvalidUTF8(true))
	}
	zipped := gzip.NewWriter(body)
	return body, errors.Join(json.MarshalWrite(zipped, message, jsontext.AllowInvalidUTF8(true)), zipped.Close())
}

type count uint32

func (c *count) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseUint(strings.Trim(string(text), `"`), 10, 32)
	*c = count(n)
	return err
}

// passing reports whether OTLP has a request repeated after a failure.
func passing(failure error) bool {
	r, answered := errors.AsType[Rebuff](failure)
	return !answered || slices.Contains([]int{429, 502, 503, 504}, r.Status)
}

// Backoff is how long to wait after so many failures in a row: about a second, doubling to 30, or up to five minutes if the collector asks.
func Backoff(failures int, latest error) time.Duration {
	pause := min(time.Second<<min(failures-1, 5), 30*time.Second)
	r, _ := errors.AsType[Rebuff](latest)
	return max(pause/2+rand.N(pause/2), min(r.wait, 5*time.Minute))
}

// Sleep reports whether a time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
