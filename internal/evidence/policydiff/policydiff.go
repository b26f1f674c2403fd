// Package policydiff says how the text of two versions of a policy differs, part by part.
// Layout, comments and the order of keys are no difference.
package policydiff

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

// Edits takes two objects as canonical JSON.
func Edits(old, next []byte) []intent.Edit {
	var m mixer
	m.policy(jsonv.Own(old), jsonv.Own(next))
	return m.edits
}

// Mix returns old with some of the Edits made, which take chooses by their places in that list.
func Mix(old, next []byte, take func(edit int) bool) []byte {
	m := mixer{take: take}
	return m.policy(jsonv.Own(old), jsonv.Own(next)).Canonical()
}

// A mixer lists the edits between two versions, and builds one that has those it is to take. With no take, that is none.
type mixer struct {
	take  func(int) bool
	edits []intent.Edit
}

func (x *mixer) policy(old, next jsonv.Value) jsonv.Value {
	mixed := old
	for _, m := range members(old, next) {
		both := func(kind jsonv.Kind) bool {
			return len(m.old.Items())+len(m.next.Items()) > 0 &&
				(m.old.Kind == kind || m.old.Kind == jsonv.Missing) && (m.next.Kind == kind || m.next.Kind == jsonv.Missing)
		}
		var part jsonv.Value
		switch {
		case both(jsonv.Array):
			part = orNothing(jsonv.NewArray(x.list(elementOf(m.key), m.old.Items(), m.next.Items())))
		case both(jsonv.Object):
			part = orNothing(x.object(m))
		default:
			part = x.edit(m.key, m.old, m.next)
		}
		mixed = mixed.With(m.key, part)
	}
	return mixed
}

func (x *mixer) object(m member) jsonv.Value {
	mixed := map[string]jsonv.Value{}
	for i, key := range m.old.Keys() {
		mixed[key] = m.old.Items()[i]
	}
	for _, inner := range members(m.old, m.next) {
		mixed[inner.key] = x.edit(m.key+"."+inner.key, inner.old, inner.next)
	}
	maps.DeleteFunc(mixed, func(_ string, v jsonv.Value) bool { return v.Kind == jsonv.Missing })
	var keys []string
	var items []jsonv.Value
	for key, item := range mixed {
		keys, items = append(keys, key), append(items, item)
	}
	return jsonv.NewObject(keys, items)
}

// orNothing leaves out a list or an object that is empty.
func orNothing(v jsonv.Value) jsonv.Value {
	if len(v.Items()) == 0 {
		return jsonv.Value{}
	}
	return v
}

// edit lists one, and returns the side of it that is taken.
func (x *mixer) edit(part string, old, next jsonv.Value) jsonv.Value {
	x.edits = append(x.edits, edit(part, old, next))
	if x.take != nil && x.take(len(x.edits)-1) {
		return next
	}
	return old
}

func edit(part string, old, next jsonv.Value) intent.Edit {
	return intent.Edit{Part: part, Old: string(old.Canonical()), New: string(next.Canonical())}
}

func list(label func(items []jsonv.Value, at int) string, old, next []jsonv.Value) []intent.Edit {
	var m mixer
	m.list(label, old, next)
	return m.edits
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
func (x *mixer) list(label func(items []jsonv.Value, at int) string, old, next []jsonv.Value) (mixed []jsonv.Value) {
	a, b := newSequence(old), newSequence(next)
	for a.at < len(old) || b.at < len(next) {
		switch inNew, inOld := b.distance(a), a.distance(b); {
		case inNew == 0:
			mixed = append(mixed, old[a.at])
			a.at, b.at = a.at+1, b.at+1
		case inNew == math.MaxInt && inOld == math.MaxInt:
			mixed = append(mixed, x.edit(label(next, b.at), old[a.at], next[b.at]))
			a.at, b.at = a.at+1, b.at+1
		case inNew > inOld:
			mixed = append(mixed, x.edit(label(old, a.at), old[a.at], jsonv.Value{}))
			a.at++
		default:
			mixed = append(mixed, x.edit(label(next, b.at), jsonv.Value{}, next[b.at]))
			b.at++
		}
	}
	return slices.DeleteFunc(mixed, func(v jsonv.Value) bool { return v.Kind == jsonv.Missing })
}

func elementOf(name string) func(items []jsonv.Value, at int) string {
	return func(items []jsonv.Value, at int) string {
		return strings.TrimSpace(fmt.Sprintf("%s[%d] %s", name, at, items[at].Get("id").Text))
	}
}
