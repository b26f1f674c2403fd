// Package suggest words the fix for a misspelt name, or for another word in its place.
package suggest

import (
	"fmt"
	"strings"
)

// Fix returns `did you mean "x"?` if one of known is close to word, and else lists them.
func Fix(word string, known []string) string {
	if best := closest(word, known, min(len(word)/3+1, 3), 1); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(known, ", ")
}

// Near returns the known name that word is likely a slip for, or "". It is for advice.
func Near(word string, known []string) string { return closest(word, known, 1+len(word)/7, 1) }

// Slip is Near with a swap of neighbours counted as two edits. Loaders refuse files on its word,
// so it must never find more than it does: files that load would stop loading.
func Slip(word string, known []string) string { return closest(word, known, 1+len(word)/7, 2) }

func closest(word string, known []string, within, swap int) string {
	word = simplify(word)
	best, least := "", within+1
	for _, name := range known {
		simple := simplify(name)
		if len(word) > 2*len(simple)+4 {
			continue
		}
		d := distance(word, simple, swap)
		// Of two that are as close, the one with as many letters wins: "get" is "gte", and not "gt".
		breaksTie := d == least && best != "" && len(simple) == len(word) && len(simplify(best)) != len(word)
		if (d < least || breaksTie) && d < len(simple) {
			best, least = name, d
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func simplify(word string) string { return separators.Replace(strings.ToLower(word)) }

// distance counts the insertions, deletions and substitutions that turn a into b. A swap of neighbours counts as swap.
func distance(a, b string, swap int) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			diagonal := old[j]
			if a[i] != b[j] {
				diagonal++
			}
			row[j+1] = min(diagonal, row[j]+1, old[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+swap)
			}
		}
	}
	return row[len(b)]
}
