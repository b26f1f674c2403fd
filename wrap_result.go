package bridle

import (
	"context"
	"errors"
	"fmt"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// screen reports what a wrapped tool returned, and puts what the model may see in its place.
// If it fails, the model sees neither, since its session was not told of them.
func screen[R any](ctx context.Context, h *Harness, in Intent, result *R, failure *error) error {
	if !h.gate.Traces() {
		return nil
	}
	e := Event{Kind: intent.Result, Agent: in.Agent, Session: in.Session, User: in.User, Tool: in.Tool, Args: in.Args}
	e.Text = resultText(*result)
	events, mark := []Event{e}, ""
	if *failure != nil { // What a failed call returns is no data to rely on.
		mark = provenance.ProseMark
		events[0].Text, e.Text = mark+e.Text, mark+(*failure).Error()
		events = append(events, e)
	}
	shown, err := h.gate.Saw(ctx, events...)
	switch {
	case *failure == nil:
	case err != nil:
		*failure = maskedError{"the tool failed, and its error is withheld", *failure}
	case shown[1].Withheld:
		*failure = maskedError{"the tool failed. " + shown[1].Text, *failure}
	case shown[1].Text != "":
		*failure = maskedError{shown[1].Text[len(mark):], *failure}
	}
	if err != nil || shown[0].Text != "" {
		original := *result
		*result = *new(R)
		if err == nil && (shown[0].Withheld || !parseResult(shown[0].Text[len(mark):], original, result)) {
			*failure = errors.Join(*failure, withheld(shown[0]))
		}
	}
	return err
}

func withheld(seen intent.Observation) error {
	if seen.Withheld {
		return maskedError{seen.Text, ErrWithheld}
	}
	return maskedError{"[Bridle withheld this result: it carries what the policy masks, and its type cannot hold the mask.]", ErrWithheld}
}

func resultText[R any](result R) string {
	switch v := any(result).(type) {
	case string:
		return v
	case []byte:
		return string(v)
	}
	if text, err := encode(result); err == nil {
		return string(text)
	}
	return fmt.Sprintf("%+v", result)
}

// parseResult undoes resultText for a value like original, and reports whether it could.
func parseResult[R any](text string, original R, result *R) (ok bool) {
	switch any(original).(type) {
	case string:
		*result, ok = any(text).(R)
	case []byte:
		*result, ok = any([]byte(text)).(R)
	default:
		if value, err := decode[R]([]byte(text)); err == nil {
			*result, ok = value, true
		}
	}
	return ok
}
