package jsonv

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold returns a form that keys share if a tool that ignores case could confuse them.
// It joins more than strings.EqualFold does, such as i with the Turkish ı and İ.
func Fold(key string) string { return strings.Map(fold, key) }

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// SameFold reports whether Fold(a) equals Fold(b), without allocating.
func SameFold(a, b string) bool {
	for a != "" && b != "" {
		x, m := utf8.DecodeRuneInString(a)
		y, n := utf8.DecodeRuneInString(b)
		if x != y && fold(x) != fold(y) {
			return false
		}
		a, b = a[m:], b[n:]
	}
	return a == b
}
