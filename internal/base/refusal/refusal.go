// Package refusal makes and recognizes the errors that turn a request down. Any other error means
// that Bridle could not serve it.
package refusal

import (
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

// Decision is the answer to a call that could not be judged or recorded.
func Decision(code string, err error) intent.Decision {
	return intent.Decision{
		Action: intent.Block, Code: code, Error: err.Error(), Reasons: []string{err.Error()},
		Risk: intent.Risk{Factors: []intent.Factor{}}, Findings: []intent.Finding{},
	}
}
