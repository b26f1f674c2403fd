package detect

import "unicode/utf8"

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
