package approval

import (
	"fmt"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/mention"
	"github.com/bridle/bridle/internal/base/refusal"
)

// MaxText bounds a signed reason, and a note.
const MaxText = 2000

// CheckKept refuses a reason that holds what the log must not keep for good.
func CheckKept(reason string) error {
	for _, f := range detect.Inspect(reason) {
		if f.Category == detect.Secret {
			return keptForGood(fmt.Sprintf("holds a secret (%s)", f.Kind), "leave it out")
		} else if f.Kind == "card" {
			return keptForGood("holds a card number", "leave it out")
		}
	}
	return nil
}

// CheckReason is CheckKept for a reason that is signed, and so cannot be cut short.
func CheckReason(reason string) error {
	if len(reason) > MaxText {
		return keptForGood(fmt.Sprintf("is longer than %d bytes", MaxText), "shorten it")
	}
	return CheckKept(reason)
}

// CheckUnnamed refuses a reason that has the user or the session of the call that it is about, which could then not be erased.
func CheckUnnamed(reason string, call jsonv.Value) error {
	for _, label := range []string{"user", "session"} {
		id := call.Get(label).Text
		recorded := id == call.Get("agent").Text || id == call.Get("tool").Text
		if mention.Distinct(id) && mention.In(reason, id) && !recorded {
			return keptForGood("names the call's "+label, "put that in the note, which can be erased")
		}
	}
	return nil
}

// CheckNote refuses a note that is too long.
func CheckNote(note string) error {
	if len(note) > MaxText {
		return refusal.New(intent.CodeBadInput, "the note is longer than %d bytes; shorten it", MaxText)
	}
	return nil
}

func keptForGood(fault, fix string) error {
	return refusal.New(intent.CodeBadInput, "the reason %s, and the log would keep it for good; %s", fault, fix)
}
