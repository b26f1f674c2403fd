package engine

import (
	"fmt"

	"github.com/bridle/bridle/internal/guard"
)

// A Refusal is a request that was understood and turned down, with the store in good order.
type Refusal struct {
	Code    string
	Message string
}

// The codes of refusals. They are part of the API: add to them, never rename.
const (
	CodeBadInput = guard.CodeBadInput
	CodeNotFound = "not_found"
	CodeConflict = "conflict"
)

func (r *Refusal) Error() string { return r.Message }

func refuse(code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}
