package widen

import (
	"bytes"
	"cmp"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/policydiff"
	"github.com/bridle/bridle/internal/rules/policyset"
)

// workPerByte is charged for loading a policy, so that the work limit also bounds a long one with many edits.
const workPerByte = 20

// A Part is one edit between two versions, with its share in what widens. Its answer is Yes or Unknown.
type Part struct {
	intent.Edit
	Answer
}

// Parts returns the edits that widen, or may. Each is tried as the first to be made and as the last, since
// two may hide each other or need each other. All of them share one work limit, and any past that are Unknown.
func Parts(old, next *policyset.Item, beside []*policyset.Item, play Play, limits intent.Limits) (parts []Part) {
	work := maxWork
	// try compares two versions, of which the nil one is a mix. An example must hold for the real two.
	try := func(from, to *policyset.Item, take func(int) bool) Answer {
		work -= workPerByte * (len(old.Content) + len(next.Content))
		if work < 0 {
			return Answer{Widens: Unknown, Why: tooMuchWork}
		}
		mix, err := policyset.Read(next.Name, bytes.NewReader(policydiff.Mix(old.Content, next.Content, take)), next.Kind, limits)
		if err != nil {
			return Answer{Widens: Unknown, Why: "it cannot be weighed apart from the other edits"}
		}
		from, to = cmp.Or(from, mix), cmp.Or(to, mix)
		whole := map[*policyset.Item]*policyset.Item{from: old, to: next}
		return compare(from, to, beside, func(it *policyset.Item, lines []jsonv.Value, now time.Time) (intent.Decision, error) {
			return play(whole[it], lines, now)
		}, &work)
	}
	for i, edit := range policydiff.Edits(old.Content, next.Content) {
		answer := try(old, nil, func(j int) bool { return j == i })
		if answer.Widens != Yes {
			if last := try(nil, next, func(j int) bool { return j != i }); last.Widens != Unknown {
				answer = last
			}
		}
		if answer.Widens != No {
			parts = append(parts, Part{edit, answer})
		}
	}
	return parts
}
