// Package policydiff says how the text of two versions of a policy differs, part by part.
// Layout, comments and the order of keys are no difference.
package policydiff

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// Edits takes two objects as canonical JSON.
func Edits(old, next []byte) (edits []intent.Edit) {
	for _, m := range members(jsonv.Own(old), jsonv.Own(next)) {
		both := func(kind jsonv.Kind) bool {
			return len(m.old.Items())+len(m.next.Items()) > 0 &&
				(m.old.Kind == kind || m.old.Kind == jsonv.Missing) && (m.next.Kind == kind || m.next.Kind == jsonv.Missing)
		}
		switch {
		case both(jsonv.Array):
			edits = append(edits, list(elementOf(m.key), m.old.Items(), m.next.Items())...)
		case both(jsonv.Object):
			for _, inner := range members(m.old, m.next) {
				edits = append(edits, edit(m.key+"."+inner.key, inner.old, inner.next))
			}
		default:
			edits = append(edits, edit(m.key, m.old, m.next))
		}
	}
	return edits
}

func edit(part string, old, next jsonv.Value) intent.Edit {
	return intent.Edit{Part: part, Old: string(old.Canonical()), New: string(next.Canonical())}
}

type member struct {
	key       string
	old, next jsonv.Value
}

// members merges two objects whose keys are sorted, and keeps the members that differ.
func members(a, b jsonv.Value) (differing []member) {
	find := func(v jsonv.Value, key string) jsonv.Value {
		if at, ok := slices.BinarySearch(v.Keys(), key); ok {
			return v.Items()[at]
		}
		return jsonv.Value{}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Keys(), b.Keys())))) {
		if m := (member{key, find(a, key), find(b, key)}); !jsonv.Equal(m.old, m.next) {
			differing = append(differing, m)
		}
	}
	return differing
}

// A sequence knows where each of its texts next occurs.
type sequence struct {
	texts  []string
	places map[string][]int
	at     int
}

func newSequence(items []jsonv.Value) *sequence {
	s := &sequence{places: map[string][]int{}}
	for i, item := range items {
		text := string(item.Canonical())
		s.texts, s.places[text] = append(s.texts, text), append(s.places[text], i)
	}
	return s
}

// distance is how far ahead in s the next text of other lies, or -1 if other has ended.
func (s *sequence) distance(other *sequence) int {
	if other.at == len(other.texts) {
		return -1
	}
	places := s.places[other.texts[other.at]]
	if i, _ := slices.BinarySearch(places, s.at); i < len(places) {
		return places[i] - s.at
	}
	return math.MaxInt
}

// list shows an element that has moved as removed and added, since order may matter. A part
// is named by its place in the new list, or if it is removed in the old.
func list(label func(items []jsonv.Value, at int) string, old, next []jsonv.Value) (edits []intent.Edit) {
	a, b := newSequence(old), newSequence(next)
	for a.at < len(old) || b.at < len(next) {
		switch inNew, inOld := b.distance(a), a.distance(b); {
		case inNew == 0:
			a.at, b.at = a.at+1, b.at+1
		case inNew == math.MaxInt && inOld == math.MaxInt:
			edits = append(edits, intent.Edit{Part: label(next, b.at), Old: a.texts[a.at], New: b.texts[b.at]})
			a.at, b.at = a.at+1, b.at+1
		case inNew > inOld:
			edits = append(edits, intent.Edit{Part: label(old, a.at), Old: a.texts[a.at]})
			a.at++
		default:
			edits = append(edits, intent.Edit{Part: label(next, b.at), New: b.texts[b.at]})
			b.at++
		}
	}
	return edits
}

func elementOf(name string) func(items []jsonv.Value, at int) string {
	return func(items []jsonv.Value, at int) string {
		return strings.TrimSpace(fmt.Sprintf("%s[%d] %s", name, at, items[at].Get("id").Text))
	}
}
