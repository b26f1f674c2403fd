package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bridle/bridle/intent"
)

// A target is a server, or replicas, that decide the samples.
type target struct {
	name      string
	addresses []string
	// request and answer are formats, of a sample's JSON and of the text that shows an action.
	path, apiKey, request, answer string
}

// A result is a rate in requests a second, and two of their latencies.
type result struct {
	rate     float64
	p50, p99 time.Duration
}

// An exchange is a request's bytes, and what its answer must hold.
type exchange struct{ request, answer []byte }

func (t target) exchange(s sample) exchange {
	body := fmt.Sprintf(t.request, s.json())
	const head = "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d"
	return exchange{fmt.Appendf(nil, head+"\r\n\r\n%s", t.path, t.apiKey, len(body), body), fmt.Appendf(nil, t.answer, s.want)}
}

// load sends count requests in all, each when its connection's last was answered, and checks every answer.
// It writes bytes that were made ahead, so as to leave the cores to the server.
func (t target) load(samples []sample, connections, count int) (result, error) {
	var exchanges []exchange
	for _, s := range samples {
		exchanges = append(exchanges, t.exchange(s))
	}
	var group errgroup.Group
	var sent atomic.Int64
	latencies, start := make([]time.Duration, count), time.Now()
	for i := range connections {
		group.Go(func() error {
			conn, err := net.Dial("tcp", t.addresses[i%len(t.addresses)])
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			answers := bufio.NewReader(conn)
			for n := int(sent.Add(1)) - 1; n < count && err == nil; n = int(sent.Add(1)) - 1 {
				asked := time.Now()
				err = exchanges[n%len(exchanges)].over(conn, answers)
				latencies[n] = time.Since(asked)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, fmt.Errorf("%s: %w", t.name, err)
	}
	took := time.Since(start)
	slices.Sort(latencies)
	return result{float64(count) / took.Seconds(), latencies[count/2], latencies[count*99/100]}, nil
}

func (e exchange) over(conn net.Conn, answers *bufio.Reader) error {
	if _, err := conn.Write(e.request); err != nil {
		return err
	}
	response, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !bytes.Contains(body, e.answer)) {
		return fmt.Errorf("got %d %s, and want %s", response.StatusCode, body, e.answer)
	}
	return err
}

// allowed is what is timed on servers, so that every call is charged to a budget.
var allowed = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.want != intent.Allow })

// compare has the targets take turns, and returns each one's medians.
func compare(targets []target, connections, count int) ([]result, error) {
	rates, p50s, p99s := make([][]float64, len(targets)), make([][]time.Duration, len(targets)), make([][]time.Duration, len(targets))
	for range rounds {
		for i, t := range targets {
			r, err := t.load(allowed, connections, count)
			if err != nil {
				return nil, err
			}
			rates[i], p50s[i], p99s[i] = append(rates[i], r.rate), append(p50s[i], r.p50), append(p99s[i], r.p99)
		}
	}
	results := make([]result, len(targets))
	for i := range targets {
		results[i] = result{median(rates[i]), median(p50s[i]), median(p99s[i])}
	}
	return results, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
