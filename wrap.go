package bridle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
)

var (
	// ErrBlocked matches a *RefusedError for a call that was blocked.
	ErrBlocked = errors.New("blocked")
	// ErrHeld matches a *RefusedError for a call that waits for a person.
	ErrHeld = errors.New("held for approval")
	// ErrWithheld says that a wrapped tool ran, and that a rule on results keeps what it returned from the model.
	// The error's text is fit to show in its place.
	ErrWithheld = errors.New("the result is withheld")
	// ErrUnrecorded says that a wrapped tool ran, and that its outcome could not be recorded.
	// Do not run it again. Its result and error come too. If provenance could not be told of them,
	// the result and the error's text are withheld; errors.Is and errors.As still find the error.
	// They find the store's failure too, of which the text says nothing.
	ErrUnrecorded = errors.New("the tool ran, but its outcome was not recorded")
)

// A RefusedError says that a wrapped tool did not run. Its text is fit to show to the model.
type RefusedError struct {
	Decision Decision
	// Err is why the call could not be judged, recorded or put to the approver, if so. It is for your log:
	// it may give the store's address or path.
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
// Args, so A must be a struct or a map that encoding/json makes an object of. Give text
// as a string: a []byte becomes base64, in which the detectors see no secret.
//
// A refused call returns a *RefusedError. A released one runs fn on a fresh value decoded
// from the released bytes, so it gets nothing that was not judged: no unexported field, and
// no change that the caller makes meanwhile. A number in an `any` arrives as a json.Number,
// with all its digits. Then the outcome is recorded, as unknown if fn panics or times out.
// If the policy has provenance on or remembers results, the result or the error is reported to the session.
//
// Rules on results apply to both. A masked result is decoded afresh from its JSON. One that is withheld, or whose
// type cannot hold its masks, becomes the zero R and an error that matches ErrWithheld.
func Wrap[A, R any](h *Harness, base Intent, fn func(context.Context, A) (R, error)) func(context.Context, A) (R, error) {
	return func(ctx context.Context, arg A) (result R, err error) {
		in := within(ctx, base)
		released, d, err := admit(ctx, h, &in, arg)
		if !d.Released() {
			return result, &RefusedError{d, err}
		}
		outcome := intent.Unknown
		defer func() {
			ctx := context.WithoutCancel(ctx)
			unseen := screen(ctx, h, in, &result, &err)
			if failed := errors.Join(unseen, h.Report(ctx, d, outcome)); failed != nil {
				err = errors.Join(err, fmt.Errorf("%w: %w", ErrUnrecorded, refusal.Discreet(failed)))
			}
		}()
		result, err = fn(ctx, released)
		outcome = outcomeOf(err)
		return result, err
	}
}

// A maskedError is a tool's error with another text.
type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.err }

// admit decides a call of a wrapped tool, filling in its Args, and returns the argument to run it with.
func admit[A any](ctx context.Context, h *Harness, in *Intent, arg A) (released A, d Decision, err error) {
	if in.Args, err = encode(arg); err == nil {
		released, err = decode[A](in.Args)
	}
	if err != nil { // which may quote a value
		d, err = h.gate.Refuse(ctx, in.ID, fmt.Errorf("args: a %T cannot be written as JSON and read back", arg))
		return released, d, err
	}
	d, err = h.gate.GuardTyped(ctx, *in, func(m call.Mask) bool {
		_, misfit := decode[A](m.Args) // such as a card number in an int, which cannot hold its mask
		return misfit == nil
	})
	if d.Action == Redact {
		released, _ = decode[A](d.Args) // It fits.
	}
	return released, d, err
}

func encode[A any](value A) ([]byte, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return text.Bytes(), err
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
