package detect

import "strings"

const (
	leastPhone = 7
	mostPhone  = 15
)

// international matches a phone number after a plus sign, which needs no cue.
func (s *scanner) international(n number) bool {
	start := n.start() - 1
	end, ok := s.fitPhone(&n)
	if !ok || s.text[n.start()] == '0' || start > s.escapeEnd && alnum.at(s.text, start-1) || isDateOrDecimal(s.text, &n) {
		return false
	}
	// With few digits it may be a signed amount; with one group, a line of a diff.
	if c := s.cueBefore(start); c != phoneCue && (n.digits < 10 || n.n == 1 && (n.digits == 10 || c == idCue || isUnixTime(s.text, &n))) {
		return false
	}
	s.takePhone(start, end)
	return true
}

// national matches a phone number without a country's prefix. It needs a cue, or the
// North American grouping.
func (s *scanner) national(n number) bool {
	start := n.start()
	american := cutAmerican(s.text, &n)
	end, ok := s.fitPhone(&n)
	if !ok || isDateOrDecimal(s.text, &n) || isFigures(s.text, &n) {
		return false
	}
	before := s.cueBefore(start)
	switch {
	case before == phoneCue, before != idCue && s.cueAfter(end) == phoneCue, s.continuesList(s.phoneEnd, start):
		ok = !isUnixTime(s.text, &n) || before == phoneCue && n.digits == 10 && s.field != "" && start == 0
	case before == contactCue:
		// Two numbers and then a name are a street address.
		named := byteAt(s.text, end) == ' ' && uppers.at(s.text, end+1) && lowers.at(s.text, end+2)
		ok = n.n > 2 || n.n == 2 && !named
	default:
		ok = american && before != idCue
	}
	if ok {
		s.takePhone(start, end)
	}
	return ok
}

func (s *scanner) takePhone(start, end int) {
	// Take in the bracket that opens an area code.
	number := s.text[start:end]
	if start > s.taken && s.text[start-1] == '(' && strings.Count(number, ")") > strings.Count(number, "(") {
		start--
	}
	s.take(PII, "phone", start, end)
	s.phoneEnd = end
}

// fitPhone drops the groups at the end of n that can't be part of a phone number. It
// returns where the number ends, with its extension.
func (s *scanner) fitPhone(n *number) (end int, ok bool) {
	for ; n.digits >= leastPhone; n.drop() {
		end = skipExtension(s.text, n.end())
		// A bracket after the area code opens a remark.
		remark := n.n > 1 && n.after[n.n-2].opens
		if n.digits <= mostPhone && endsWord(s.text, end) && !remark {
			return end, true
		}
	}
	return 0, false
}

func skipExtension(text string, i int) int {
	near := upTo(text, i, 16)
	j := skipBlanks(near, i)
	switch {
	case byteAt(near, j)|0x20 == 'x':
		j++
	case hasPrefixFold(near[j:], "ext."):
		j = skipBlanks(near, j+len("ext."))
	case hasPrefixFold(near[j:], "ext"):
		j = skipBlanks(near, j+len("ext"))
	default:
		return i
	}
	if !digits.at(text, j) {
		return i
	}
	return digits.skip(upTo(text, j, 6), j)
}

// cutAmerican reports whether n starts like 415-555-0123, (415) 555-0123 or
// 1-800-555-0123, and if so drops the groups after that.
func cutAmerican(text string, n *number) bool {
	area := 0
	if prefix := n.group(text, 0); prefix == "1" || prefix == "001" {
		area = 1
	}
	if n.n < area+3 || n.size(area) != 3 || n.size(area+1) != 3 || n.size(area+2) != 4 {
		return false
	}
	first, second := n.after[area], n.after[area+1]
	if text[n.groups[area].start] < '2' || !first.closes && (first != second || first == bySpace) {
		return false
	}
	for n.n > area+3 {
		n.drop()
	}
	return true
}

func isDateOrDecimal(text string, n *number) bool {
	if n.n == 2 && n.after[0] == byDot {
		return true
	}
	if n.n < 3 || n.after[0] == bySpace {
		return false
	}
	return isYear(text, n, 0) && n.size(1) <= 2 && n.size(2) <= 2 || n.size(0) <= 2 && n.size(1) <= 2 && isYear(text, n, 2)
}

// isFigures reports whether n is an amount, a range of years, a padded counter or a list of small numbers.
func isFigures(text string, n *number) bool {
	millions := n.n > 2 && n.after[n.n-2] == bySpace && n.group(text, n.n-2) == "000" && n.group(text, n.n-1) == "000"
	if byteAt(text, n.start()-1) == '$' || strings.HasPrefix(text[n.start():], "000") || millions {
		return true
	}
	for i := 2; i < n.n; i++ {
		if n.size(i) == 1 && n.after[i-1] == bySpace {
			return true
		}
	}
	return n.n == 2 && isYear(text, n, 0) && isYear(text, n, 1)
}

func isYear(text string, n *number, group int) bool {
	g := n.group(text, group)
	return len(g) == 4 && g >= "1900" && g < "2100"
}

// isUnixTime reports whether n could count the seconds or milliseconds from 1970 to our years.
func isUnixTime(text string, n *number) bool {
	g := text[n.start():n.end()]
	return n.n == 1 && (len(g) == 10 || len(g) == 13) && g >= "13" && g < "20"
}
