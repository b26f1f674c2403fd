package detect

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// invisible stands for a line continuation, which joins what is on either side of it.
const invisible = '\u200b'

// decode returns the character at the start of text, and its length there. It reads
// through the escapes of JSON, YAML, URLs and HTML, since tool results are often
// serialized more than once.
func decode(text string) (r rune, size int) {
	switch text[0] {
	case '\\':
		return unescape(text)
	case '%':
		if r, ok := hexRune(text, 1, 2); ok && r < utf8.RuneSelf {
			return r, 3
		}
	case '&':
		return entity(text)
	}
	return utf8.DecodeRuneInString(text)
}

func unescape(text string) (r rune, size int) {
	width := 0
	switch byteAt(text, 1) {
	case 'n':
		return '\n', 2
	case 'r', 't':
		return ' ', 2
	case '\n':
		return invisible, blanks.skip(text, 2)
	case 'x':
		width = 2
	case 'u':
		width = 4
	case 'U':
		width = 8
	}
	if r, ok := hexRune(text, 2, width); ok {
		return r, 2 + width
	}
	return '\\', 1
}

var entities = []struct {
	name string
	char rune
}{{"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&nbsp;", ' '}, {"&ndash;", '–'}}

func entity(text string) (r rune, size int) {
	if byteAt(text, 1) != '#' {
		for _, e := range entities {
			if strings.HasPrefix(text, e.name) {
				return e.char, len(e.name)
			}
		}
		return '&', 1
	}
	start, base, set := 2, 10, digits
	if byteAt(text, 2)|0x20 == 'x' {
		start, base, set = 3, 16, hexDigits
	}
	end := set.skip(upTo(text, start, 7), start)
	if end == start || byteAt(text, end) != ';' {
		return '&', 1
	}
	n, _ := strconv.ParseInt(text[start:end], base, 32) // Seven digits always fit.
	return rune(n), end + 1
}

// hexRune reads exactly width hex digits at i.
func hexRune(text string, i, width int) (r rune, ok bool) {
	if width == 0 || i+width > len(text) || !hexDigits.all(text[i:i+width]) {
		return 0, false
	}
	n, _ := strconv.ParseUint(text[i:i+width], 16, 32) // Eight digits always fit.
	return rune(n), n <= utf8.MaxRune
}
