// Package refusal makes and recognizes the errors that turn a request down. Any other error means
// that Bridle could not serve it.
package refusal

import (
	"context"
	"errors"
	"fmt"

	"github.com/bridle/bridle/intent"
)

// New returns an *intent.Error with one of package intent's codes.
func New(code, format string, args ...any) error {
	return &intent.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadInput returns err as a refusal of bad input, unless it is a refusal already.
func BadInput(err error) error {
	if Is(err) {
		return err
	}
	return New(intent.CodeBadInput, "%v", err)
}

// Is reports whether err is a refusal.
func Is(err error) bool {
	_, ok := errors.AsType[*intent.Error](err)
	return ok
}

// Code returns the code of a refusal, and CodeUnavailable for any other error.
func Code(err error) string {
	if refusal, ok := errors.AsType[*intent.Error](err); ok {
		return refusal.Code
	}
	return intent.CodeUnavailable
}

// ErrStore matches what Discreet makes of a failure whose cause it keeps back.
var ErrStore = errors.New("the guard's store cannot be used")

// A worded error has a text that is fit for a model or an agent's key, whatever its cause says.
type worded struct {
	text  string
	cause error
}

func (w worded) Error() string { return w.text }
func (w worded) Unwrap() error { return w.cause }

// Plain marks an error that says nothing of a store, so that Discreet leaves it as it is.
func Plain(err error) error { return worded{err.Error(), err} }

// Discreet returns err with a text that is fit for a model or an agent's key. A failure's own text may give the store's
// address, user or path, or quote SQL, so it is left for errors.As and the operator. It returns nil for nil.
func Discreet(err error) error {
	if err == nil || err == context.Canceled || err == context.DeadlineExceeded { //nolint:errorlint // Wrapped, they may name the store.
		return err
	}
	if fit, ok := errors.AsType[worded](err); ok {
		return worded{fit.text, err}
	}
	if refusal, ok := errors.AsType[*intent.Error](err); ok { // A store may have put its name around it.
		return worded{refusal.Message, err}
	}
	return worded{ErrStore.Error() + "; its operator can see why", errors.Join(ErrStore, err)}
}

// Decision is the answer to a call that could not be judged or recorded.
func Decision(code string, err error) intent.Decision {
	return intent.Decision{
		Action: intent.Block, Code: code, Error: err.Error(), Reasons: []string{err.Error()},
		Risk: intent.Risk{Factors: []intent.Factor{}}, Findings: []intent.Finding{},
	}
}
