// Package wild compares texts that may both hold wildcards. A wildcard is a control
// character, so every printable character stands for itself and nothing needs escaping.
package wild

import "strings"

// The wildcards.
const (
	// Any is any run of characters.
	Any = "\x01"
	// Star and One are a shell's * and ?, which do not match a dot that begins a name.
	Star = "\x02"
	One  = "\x03"

	// All lists them.
	All = Any + Star + One
)

// Has reports whether text holds a wildcard.
func Has(text string) bool { return strings.ContainsAny(text, All) }

// Reserved reports whether text holds a control character below U+0007. Those are kept for wildcards
// and for callers' own marks, so a user's text that has one must not be compared.
func Reserved(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < '\a' })
}

func isRun(r rune) bool { return r == rune(Any[0]) || r == rune(Star[0]) }

func isWild(r rune) bool { return isRun(r) || r == rune(One[0]) }

func skipsDotfile(pattern, name string) bool {
	return strings.HasPrefix(name, ".") && (strings.HasPrefix(pattern, Star) || strings.HasPrefix(pattern, One))
}

// Meet reports whether some text matches both a and b.
func Meet(a, b string) bool {
	if !Has(a) && !Has(b) {
		return a == b
	}
	return !skipsDotfile(a, b) && !skipsDotfile(b, a) &&
		Align([]rune(a), []rune(b), isRun, isRun, func(x, y rune) bool { return x == y || isWild(x) || isWild(y) })
}

// Covers reports whether pattern, whose wildcards are all Any, matches every text that b does.
func Covers(pattern, b string) bool {
	if !Has(pattern) {
		return pattern == b
	}
	return Align([]rune(pattern), []rune(b), isRun, nil, func(x, y rune) bool { return x == y || isRun(x) })
}

// Align reports whether two sequences can be paired off so that each pair fits. An element
// that is a run pairs with any number of the other side's, or none. runB may be nil.
func Align[T comparable](a, b []T, runA, runB func(T) bool, fits func(x, y T) bool) bool {
	// row[j] says that a[:i] can be paired off with b[:j].
	row, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	row[0] = true
	for i := 0; ; i++ {
		inRunA, alive := i < len(a) && runA(a[i]), false
		for j := range row {
			if !row[j] {
				continue
			}
			inRunB := j < len(b) && runB != nil && runB(b[j])
			pairs := i < len(a) && j < len(b) && fits(a[i], b[j])
			if inRunB || pairs && inRunA {
				row[j+1] = true
			}
			if inRunA || pairs && inRunB {
				next[j], alive = true, true
			} else if pairs {
				next[j+1], alive = true, true
			}
		}
		if i == len(a) || !alive {
			return i == len(a) && row[len(b)]
		}
		row, next = next, row
		clear(next)
	}
}
