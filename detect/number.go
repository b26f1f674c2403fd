package detect

import "unicode/utf8"

const (
	mostGroups = 8
	mostDigits = 19
)

// A number is a run of digit groups, as cards and phone numbers are written.
type number struct {
	groups [mostGroups]span
	// after holds what follows each group but the last.
	after  [mostGroups]separator
	n      int
	digits int
}

// A separator parts two groups: a space, dash or dot, with or without brackets around it.
type separator struct {
	mark          byte // In its plain form, or 0.
	closes, opens bool
}

var (
	bySpace = separator{mark: ' '}
	byDash  = separator{mark: '-'}
	byDot   = separator{mark: '.'}
)

// read fills in the number that starts at i.
func (n *number) read(text string, i int) {
	for n.n < mostGroups {
		end := digits.skip(upTo(text, i, mostDigits+1), i)
		if end == i || n.digits+end-i > mostDigits {
			return
		}
		n.groups[n.n] = span{i, end}
		n.digits += end - i
		i = n.after[n.n].read(text, end)
		if byteAt(text, end) == '/' && n.isAreaCode(text) {
			n.after[n.n].mark, i = '/', end+1
		}
		n.n++
	}
}

// isAreaCode reports whether the groups being read are such as "030" or "+49 30".
func (n *number) isAreaCode(text string) bool {
	if byteAt(text, n.start()-1) == '+' {
		return n.n == 1 && n.digits <= 7
	}
	return n.n == 0 && text[n.start()] == '0' && n.digits >= 3 && n.digits <= 5
}

// read fills in the separator at i, and returns its end.
func (sep *separator) read(text string, i int) int {
	if byteAt(text, i) == ')' {
		sep.closes, i = true, i+1
	}
	if c := byteAt(text, i); c == ' ' || c == '-' || c == '.' {
		sep.mark, i = c, i+1
	} else {
		sep.mark, i = markAt(text, i)
	}
	if byteAt(text, i) == '(' {
		sep.opens, i = true, i+1
	}
	return i
}

func (n *number) start() int     { return n.groups[0].start }
func (n *number) end() int       { return n.groups[n.n-1].end }
func (n *number) size(i int) int { return n.groups[i].end - n.groups[i].start }

// group returns the digits of group i.
func (n *number) group(text string, i int) string { return text[n.groups[i].start:n.groups[i].end] }

// drop removes the last group.
func (n *number) drop() {
	n.n--
	n.digits -= n.size(n.n)
}

// startsWith reports whether the number's first groups have these sizes.
func (n *number) startsWith(sizes ...int) bool {
	for i, size := range sizes {
		if i >= n.n || n.size(i) != size {
			return false
		}
	}
	return true
}

// number matches whatever personal data starts with the digit at i.
func (s *scanner) number(i int) {
	if s.ipv4(i) || s.continuesWord(i) {
		return
	}
	found, general := s.id(i)
	if !found && !s.grouped(i) && general > 0 {
		s.take(PII, "national_id", i, general)
	}
}

// grouped matches a card, phone or Social Security number.
func (s *scanner) grouped(i int) bool {
	var n number
	n.read(s.text, i)
	if n.digits < leastPhone {
		return false
	}
	return byteAt(s.text, i-1) == '+' && s.international(n) || s.ssn(n) || s.card(n) || s.national(n)
}

// continuesWord reports whether the digits at i are a later part of an id, a decimal
// or a time, rather than a number of their own.
func (s *scanner) continuesWord(i int) bool {
	if i-2 < s.escapeEnd {
		return false
	}
	switch s.text[i-1] {
	case '-', '_':
		return alnum[s.text[i-2]] && !endsInLabel(s.text[:i-1])
	case '.', ':':
		return digits[s.text[i-2]]
	}
	if s.text[i-1] < utf8.RuneSelf {
		return false
	}
	// A typographic dash after a word is punctuation, as in "phone—555 0123".
	r, size := utf8.DecodeLastRuneInString(s.text[:i])
	return plainMark(r) == '-' && digits.at(s.text, i-size-1)
}

// endsInLabel reports whether the last word of text is a label, as in "card-4242…".
func endsInLabel(text string) bool {
	start := letters.back(text, len(text), len(text)-len("card"))
	return !alnum.at(text, start-1) && isOneOf(text[start:], "card", "cc", "ssn")
}

// endsWord reports whether a number can end at i, by the same test.
func endsWord(text string, i int) bool {
	if c := byteAt(text, i); c == '.' || c == ':' {
		return !digits.at(text, i+1)
	}
	if mark, end := markAt(text, i); mark == '-' {
		return !digits.at(text, end)
	}
	return !wordChars.at(text, i)
}

// ssn matches a US Social Security number: 3, 2 and 4 digits with dashes, or after a
// cue with any separator or none.
func (s *scanner) ssn(n number) bool {
	var area, group, serial string
	start, end := n.start(), n.groups[0].end
	switch first := n.group(s.text, 0); {
	case n.startsWith(3, 2, 4) && n.after[0] == n.after[1] && !n.after[0].closes && !n.after[0].opens:
		area, group, serial, end = first, n.group(s.text, 1), n.group(s.text, 2), n.groups[2].end
	case n.startsWith(9):
		area, group, serial = first[:3], first[3:5], first[5:]
	default:
		return false
	}
	if area == "000" || group == "00" || serial == "0000" || !endsWord(s.text, end) {
		return false
	}
	issued := area != "666" && area[0] != '9' && n.size(0) == 3 && n.after[0] == byDash
	c := s.cueBefore(start)
	if c != ssnCue && (!issued || c == phoneCue || c == idCue && !s.namesPerson(start)) {
		return false
	}
	s.take(PII, "ssn", start, end)
	return true
}

// namesPerson reports whether the id at i is labelled as a person's, as in "tax id".
func (s *scanner) namesPerson(i int) bool {
	label := s.text[max(i-cueReach/2, 0):i]
	if i == 0 {
		label = s.field
	}
	for rest, word := lastWord(label); word != ""; rest, word = lastWord(rest) {
		if isOneOf(word, "tax", "taxpayer", "national", "government", "ssn") {
			return true
		}
	}
	return false
}
