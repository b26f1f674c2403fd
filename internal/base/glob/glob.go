// Package glob matches names against patterns in which * is any run of characters and
// nothing else is special. Callers that ignore case lower both sides.
package glob

import (
	"slices"
	"strings"
)

// A Glob is a pattern.
type Glob string

// Literal reports whether g matches one name alone.
func (g Glob) Literal() bool { return !strings.Contains(string(g), "*") }

// Match reports whether g matches all of name.
func (g Glob) Match(name string) bool {
	part, pattern, starred := strings.Cut(string(g), "*")
	if !starred {
		return name == part
	}
	name, ok := strings.CutPrefix(name, part)
	for ok {
		part, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(name, part)
		}
		// The earliest place for a part leaves the most for the rest, so nothing is retried.
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

// Overlaps reports whether some name matches both globs.
func (g Glob) Overlaps(h Glob) bool {
	if g.Literal() || h.Literal() {
		return g.Literal() && h.Match(string(g)) || h.Literal() && g.Match(string(h))
	}
	// With a star in each, whatever lies between their ends can be put one after the other.
	a, b := strings.Split(string(g), "*"), strings.Split(string(h), "*")
	endA, endB := a[len(a)-1], b[len(b)-1]
	return (strings.HasPrefix(a[0], b[0]) || strings.HasPrefix(b[0], a[0])) && (strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// Any reports whether one of globs matches name.
func Any(globs []Glob, name string) bool {
	return slices.ContainsFunc(globs, func(g Glob) bool { return g.Match(name) })
}

// An Index finds the globs that match a name without trying them all: each is kept
// under the longer of its literal start and its literal end. The zero Index is empty.
type Index struct {
	whole        map[string][]entry
	starts, ends affixes
}

type entry struct {
	glob Glob
	id   int
}

type affixes struct {
	entries map[string][]entry
	lengths []int // of the keys of entries, ascending
}

// Add keeps g under id. An id may have several globs.
func (x *Index) Add(g Glob, id int) {
	text := string(g)
	if g.Literal() {
		x.whole = addEntry(x.whole, text, entry{g, id})
		return
	}
	s := &x.starts
	key, _, _ := strings.Cut(text, "*")
	if end := text[strings.LastIndex(text, "*")+1:]; len(end) > len(key) {
		s, key = &x.ends, end
	}
	s.entries = addEntry(s.entries, key, entry{g, id})
	if at, found := slices.BinarySearch(s.lengths, len(key)); !found {
		s.lengths = slices.Insert(s.lengths, at, len(key))
	}
}

func addEntry(m map[string][]entry, key string, e entry) map[string][]entry {
	if m == nil {
		m = map[string][]entry{}
	}
	m[key] = append(m[key], e)
	return m
}

// Find returns the ids that have a glob matching name, ascending and each once.
// It reuses the memory of buffer.
func (x *Index) Find(name string, buffer []int) []int {
	ids := collect(buffer[:0], x.whole[name], name)
	for _, n := range x.starts.lengths {
		if n <= len(name) {
			ids = collect(ids, x.starts.entries[name[:n]], name)
		}
	}
	for _, n := range x.ends.lengths {
		if n <= len(name) {
			ids = collect(ids, x.ends.entries[name[len(name)-n:]], name)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func collect(ids []int, entries []entry, name string) []int {
	for _, e := range entries {
		if e.glob.Match(name) {
			ids = append(ids, e.id)
		}
	}
	return ids
}
