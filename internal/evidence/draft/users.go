package draft

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bridle/bridle/internal/evidence/history"
)

// users holds the ids of those for whom calls were made, in lower case. One may look like any
// other word, folder or channel, and may stand in another user's call.
type users map[string]bool

func (u users) add(e *history.Entry) {
	if e.Call != nil {
		u[strings.ToLower(e.User)] = true
	} else if e.Event != nil {
		u[strings.ToLower(e.Event.User)] = true
	}
}

// within reports whether a text has an id as one or more of its words.
func (u users) within(text string) bool {
	text = strings.ToLower(text)
	starts, ends := []int{0}, []int{len(text)}
	for i, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			starts, ends = append(starts, i, i+len(string(r))), append(ends, i)
		}
	}
	return slices.ContainsFunc(starts, func(start int) bool {
		return slices.ContainsFunc(ends, func(end int) bool { return start < end && u[text[start:end]] })
	})
}

// removeFrom gives up each bound that would quote an id.
func (u users) removeFrom(d *Draft) {
	if u.within(d.agent) {
		d.agent = "*"
	}
	for _, t := range d.tools {
		for _, a := range t.arguments {
			if u.within(a.name) {
				a.free, t.overflowed = true, t.overflowed || roleOf(a.name) != ""
			}
			for word := range a.choices {
				a.free = a.free || u.within(word)
			}
		}
		if slices.ContainsFunc(t.touches.patterns, u.within) {
			t.runs.missed++ // A command's redirects need those patterns.
		}
		for _, c := range []*cover{&t.sendsTo, &t.runs, &t.touches} {
			if slices.ContainsFunc(c.patterns, u.within) {
				*c = cover{missed: t.calls}
			}
		}
	}
}
