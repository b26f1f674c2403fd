package engine

import (
	"context"
	"fmt"

	"github.com/bridle/bridle/internal/base/refusal"
)

// A Ticket stands for an answer that is on its way to the store.
type Ticket[Answer any] struct {
	job    *job
	answer Answer
	// cause is the fault in the input, if any.
	cause error
	// failed makes the answer for when the job was not committed.
	failed func(error) Answer
}

// finished is the job of a ticket that needs nothing stored.
var finished = func() *job {
	j := &job{ctx: context.Background(), done: make(chan struct{})}
	close(j.done)
	return j
}()

// Ready reports whether Wait would return at once.
func (t *Ticket[Answer]) Ready() bool {
	select {
	case <-t.job.done:
		return true
	default:
		return false
	}
}

// Wait returns the answer once what it rests on is durable. With an error, which is bad
// input or a failure of the store, a decision is a block.
func (t *Ticket[Answer]) Wait() (Answer, error) {
	err := t.job.wait()
	if err == nil {
		return t.answer, t.cause
	}
	if t.cause != nil && !refusal.Is(err) {
		err = fmt.Errorf("%s (and this could not be recorded: %w)", t.cause.Error(), err)
	}
	return t.failed(err), err
}
