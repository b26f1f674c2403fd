package share

import (
	"bytes"
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// Cost estimates the memory that judging a JSON text takes, in bytes. Its time goes with that. A table of numbers costs
// four times as much as prose of its size.
func Cost(text []byte) int64 {
	values := 0
	for _, mark := range []string{",", ":", "[", "{"} {
		values += bytes.Count(text, []byte(mark))
	}
	return 16*int64(len(text)) + 96*int64(values)
}

const (
	// Memory is counted in bodies of the largest size. Work that costs more than mostMemory counts as that, and so runs with no other like it.
	mostMemory, ownMemory, allMemory = 32, 36, 44
	// Work that costs less than light is not counted: its place covers it.
	light = 64 << 10
	// The reads of the store at one time. Agents leave half of the database's connections to people.
	ownReads, allReads = 4, 8

	// An agent has company for this long after another has entered. Then it is paced:
	company = 10 * time.Second
	// Work that costs less than large goes so many at a time, or fewer if it is not light.
	large, abreast = 2 << 20, 16
	// After lapse such work is taken to be waiting for something else, such as an outside detector, and lets the next begin.
	lapse = 50 * time.Millisecond
	// Larger work goes one at a time, and is followed by a pause that is so many times as long, up to longestPause.
	pauseFactor, longestPause = 3, 3 * time.Second

	// patience is how long a turn is waited for.
	patience = 20 * time.Second
)

// lanes are where an agent's requests queue behind each other. Since few get through at a time, agents take turns at what they share.
type lanes struct{ small, large, memory, reads *semaphore.Weighted }

func newLanes(body int64) lanes {
	of := semaphore.NewWeighted
	return lanes{small: of(abreast), large: of(1), memory: of(ownMemory * body), reads: of(ownReads)}
}

// A turn is what a request must give back.
type turn struct {
	// running ends at Park, and kept is the part of its agent's memory that it has until Rest.
	running []func()
	kept    int64
}

// Work waits for a turn to do what has a Cost, in place of any turn that the request has. It returns an *Over
// if none comes in time, or the cause of ctx.
func (r *Request) Work(ctx context.Context, cost int64) error { return r.begin(ctx, cost, false) }

// Read is Work that needs a connection to the store. Writes share one, and need none.
func (r *Request) Read(ctx context.Context, cost int64) error { return r.begin(ctx, cost, true) }

func (r *Request) begin(ctx context.Context, cost int64, reads bool) error {
	if r == nil {
		return nil
	}
	r.Rest()
	paced := r.hasCompany()
	if !paced && !reads && cost < light {
		return nil
	}
	waiting, cancel := context.WithTimeoutCause(ctx, patience, &Over{Agent: r.agent.name, Asker: r.agent.name, Of: Turns})
	defer cancel()
	if !r.queue(waiting, cost, reads, paced) {
		r.Rest()
		return context.Cause(waiting)
	}
	return nil
}

func (r *Request) hasCompany() bool {
	r.shares.mu.Lock()
	defer r.shares.mu.Unlock()
	other := r.shares.latest[0]
	if other == r.agent {
		other = r.shares.latest[1]
	}
	return other != nil && time.Since(other.entered) < company
}

// queue goes through the lanes in one order, the agent's own before those that are shared, so that no two requests wait for each other.
func (r *Request) queue(ctx context.Context, cost int64, reads, paced bool) bool {
	s, a, t := r.shares, r.agent, &r.turn
	take := func(lane *semaphore.Weighted, n int64) bool {
		if n == 0 {
			return true
		}
		if lane.Acquire(ctx, n) != nil {
			return false
		}
		t.running = append(t.running, func() { lane.Release(n) })
		return true
	}
	var memory, connections, ownConnections int64
	if cost >= light {
		memory = min(cost, mostMemory*s.body)
	}
	if reads {
		connections, ownConnections = 1, 1
	}
	if reads && paced {
		ownConnections = ownReads / 2
	}
	// Memory comes before pace, since a parked request may keep it for long.
	if memory > 0 {
		if a.memory.Acquire(ctx, memory) != nil {
			return false
		}
		t.running, t.kept = append(t.running, func() { a.memory.Release(memory - memory/2) }), memory/2
	}
	return take(a.reads, ownConnections) && (!paced || r.pace(ctx, cost, reads)) &&
		take(s.memory, memory) && take(s.reads, connections)
}

// pace keeps an agent from filling the cores and the write queue.
func (r *Request) pace(ctx context.Context, cost int64, reads bool) bool {
	a, t := r.agent, &r.turn
	switch {
	case cost >= large:
		if a.large.Acquire(ctx, 1) != nil {
			return false
		}
		start := time.Now()
		t.running = append(t.running, func() {
			time.AfterFunc(min(pauseFactor*time.Since(start), longestPause), func() { a.large.Release(1) })
		})
	case !reads:
		n := min(1+cost/light, abreast)
		if a.small.Acquire(ctx, n) != nil {
			return false
		}
		lapsed := time.AfterFunc(lapse, func() { a.small.Release(n) })
		t.running = append(t.running, func() {
			if lapsed.Stop() {
				a.small.Release(n)
			}
		})
	}
	return true
}

// Park ends a turn before a wait for another server. What was parsed still counts against the agent's own memory, as half its cost.
func (r *Request) Park() {
	if r == nil {
		return
	}
	for _, release := range r.turn.running {
		release()
	}
	r.turn.running = nil
}

// Rest ends the request's turn, if it has one.
func (r *Request) Rest() {
	if r == nil {
		return
	}
	r.Park()
	if r.turn.kept > 0 {
		r.agent.memory.Release(r.turn.kept)
		r.turn.kept = 0
	}
}
