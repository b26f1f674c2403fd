package access

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
)

// maxBatch bounds how long one commit keeps other processes waiting.
const maxBatch = 1000

var errClosed = errors.New("the store has been closed")

// A Batch is one transaction, shared by the jobs that were waiting when it began.
type Batch struct {
	*ledger.Tx
	// Who is the principal of the job that is running, as they now are.
	Who identity.Principal
	// BeforeCommit runs after the batch's last job. It is the engine's to set.
	BeforeCommit func()
}

// View returns the store as the batch has left it so far.
func (b *Batch) View() View {
	return View{State: b.State(), Store: b.Store, Table: b.Table, Now: b.Now, Clock: b.Clock, Who: b.Who}
}

// A job runs inside a batch, and sees what the jobs before it did.
type job struct {
	ctx  context.Context
	run  func(*Batch) error
	done chan struct{}
	// owner names its principal.
	owner string
	err   error
	// taken is set by whichever comes sooner: the batch, or the caller giving up.
	taken atomic.Bool
}

// wait returns nil once what the job wrote is durable. A caller can give up on a job until
// it runs, and no later, so that the log holds no release which nobody was told of.
func (j *job) wait() error {
	select {
	case <-j.done:
	case <-j.ctx.Done():
		if j.taken.CompareAndSwap(false, true) {
			return context.Cause(j.ctx)
		}
		<-j.done
	}
	return j.err
}

// A queue commits each principal's jobs in the order of their submission, many to one sync. Principals take turns.
type queue struct {
	mu      sync.RWMutex
	closed  bool
	jobs    chan *job
	drained chan struct{}
	// turns is for the goroutine that commits.
	turns turns
}

func startQueue(log *ledger.Writer) *queue {
	q := &queue{jobs: make(chan *job, 2*maxBatch), drained: make(chan struct{})}
	go func() {
		defer close(q.drained)
		for first := range q.jobs {
			q.turns.add(first)
			for q.turns.waiting > 0 {
				q.commit(log)
			}
		}
	}()
	return q
}

// submit blocks while the queue is full.
func (q *queue) submit(ctx context.Context, owner string, run func(*Batch) error) *job {
	j := &job{ctx: ctx, owner: owner, run: run, done: make(chan struct{})}
	q.mu.RLock()
	defer q.mu.RUnlock()
	if q.closed {
		j.err = errClosed
		close(j.done)
		return j
	}
	select {
	case q.jobs <- j:
	case <-ctx.Done():
	}
	return j
}

func (q *queue) commit(log *ledger.Writer) {
	var jobs []*job
	gather := func() {
		for q.turns.waiting < maxBatch && len(q.jobs) > 0 {
			q.turns.add(<-q.jobs)
		}
	}
	gather() // so that if the store is down, all who wait are refused at once
	err := log.Write(context.Background(), func(tx *ledger.Tx) error {
		b := &Batch{Tx: tx, BeforeCommit: func() {}}
		for len(jobs) < maxBatch {
			if q.turns.waiting == 0 { // Jobs that are just about to come can still share this sync.
				runtime.Gosched()
			}
			gather()
			next := q.turns.next()
			if next == nil {
				break
			}
			j := q.turns.take(next)
			jobs = append(jobs, j)
			if j.ctx.Err() != nil || !j.taken.CompareAndSwap(false, true) {
				j.err = context.Cause(j.ctx)
				continue
			}
			start := time.Now()
			j.err = j.run(b)
			next.spent += time.Since(start)
			if j.err != nil && !refusal.Is(j.err) {
				return j.err
			}
		}
		b.BeforeCommit()
		return nil
	})
	if err != nil {
		jobs = append(jobs, q.turns.drain()...)
	}
	q.turns.carryOver()
	for _, j := range jobs {
		if err != nil {
			j.err = err
		}
		close(j.done)
	}
}

func (q *queue) close() {
	q.mu.Lock()
	if !q.closed {
		q.closed = true
		close(q.jobs)
	}
	q.mu.Unlock()
	<-q.drained
}
