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

// Text that is pasted from a page or a document has typographic spaces, dashes and
// quotes where a keyboard would have put plain ones.

// plainMark returns the space or the dash that r is a form of, or else 0.
func plainMark(r rune) byte {
	switch {
	case r == ' ', r == '\u00a0', r >= '\u2000' && r <= '\u200b', r == '\u202f', r == '\u205f', r == '\u2060', r == '\u3000':
		return ' '
	case r == '-', r == '\u00ad', r >= '\u2010' && r <= '\u2015', r == '\u2212', r == '\ufe63', r == '\uff0d':
		return '-'
	}
	return 0
}

// markAt returns the space or the dash at i, in any form or escape, and where it ends.
// If there is none it returns 0 and i.
func markAt(text string, i int) (mark byte, end int) {
	switch c := byteAt(text, i); {
	case c == ' ', c == '-':
		return c, i + 1
	case c == '\\' && byteAt(text, i+1)|0x20 != 'u' && byteAt(text, i+1) != 'x':
		// An escaped tab or line break parts two values, like the real one.
	case c == '\\', c == '&', c == '%', c >= utf8.RuneSelf:
		if r, size := decode(text[i:]); plainMark(r) != 0 {
			return plainMark(r), i + size
		}
	}
	return 0, i
}

// skipBlanks returns the end of the tabs and spaces of any form that start at i.
func skipBlanks(text string, i int) int {
	for {
		i = blanks.skip(text, i)
		if byteAt(text, i) < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if plainMark(r) != ' ' {
			return i
		}
		i += size
	}
}

// backBlanks returns the start of the tabs and spaces of any form that end at i, going
// no further once it is at floor.
func backBlanks(text string, i, floor int) int {
	for {
		i = blanks.back(text, i, floor)
		if i <= floor || byteAt(text, i-1) < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeLastRuneInString(text[:i])
		if plainMark(r) != ' ' {
			return i
		}
		i -= size
	}
}

// quoteAt returns the length of the quote that opens at i, and the quote that would close it.
func quoteAt(text string, i int) (size int, closing string) {
	if q := backslashes.skip(upTo(text, i, 3), i); quotes.at(text, q) {
		return q + 1 - i, text[i : q+1]
	}
	switch r, size := utf8.DecodeRuneInString(text[i:]); r {
	case '“':
		return size, "”"
	case '‘':
		return size, "’"
	}
	return 0, ""
}
