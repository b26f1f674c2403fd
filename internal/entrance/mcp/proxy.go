// Package mcp stands between an MCP client and one server. It relays JSON-RPC messages as
// they came, and changes one only to refuse a call, mask its arguments or hide a tool. It
// never translates, so it works with any revision that the two ends share.
package mcp

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// Config says how to guard a server.
type Config struct {
	// Source names the server, whose tools are pinned under that name.
	Source string
	// Session is that of every call and result. A connection is not a conversation, and what
	// one server returns may steer a call to another, so none is made up.
	Session string
	// Cwd is the folder that relative paths in calls are taken from.
	Cwd string
	// Describe says what this machine knows about a call.
	Describe func(tool string, args jsonv.Value) *intent.Host
	// Wait is how long a held call waits for people.
	Wait   time.Duration
	Limits intent.Limits
	Log    *slog.Logger
}

// A proxy holds what all of one server's connections share.
type proxy struct {
	Config
	// reports are outcomes on their way to the log.
	reports sync.WaitGroup

	mu sync.Mutex
	// undecided holds the calls that a cancellation could still keep from running.
	undecided map[*request]bool
	// hidden holds the tools that were kept from a client, and tasks the calls that go on at the server.
	hidden map[owned]bool
	tasks  map[owned]*request
}

// An owned name means something to the holder of one API key.
type owned struct{ owner, name string }

// maxOpen bounds each of the proxy's tables, and the unanswered requests of one connection.
const maxOpen = 4096

func newProxy(c Config) *proxy {
	return &proxy{Config: c, undecided: map[*request]bool{}, hidden: map[owned]bool{}, tasks: map[owned]*request{}}
}

// maxReply bounds a server's message, which may hold a file or an image.
func maxReply(l intent.Limits) int { return 8 * l.Bytes }

// reportEvery gathers outcomes into one commit, so that few calls wait behind that of the call before.
const reportEvery = 5 * time.Millisecond

// conclude records how a request ended, if it was a released call. The client need not wait for that.
func (p *proxy) conclude(r *request, outcome intent.Outcome) {
	if record := r.record.Swap(0); record != 0 {
		p.reports.Go(func() {
			time.Sleep(time.Until(time.Now().Truncate(reportEvery).Add(reportEvery)))
			if err := r.gate.Report(context.Background(), record, outcome); err != nil {
				p.Log.Error("an outcome was not recorded", "record", record, "error", err)
			}
		})
	}
}

// close comes after every connection has been closed.
func (p *proxy) close() {
	p.mu.Lock()
	for _, r := range p.tasks {
		p.conclude(r, intent.Unknown)
	}
	p.mu.Unlock()
	p.reports.Wait()
}
