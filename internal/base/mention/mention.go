// Package mention finds a person's id, or a session's name, within other text.
package mention

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Distinct reports whether an id is long enough that text which has it is likely to mean it. 42 and ann are not.
func Distinct(id string) bool { return len(id) >= 6 }

// In reports whether text has id with no letter or digit on either side.
func In(text, id string) bool { return index(text, id) >= 0 }

// Replace returns text with a label in place of each mention of id.
func Replace(text, id, label string) string {
	var out strings.Builder
	for at := index(text, id); at >= 0; at = index(text, id) {
		out.WriteString(text[:at] + label)
		text = text[at+len(id):]
	}
	return out.String() + text
}

func index(text, id string) int {
	for from := 0; id != ""; from++ {
		at := strings.Index(text[from:], id)
		if at < 0 {
			break
		}
		from += at
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(id):])
		if !joins(before) && !joins(after) {
			return from
		}
	}
	return -1
}

// joins leaves out the scripts that put no space between words.
func joins(r rune) bool {
	return unicode.IsDigit(r) || unicode.IsLetter(r) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
