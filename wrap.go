package bridle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
)

var (
	// ErrBlocked matches a *RefusedError for a call that was blocked.
	ErrBlocked = errors.New("blocked")
	// ErrHeld matches a *RefusedError for a call that waits for a person.
	ErrHeld = errors.New("held for approval")
	// ErrUnrecorded says that a wrapped tool ran, and that its outcome could not be recorded.
	// The tool's own result and error come with it. Do not run it again.
	ErrUnrecorded = errors.New("the tool ran, but its outcome was not recorded")
)

// A RefusedError says that a wrapped tool did not run. Its text is fit to show to the model.
type RefusedError struct {
	Decision Decision
	// Err is why the call could not be judged, recorded or put to the approver, if so.
	Err error
}

func (e *RefusedError) kind() error {
	if e.Decision.Action == Hold {
		return ErrHeld
	}
	return ErrBlocked
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%v: %s", e.kind(), strings.Join(e.Decision.Reasons, "; "))
}

// Is matches ErrBlocked or ErrHeld.
func (e *RefusedError) Is(target error) bool { return target == e.kind() }

// Unwrap returns Err.
func (e *RefusedError) Unwrap() error { return e.Err }

// Wrap returns fn behind the guard. Each call is the intent base, with the argument as its
// Args, so A must be a struct or a map that encoding/json makes an object of.
//
// A refused call returns a *RefusedError. A released one runs fn on a fresh value decoded
// from the released bytes, so it gets nothing that was not judged: no unexported field, and
// no change that the caller makes meanwhile. A number in an `any` arrives as a json.Number,
// with all its digits. Then the outcome is recorded, as unknown if fn panics or times out.
func Wrap[A, R any](h *Harness, base Intent, fn func(context.Context, A) (R, error)) func(context.Context, A) (R, error) {
	return func(ctx context.Context, arg A) (result R, err error) {
		released, d, err := admit(ctx, h, base, arg)
		if !d.Released() {
			return result, &RefusedError{d, err}
		}
		outcome := intent.Unknown
		defer func() {
			if failed := h.Report(context.WithoutCancel(ctx), d, outcome); failed != nil {
				err = errors.Join(err, fmt.Errorf("%w: %w", ErrUnrecorded, failed))
			}
		}()
		result, err = fn(ctx, released)
		outcome = outcomeOf(err)
		return result, err
	}
}

// admit decides a call of a wrapped tool, and returns the argument to run it with.
func admit[A any](ctx context.Context, h *Harness, in Intent, arg A) (released A, d Decision, err error) {
	if in.Args, err = json.Marshal(arg); err == nil {
		released, err = decode[A](in.Args)
	}
	if err != nil {
		// The cause is left out, since it may quote a value.
		d, err = h.engine.Reject(ctx, in.ID, fmt.Errorf("args of type %T cannot be written as JSON and read back", arg)).Wait()
		return released, d, err
	}
	var masked A
	d, err = h.engine.Guard(ctx, in, func(args []byte) bool {
		var misfit error // such as a card number in an int, which cannot hold its mask
		masked, misfit = decode[A](args)
		return misfit == nil
	})
	if d.Action == Redact {
		released = masked
	}
	return released, d, err
}

func decode[A any](args []byte) (value A, err error) {
	if len(args) > 0 {
		dec := json.NewDecoder(bytes.NewReader(args))
		dec.UseNumber()
		err = dec.Decode(&value)
	}
	return value, err
}

func outcomeOf(err error) intent.Outcome {
	switch {
	case err == nil:
		return intent.Succeeded
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return intent.Unknown
	}
	return intent.Failed
}
