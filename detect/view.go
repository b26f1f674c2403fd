package detect

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A terminal's escapes and full-width characters may stand anywhere in a value or its name. Rather than teach every
// matcher about them, a text that has any is scanned again as a person would see it.

// A view is such a text, with the way back to its source.
type view struct {
	text []byte
	// edits are the places where text differs from the source, in order.
	edits []edit
	// joined says that leaving out an escape made one word of two.
	joined bool
}

// An edit puts the text at to in place of the source at from.
type edit struct {
	from, to span
	escape   bool
}

// withViews adds to what was found in source itself.
func withViews(found []Finding, in input) []Finding {
	source := in.text
	v := viewOf(source, "")
	if v.edits == nil {
		return found
	}
	in.text, in.isView = string(v.text), true
	seen := v.restore(scan(in))
	if v.joined {
		v = viewOf(source, " ")
		in.text = string(v.text)
		seen = addUncovered(seen, v.restore(scan(in)))
	}
	return addUncovered(seen, found)
}

// viewOf returns source with plain characters for wide ones, and with gap for each escape.
func viewOf(source, gap string) view {
	v := view{text: make([]byte, 0, len(source))}
	for i := 0; i < len(source); {
		at, end := len(v.text), escapeEnd(source, i)
		if end > i {
			v.joined = v.joined || at > 0 && alnum[v.text[at-1]] && alnum.at(source, end)
			v.text = append(v.text, gap...)
			v.edits = append(v.edits, edit{span{i, end}, span{at, len(v.text)}, true})
			i = end
			continue
		}
		r, size := decode(source[i:])
		c := narrow(r)
		if r == 'ー' && at > 0 && digits[v.text[at-1]] { // Japanese keyboards give this for a dash.
			c = '-'
		}
		if c == 0 {
			v.text = append(v.text, source[i:i+size]...)
		} else {
			v.text = append(v.text, c)
			v.edits = append(v.edits, edit{span{i, i + size}, span{at, at + 1}, false})
		}
		i += size
	}
	return v
}

// narrow returns the ASCII character that r is a wide form of, or the digit that it is in another script, or 0.
func narrow(r rune) byte {
	if r >= '！' && r <= '～' {
		return byte(r - '！' + '!')
	}
	for _, zero := range [...]rune{'\u0660', '\u06f0', '\u0966', '\u09e6', '\u0e50'} {
		if r >= zero && r <= zero+9 {
			return byte(r - zero + '0')
		}
	}
	return 0
}

var sentenceMarks = setOf("\x00!(),:;?~")

// needsView reports whether r may hide a finding. The wide marks of every Chinese and Japanese sentence do not.
func needsView(r rune) bool {
	return r == '\x1b' || r == '\u009b' || r >= '\u0660' && (r == '␛' || !sentenceMarks[narrow(r)])
}

func (s *scanner) spelledEscape(_, _ int) { s.hasView = true }

// pastColour returns where a word goes on after the end of a colour code that has lost its escape, as in "[32mword", or else start.
func (s *scanner) pastColour(start, end int) int {
	if c := byteAt(s.text, start-1); c != '[' && c != ';' {
		return start
	}
	m := digits.skip(s.text, start)
	if m+1 >= end || m-start > 3 || s.text[m] != 'm' || byteAt(s.text, escapeParameters.back(s.text, start, start-32)-1) != '[' {
		return start
	}
	s.escapeEnd = m + 1
	return m + 1
}

var (
	escapeParameters = setOf(digitChars + ";:?<=>")
	escapeSpellings  = []string{`\033`, `\e`, `\E`, "^["}
)

// escapeEnd returns the end of the terminal's escape at i, raw or as programs spell it, or i if there is none.
func escapeEnd(text string, i int) int {
	if c := text[i]; c >= ' ' && c < utf8.RuneSelf && c != '\\' && c != '^' && c != '%' && c != '&' {
		return i
	}
	at := max(i, backslashes.skip(upTo(text, i, 4), i)-1)
	r, size := decode(text[at:])
	for _, spelling := range escapeSpellings {
		if strings.HasPrefix(text[at:], spelling) && strings.IndexByte("[(", byteAt(text, at+len(spelling))) >= 0 {
			r, size = '\x1b', len(spelling)
		}
	}
	at += size
	switch next := byteAt(text, at); {
	case r == '\x0e', r == '\x0f': // These switch character sets, and end some terminals' resets.
		return at
	case r == '\u009b':
		return controlEnd(text, i, at)
	case r != '\x1b' && r != '␛':
	case next == '[':
		return controlEnd(text, i, at+1)
	case next == ']':
		return commandEnd(text, i, at+1)
	case (next == '(' || next == ')') && alnum.at(text, at+1):
		return at + 2
	case strings.IndexByte("78=>McDE", next) >= 0:
		return at + 1
	}
	return i
}

// controlEnd reads the parameters at i and the letter that end a control sequence. If there are none it returns start.
func controlEnd(text string, start, i int) int {
	end := escapeParameters.skip(upTo(text, i, 64), i)
	// To a shell, the letter after a semicolon starts a command, whose other letters must not be masked.
	if !letters.at(text, end) || text[end-1] == ';' {
		return start
	}
	return end + 1
}

// commandEnd reads a window's title or a link's address at i, up to its terminator. If there is none it returns start.
func commandEnd(text string, start, i int) int {
	for i < len(text) {
		r, size := decode(text[i:])
		i += size
		switch {
		case r == '\a':
			return i
		case r == '\x1b' && byteAt(text, i) == '\\':
			return backslashes.skip(upTo(text, i, min(size, 2)), i)
		case r == '\x1b', r == '␛', r == '\n':
			return start
		}
	}
	return start
}

// restore turns findings in the view into findings in its source. A mask never covers an escape, since that could hold
// anything, so a value with escapes in it becomes several findings.
func (v *view) restore(found []Finding) (restored []Finding) {
	for _, f := range found {
		// The edits before first lie before the finding, and shift leads from the view to the source.
		first := sort.Search(len(v.edits), func(k int) bool { return v.edits[k].to.end > f.Start })
		shift := 0
		if first > 0 {
			shift = v.edits[first-1].from.end - v.edits[first-1].to.end
		}
		piece := Finding{Category: f.Category, Kind: f.Kind, Start: f.Start + shift}
		for _, e := range v.edits[first:] {
			if e.to.start >= f.End {
				break
			}
			if e.escape && (f.Category == Secret || f.Category == PII) {
				piece.End = e.from.start
				restored = append(restored, piece)
				piece.Start = e.from.end
			}
			shift = e.from.end - e.to.end
		}
		piece.End = f.End + shift
		restored = append(restored, piece)
	}
	return slices.DeleteFunc(restored, func(f Finding) bool { return f.Start >= f.End })
}

// addUncovered adds to found each of more that does not end within a finding of its category.
func addUncovered(found, more []Finding) []Finding {
	order := func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Category, b.Category), a.Start-b.Start) }
	slices.SortFunc(found, order)
	own := len(found)
	for _, f := range more {
		next, _ := slices.BinarySearchFunc(found[:own], Finding{Category: f.Category, Start: f.End}, order)
		if next == 0 || found[next-1].Category != f.Category || found[next-1].End < f.End {
			found = append(found, f)
		}
	}
	return found
}
