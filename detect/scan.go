package detect

import (
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/detect/internal/phrase"
)

// A scanner makes one pass over a text, and starts a small matcher wherever something
// could begin.
//
// The pass is linear because every matcher does one of three things: it reads a bounded
// number of bytes, or it stops at the next place that would start it again, or it
// records how far it read and is not started again before there.
type scanner struct {
	*tables
	progress
	phrases *phrase.Reader
	// tried is how far each of the token formats has read.
	tried []int
}

// progress is the part of a scanner that starts from zero for each text.
type progress struct {
	field, text string
	found       []Finding
	// depth is how many layers of encoding were taken off to get text.
	depth int
	// escapeEnd is where the latest escape ends. A matcher that reads backwards stops
	// there, so that the n of a "\n" is not taken for part of a word.
	escapeEnd int
	// taken is where the latest secret, piece of personal data or mask ends.
	taken int
	// These say how far the matcher of that name has read.
	jwtEnd, encodedEnd, userinfoEnd, valueEnd, ipv6End, phoneEnd int

	// fieldWord is the value of a field with a secret's name, if that is one word.
	fieldWord span

	quoting quoting
	code    codeRun
	hidden  hiddenRun
}

// scanners keeps idle scanners, so that clean text costs no allocation.
var scanners sync.Pool

// scan returns the findings in text, in no particular order.
func scan(field, text string, depth int) []Finding {
	s, ok := scanners.Get().(*scanner)
	if !ok {
		s = newScanner()
	}
	s.progress = progress{field: field, text: text, depth: depth}
	clear(s.tried)
	s.run()
	found := s.found
	s.progress = progress{} // The pool must not keep the text alive.
	scanners.Put(s)
	return found
}

func (s *scanner) run() {
	text := s.text
	s.fieldValue()
	for i := 0; i < len(text); {
		start := i
		switch c := text[i]; {
		case c == ' ':
			i = blanks.skip(text, i)
			s.phrases.Rune(' ', start, i)
		case alnum[c]:
			i = alnum.skip(text, i)
			s.word(start, i)
			s.phrases.Letters(text[start:i], start)
		default:
			r, size := decode(text[i:])
			i += size
			s.symbol(r, start, i)
			s.phrases.Rune(r, start, i)
		}
	}
	s.endCode()
	s.endHidden()
	for _, m := range s.phrases.Finish() {
		s.report(Injection, m.Kind, m.Start, m.End)
	}
}

// word starts the matchers for a run of ASCII letters and digits.
func (s *scanner) word(start, end int) {
	s.anchored(start)
	s.encoded(start)
	switch {
	case start < s.taken:
	case digits[s.text[start]]:
		s.number(start)
	case end-start >= 4 && digits[s.text[start+2]]:
		s.iban(start)
	}
}

// symbol starts the matchers for any other character.
func (s *scanner) symbol(r rune, start, end int) {
	s.anchored(start)
	switch {
	case isTag(r):
		s.tag(start, end)
	case start < s.taken:
	case r == '@':
		s.email(start, end)
	case r == ':':
		s.ipv6(start)
		s.assignment(start, end)
	case r == '=', r == '：':
		s.assignment(start, end)
	}
	if end-start > 1 && s.text[start] < 0x80 {
		s.escapeEnd = end
	}
}

// anchored starts the matchers whose keyword is at i.
func (s *scanner) anchored(i int) {
	rest := s.text[i:]
	if len(rest) < 2 {
		return
	}
	group := s.anchors[s.index[pairOf(rest)]]
	for k := range group {
		a := &group[k]
		if strings.HasPrefix(rest, a.keyword) || a.anyCase && hasPrefixFold(rest, a.keyword) {
			a.match(s, i, i+len(a.keyword))
		}
	}
}

func (s *scanner) report(category, kind string, start, end int) {
	if len(s.found) == cap(s.found) {
		s.found = slices.Grow(s.found, len(s.found)) // A text of nothing but findings would spend its time copying them.
	}
	s.found = append(s.found, Finding{Category: category, Kind: kind, Start: start, End: end})
}

// take reports a secret or a piece of personal data, and keeps other matchers out of it.
func (s *scanner) take(category, kind string, start, end int) {
	s.report(category, kind, start, end)
	s.taken = max(s.taken, end)
}

// mask steps over a "[REDACTED:kind]" or "[SECRET:kind:hex]", which reads like an assignment.
func (s *scanner) mask(_, end int) {
	text := upTo(s.text, end, 96)
	end = wordChars.skip(text, end)
	if byteAt(text, end) == ':' {
		end = hexDigits.skip(text, end+1)
	}
	if byteAt(text, end) == ']' {
		s.taken = max(s.taken, end+1)
	}
}
