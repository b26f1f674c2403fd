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
	// An agent with more than flood requests open is slowed further: its small work is followed by a pause too.
	flood = 8 * abreast
	// Larger work goes one at a time. It and each read are followed by a pause that is so many times as long, up to longestPause.
	pauseFactor, longestPause = 3, 3 * time.Second
	// Nor does it come faster than this, by the size of its body. Storing 4 MiB keeps the store's lock for about 20 ms, and
	// at this pace that delays about one in a hundred of the others' calls.
	perMiB = 400 * time.Millisecond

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
	paced, floods := r.pacing()
	if !paced && !reads && cost < light {
		return nil
	}
	waiting, cancel := context.WithTimeoutCause(ctx, patience, &Over{Agent: r.agent.name, Asker: r.agent.name, Of: Turns})
	defer cancel()
	if !r.queue(waiting, cost, reads, paced, floods) {
		r.Rest()
		return context.Cause(waiting)
	}
	return nil
}

// pacing reports whether the agent has company, and whether it floods the server.
func (r *Request) pacing() (paced, floods bool) {
	r.shares.mu.Lock()
	defer r.shares.mu.Unlock()
	other := r.shares.latest[0]
	if other == r.agent {
		other = r.shares.latest[1]
	}
	return other != nil && time.Since(other.entered) < company, r.agent.open > flood
}

// queue goes through the lanes in one order, the agent's own before those that are shared, so that no two requests wait for each other.
func (r *Request) queue(ctx context.Context, cost int64, reads, paced, floods bool) bool {
	s, a := r.shares, r.agent
	var memory int64
	if cost >= light {
		memory = min(cost, mostMemory*s.body)
	}
	// Memory comes before pace, since a parked request may keep it for long.
	if memory > 0 {
		if a.memory.Acquire(ctx, memory) != nil {
			return false
		}
		r.turn.kept = memory / 2
		r.atPark(func() { a.memory.Release(memory - memory/2) })
	}
	ok := true
	switch {
	case paced && cost >= large:
		ok = r.takeWithPause(ctx, a.large, 1) && (!reads || r.take(ctx, a.reads, 1))
	case paced && reads:
		ok = r.takeWithPause(ctx, a.reads, ownReads/2)
	case paced:
		ok = r.takeUntilLapse(ctx, a.small, min(1+cost/light, abreast), floods)
	case reads:
		ok = r.take(ctx, a.reads, 1)
	}
	return ok && (memory == 0 || r.take(ctx, s.memory, memory)) && (!reads || r.take(ctx, s.reads, 1))
}

func (r *Request) atPark(release func()) { r.turn.running = append(r.turn.running, release) }

func (r *Request) take(ctx context.Context, lane *semaphore.Weighted, n int64) bool {
	if lane.Acquire(ctx, n) != nil {
		return false
	}
	r.atPark(func() { lane.Release(n) })
	return true
}

func (r *Request) takeWithPause(ctx context.Context, lane *semaphore.Weighted, n int64) bool {
	if lane.Acquire(ctx, n) != nil {
		return false
	}
	start, least := time.Now(), time.Duration(r.bytes)*perMiB>>20
	r.atPark(func() {
		took := time.Since(start)
		time.AfterFunc(min(max(pauseFactor*took, least-took), longestPause), func() { lane.Release(n) })
	})
	return true
}

func (r *Request) takeUntilLapse(ctx context.Context, lane *semaphore.Weighted, n int64, pause bool) bool {
	if lane.Acquire(ctx, n) != nil {
		return false
	}
	start, lapsed := time.Now(), time.AfterFunc(lapse, func() { lane.Release(n) })
	r.atPark(func() {
		switch took := time.Since(start); {
		case !lapsed.Stop():
		case pause:
			lapsed.Reset(min(pauseFactor*took, lapse-took))
		default:
			lane.Release(n)
		}
	})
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
