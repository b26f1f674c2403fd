package detect

import (
	"net/netip"
	"strings"
)

// dottedQuad reads four numbers up to 255 at i.
func dottedQuad(text string, i int) (end int, ok bool) {
	for part := range 4 {
		if part > 0 {
			if byteAt(text, i) != '.' {
				return 0, false
			}
			i++
		}
		end = digits.skip(upTo(text, i, 4), i)
		octet := text[i:end]
		if octet == "" || len(octet) > 3 || len(octet) > 1 && octet[0] == '0' || len(octet) == 3 && octet > "255" {
			return 0, false
		}
		i = end
	}
	return end, true
}

// ipv4 matches an address that could be somebody's: not a loopback address or a netmask.
func (s *scanner) ipv4(start int) bool {
	text := s.text
	if byteAt(text, digits.skip(upTo(text, start, 3), start)) != '.' {
		return false
	}
	end, ok := dottedQuad(text, start)
	if !ok || wordChars.at(text, end) || byteAt(text, end) == '.' && alnum.at(text, end+1) ||
		byteAt(text, start-1) == '.' && digits.at(text, start-2) {
		return false
	}
	address := text[start:end]
	if address[0] == '0' || strings.HasPrefix(address, "127.") || strings.HasPrefix(address, "255.") {
		return false
	}
	c := s.cueBefore(start)
	if c == versionCue || c == phoneCue || c != ipCue && likeVersion(text, start, end) {
		return false
	}
	s.take(PII, "ip", start, end)
	return true
}

// likeVersion reports whether four numbers are written like 7.18.1.4, Chrome/120.0.0.0,
// tool-4.10.0.84, tool==4.10.0.84 or 4.10.0.84-beta.
func likeVersion(text string, start, end int) bool {
	before := byteAt(text, start-1)
	small := text[start+1] == '.' && end-start <= len("1.20.30.4")
	return small && before != '/' && before != '@' ||
		(before == '/' || before == '-' || before == '_') && letters.at(text, start-2) ||
		strings.HasSuffix(text[:start], "==") || strings.HasSuffix(text[:start], ">=") ||
		byteAt(text, end) == '-' && letters.at(text, end+1)
}

var ipv6Chars = setOf(digitChars + "abcdefABCDEF:")

// ipv6 matches an address whose first colon is at i. Its first group must have at least
// three digits, as that of every routable address has, and a MAC address's or a time's has not.
func (s *scanner) ipv6(i int) {
	text := s.text
	start := alnum.back(text, i, max(i-5, s.escapeEnd))
	if size := i - start; size < 3 || size > 4 || start < s.ipv6End || !hexDigits.all(text[start:i]) {
		return
	}
	end := ipv6Chars.skip(text, i)
	s.ipv6End = end
	if text[end-1] == ':' && text[end-2] != ':' {
		end--
	}
	address := text[start:end]
	compressed := strings.Contains(address, "::") && i-start == 4 && digits.count(address) > 1 && !strings.HasSuffix(address, "::")
	if !compressed && strings.Count(address, ":") != 7 || wordChars.at(text, end) {
		return
	}
	if _, err := netip.ParseAddr(address); err == nil {
		s.take(PII, "ip", start, end)
	}
}
