// Package share divides a server among the agents that use it, so that none can shut out or starve the others.
//
// What a client can keep for as long as it likes, a place or the bytes of a body, comes from a pool, and is refused at
// once to an agent that is over its share. What the server gives back by itself, its cores, the memory of its work and
// its connections to the store, is waited for in turns.
//
// An entrance calls Enter for each request, Hold as its body arrives, Work before it parses that, and Leave at the end.
package share

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
)

// A Resource is something that agents share. Its text suits a metric's label.
type Resource string

// The resources.
const (
	Requests Resource = "requests"
	Waits    Resource = "waits"
	Bytes    Resource = "bytes"
	Turns    Resource = "turns"
)

// Over is a refusal with the code busy.
type Over struct {
	// Agent is the one that has too much. If that is not the Asker, the text does not name it.
	Agent, Asker string
	Of           Resource
}

func (o *Over) Error() string {
	what := map[Resource]string{
		Requests: "requests in progress", Waits: "calls that wait for people", Bytes: "bodies and answers in transit", Turns: "the server's time",
	}[o.Of]
	if o.Agent == "" || o.Agent != o.Asker {
		return fmt.Sprintf("the server is at its limit of %s; try again shortly", what)
	}
	return fmt.Sprintf("agent %s is over its share of %s; let its other requests end, and try again", o.Agent, what)
}

// Unwrap returns the refusal.
func (o *Over) Unwrap() error { return &intent.Error{Code: intent.CodeBusy, Message: o.Error()} }

// Config gives the totals.
type Config struct {
	// Requests bounds the requests in progress, and apart from that those which wait for people.
	Requests int
	// Body is the size of the largest body, in bytes.
	Body int
}

const (
	// bodies is how many of the largest size may be in transit at once.
	bodies = 16
	// leastBody keeps a low limit on bodies from starving answers, which it does not bound.
	leastBody = 4 << 20
	// freeBytes come with a place.
	freeBytes = 8 << 10
	// waitBytes is how much of its body a waiting call keeps for one place.
	waitBytes = 64 << 10
)

// Shares is safe for concurrent use.
type Shares struct {
	body int64
	// memory and reads bound all agents' turns together.
	memory, reads *semaphore.Weighted

	mu                     sync.Mutex
	requests, waits, bytes pool
	// agents has all who have ever entered, which are no more than have had keys.
	agents map[string]*agent
	open   map[*Request]struct{}
	// latest are the last two agents to enter, the very last first.
	latest [2]*agent
}

// An agent's count of open requests and its time are guarded by Shares.mu.
type agent struct {
	name    string
	open    int
	entered time.Time
	lanes
}

// New returns shares of which none is taken.
func New(c Config) *Shares {
	body := int64(max(c.Body, leastBody))
	return &Shares{
		body: body, memory: semaphore.NewWeighted(allMemory * body), reads: semaphore.NewWeighted(allReads),
		requests: newPool(Requests, int64(c.Requests)), waits: newPool(Waits, int64(c.Requests)), bytes: newPool(Bytes, bodies*body),
		agents: map[string]*agent{}, open: map[*Request]struct{}{},
	}
}

// A Request is what one request has of its agent's share. It is for one goroutine. A nil Request is a person's, who needs no share.
type Request struct {
	shares *Shares
	agent  *agent
	key    string
	end    func(cause error)
	// place is the pool that its places are from.
	place         *pool
	places, bytes int64
	turn          turn
}

// Enter gives a request a place, or returns an *Over. All keys of an agent have one share. end is for End
// to call: it must make the request end soon, and must not block. It is not called after Leave.
func (s *Shares) Enter(name, key string, end func(cause error)) (*Request, error) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.named(name)
	if err := s.requests.take(a, 1); err != nil {
		return nil, err
	}
	if s.latest[0] != a {
		s.latest = [2]*agent{a, s.latest[0]}
	}
	r := &Request{shares: s, agent: a, key: key, end: end, place: &s.requests, places: 1}
	a.open++
	a.entered, s.open[r] = now, struct{}{}
	return r, nil
}

func (s *Shares) named(name string) *agent {
	if s.agents[name] == nil {
		s.agents[name] = &agent{name: name, lanes: newLanes(s.body)}
	}
	return s.agents[name]
}

// Hold says how many bytes the request now keeps in all, of its body or its answer. It returns an *Over if they do not fit.
func (r *Request) Hold(size int) error { return r.hold(size, false) }

// Count returns a body whose bytes are added to held, and so to the share, as they arrive. Past the share, reading fails with an *Over.
func (r *Request) Count(body io.Reader, held *int) io.Reader { return counted{r, body, held} }

type counted struct {
	request *Request
	from    io.Reader
	held    *int
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	if over := c.request.Hold(*c.held + n); over != nil {
		return 0, over
	}
	*c.held += n
	return n, err
}

// Owe is Hold for an answer that cannot be refused, since its call has been decided. The agent's later requests pay for any excess.
func (r *Request) Owe(size int) { _ = r.hold(size, true) }

func (r *Request) hold(size int, owed bool) error {
	want := max(int64(size)-freeBytes, 0)
	if r == nil || want == r.bytes {
		return nil
	}
	s := r.shares
	s.mu.Lock()
	defer s.mu.Unlock()
	if owed || want < r.bytes {
		s.bytes.add(r.agent, want-r.bytes)
	} else if err := s.bytes.take(r.agent, want-r.bytes); err != nil {
		return err
	}
	r.bytes = want
	return nil
}

// Wait trades all that the request has for a place among those that wait for people, where it may keep the text of its body.
// After an *Over it is as it was.
func (r *Request) Wait() error {
	if r == nil {
		return nil
	}
	s, places := r.shares, 1+r.bytes/waitBytes
	s.mu.Lock()
	err := s.waits.take(r.agent, places)
	if err == nil {
		r.giveBack()
		r.place, r.places = &s.waits, places
	}
	s.mu.Unlock()
	if err == nil {
		r.Rest()
	}
	return err
}

func (r *Request) giveBack() {
	r.place.add(r.agent, -r.places)
	r.shares.bytes.add(r.agent, -r.bytes)
	r.places, r.bytes = 0, 0
}

// Leave gives everything back. Call it once.
func (r *Request) Leave() {
	if r == nil {
		return
	}
	r.Rest()
	r.shares.mu.Lock()
	defer r.shares.mu.Unlock()
	r.giveBack()
	r.agent.open--
	delete(r.shares.open, r)
}

// InProgress counts the requests that have a place and do not wait for people.
func (s *Shares) InProgress() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests.used
}

// Keys lists the keys that have requests open.
func (s *Shares) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := map[string]bool{}
	for r := range s.open {
		keys[r.key] = true
	}
	return slices.Collect(maps.Keys(keys))
}

// End ends the open requests of a key.
func (s *Shares) End(key string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.open {
		if r.key == key {
			r.end(cause)
		}
	}
}

// Stranger runs fn, a read of the store for somebody who is not known yet. All of those together have the turns of one agent.
func (s *Shares) Stranger(ctx context.Context, fn func() error) error {
	s.mu.Lock()
	r := &Request{shares: s, agent: s.named("")}
	s.mu.Unlock()
	if err := r.Read(ctx, 0); err != nil {
		return err
	}
	defer r.Rest()
	return fn()
}
