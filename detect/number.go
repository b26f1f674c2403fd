package detect

import "strings"

const (
	mostGroups = 8
	mostDigits = 19
)

// A number is a run of digit groups, as cards and phone numbers are written.
type number struct {
	groups [mostGroups]span
	n      int
	digits int
}

// read fills in the number that starts at i.
func (n *number) read(text string, i int) {
	for n.n < mostGroups {
		end := digits.skip(upTo(text, i, mostDigits+1), i)
		if end == i || n.digits+end-i > mostDigits {
			return
		}
		n.groups[n.n] = span{i, end}
		n.n++
		n.digits += end - i
		i = skipSeparator(text, end)
	}
}

// skipSeparator skips what may part two groups: a space, dash or dot, with or without a bracket.
func skipSeparator(text string, i int) int {
	if byteAt(text, i) == ')' {
		i++
	}
	if c := byteAt(text, i); c == ' ' || c == '-' || c == '.' {
		i++
	}
	if byteAt(text, i) == '(' {
		i++
	}
	return i
}

func (n *number) start() int     { return n.groups[0].start }
func (n *number) end() int       { return n.groups[n.n-1].end }
func (n *number) size(i int) int { return n.groups[i].end - n.groups[i].start }

// separator returns what follows group i, which is not the last.
func (n *number) separator(text string, i int) string {
	return text[n.groups[i].end:n.groups[i+1].start]
}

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
	var n number
	n.read(s.text, i)
	if n.digits < leastPhone {
		return
	}
	if byteAt(s.text, i-1) == '+' && s.international(n) {
		return
	}
	_ = s.ssn(n) || s.card(n) || s.national(n)
}

// continuesWord reports whether the digits at i are a later part of an id, a decimal
// or a time, rather than a number of their own.
func (s *scanner) continuesWord(i int) bool {
	if i-2 < s.escapeEnd {
		return false
	}
	switch s.text[i-1] {
	case '-', '_':
		return alnum[s.text[i-2]]
	case '.', ':':
		return digits[s.text[i-2]]
	}
	return false
}

// endsWord reports whether a number can end at i, by the same test.
func endsWord(text string, i int) bool {
	switch byteAt(text, i) {
	case '-', '.', ':':
		return !digits.at(text, i+1)
	}
	return !wordChars.at(text, i)
}

// ssn matches a US Social Security number: 3, 2 and 4 digits with dashes, or after a
// cue with any separator or none.
func (s *scanner) ssn(n number) bool {
	var area, group, serial string
	start, end := n.start(), n.start()+len("000-00-0000")
	switch text := s.text[start:]; {
	case n.startsWith(3, 2, 4) && n.groups[2].end == end && text[3] == text[6]:
		area, group, serial = text[:3], text[4:6], text[7:11]
	case n.startsWith(9):
		area, group, serial, end = text[:3], text[3:5], text[5:9], start+9
	default:
		return false
	}
	if area == "000" || group == "00" || serial == "0000" || !endsWord(s.text, end) {
		return false
	}
	issued := area != "666" && area[0] != '9' && strings.Contains(s.text[start:end], "-")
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
		for _, sort := range []string{"tax", "taxpayer", "national", "government", "ssn"} {
			if strings.EqualFold(word, sort) {
				return true
			}
		}
	}
	return false
}
