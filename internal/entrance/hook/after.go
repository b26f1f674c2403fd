package hook

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/bridle/bridle/intent"
)

// conclude reports a result to its session, and the outcome of the call that it answers.
func (r *run) conclude(ctx context.Context) error {
	seen := r.seen()
	if r.fault != nil {
		seen = r.unread()
	}
	if err := r.observe(ctx, seen); err != nil {
		return err
	}
	record, err := take(r.notes.call(r.event, r.Backend.Store(), r.input()))
	if record == 0 {
		return err
	}
	return r.Backend.Report(ctx, record, r.outcome())
}

func (r *run) unread() intent.Event {
	return intent.Event{Kind: intent.Result, Session: r.session(), Args: notAnObject}
}

// observe takes a result that is bad input as reported, since it has counted against its session.
func (r *run) observe(ctx context.Context, e intent.Event) error {
	if !r.Backend.Traces() {
		return nil
	}
	_, err := r.Backend.Observe(ctx, e)
	refusal, refused := errors.AsType[*intent.Error](err)
	switch {
	case !refused || e.Kind != intent.Result:
	case refusal.Code == intent.CodeBadInput:
		return nil
	case refusal.Code == intent.CodeTooLarge && e.Text != "":
		return r.observe(ctx, r.unread())
	}
	return err
}

// catchUp tells the session of a result whose own hook failed.
func (r *run) catchUp(ctx context.Context) error {
	note := r.notes.unread(r.event)
	if _, err := os.Stat(note); err != nil {
		return unlessMissing(err)
	}
	if err := r.observe(ctx, r.unread()); err != nil {
		return fmt.Errorf("reporting an earlier result: %w", err)
	}
	return unlessMissing(os.Remove(note))
}
