package wire

import (
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/rules/call"
)

// These request headers of POST /guard let a caller's call be decided as it would be on a store. Each value is
// a form, as in a URL's query. A server that does not know one still gives a safe answer.
const (
	// Located says that the body's host and cwd were filled in. Its cwd is the one that the caller gave.
	Located = "Bridle-Located"
	// Masks says that the tool may be unable to take a mask. It maps the ID of each that the
	// caller has tried to "fits" or "no". The answer to a call that needs another is an UntriedMask.
	Masks = "Bridle-Masks"
	// Fault has the call recorded as bad input, with its cause as the reason.
	Fault = "Bridle-Fault"
)

// CodeUntriedMask is the code of an UntriedMask.
const CodeUntriedMask = "untried_mask"

// An UntriedMask asks a caller whether its tool could take a mask. Nothing has been recorded or spent.
type UntriedMask struct {
	// ID is the same for masks that are.
	ID string `json:"id"`
	call.Mask
}

func (e UntriedMask) Error() string { return e.Unwrap().Error() }

// Unwrap makes it a refusal.
func (UntriedMask) Unwrap() error {
	return refusal.New(CodeUntriedMask, "repeat the call, and say in %s whether the tool can take this mask", Masks)
}
