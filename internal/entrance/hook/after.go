package hook

import (
	"context"
	"fmt"
	"os"
)

// conclude reports a result to its session, and the outcome of the call that it answers.
func (r *run) conclude(ctx context.Context) error {
	var err error
	if r.fault != nil {
		err = r.Gate.Unread(ctx, "", r.session())
	} else {
		err = r.Gate.Saw(ctx, r.seen())
	}
	if err != nil {
		return err
	}
	record, err := take(r.notes.call(r.event, r.Gate.Store(), r.input()))
	if record == 0 {
		return err
	}
	return r.Gate.Report(ctx, record, r.outcome())
}

// catchUp tells the session of a result whose own hook failed.
func (r *run) catchUp(ctx context.Context) error {
	note := r.notes.unread(r.event)
	if _, err := os.Stat(note); err != nil {
		return unlessMissing(err)
	}
	if err := r.Gate.Unread(ctx, "", r.session()); err != nil {
		return fmt.Errorf("reporting an earlier result: %w", err)
	}
	return unlessMissing(os.Remove(note))
}
