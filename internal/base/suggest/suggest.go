// Package suggest words the fix for a misspelt name.
package suggest

import (
	"fmt"
	"strings"
)

// Fix returns `did you mean "x"?` if one of known is close to word, and else lists them.
func Fix(word string, known []string) string {
	if best := closest(word, known, min(len(word)/3+1, 3)); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(known, ", ")
}

// Slip returns the known name that word is surely a slip for, or "".
func Slip(word string, known []string) string { return closest(word, known, 1+len(word)/7) }

func closest(word string, known []string, within int) string {
	word = simplify(word)
	best, least := "", within+1
	for _, name := range known {
		simple := simplify(name)
		if len(word) > 2*len(simple)+4 {
			continue
		}
		if d := distance(word, simple); d < least && d < len(simple) {
			best, least = name, d
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func simplify(word string) string { return separators.Replace(strings.ToLower(word)) }

// distance counts the insertions, deletions and substitutions that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
