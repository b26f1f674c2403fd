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
	// tried is how far each of the token formats has read. It counts from the first text that the scanner was given,
	// and offset is where this one starts, so that it need not be cleared.
	tried  []int64
	offset int64
	// These are room for the id matcher, which would otherwise allocate.
	candidate candidate
	label     label
}

// An input is a text and what is known of it.
type input struct {
	field, text string
	// depth is how many layers of encoding were taken off to get text.
	depth int
	// isCommand says that a shell will run the text, isResult that nothing will, and isView that it is the view of another.
	isCommand, isResult, isView bool
}

// progress is the part of a scanner that starts from zero for each text.
type progress struct {
	input
	found []Finding
	// escapeEnd is where the latest escape ends. A matcher that reads backwards stops
	// there, so that the n of a "\n" is not taken for part of a word.
	escapeEnd int
	// taken is where the latest secret, piece of personal data or mask ends.
	taken int
	// These say how far the matcher of that name has read.
	tokenEnd, jwtEnd, encodedEnd, userinfoEnd, valueEnd, rowsEnd, ipv6End, phoneEnd, idEnd int
	lastID                                                                                 *idFormat
	// hasView says that the text has terminal escapes or wide characters.
	hasView bool
	// document is the answer of isDocument, once it has been checked.
	document, documentChecked bool

	// besideName is the name of the latest record, whose value starts at besideAt.
	besideName string
	besideAt   int
	// fieldWord is the value of a field with a secret's name, if that is one word.
	fieldWord span

	record  record
	quoting quoting
	code    codeRun
	hidden  hiddenRun
}

// scanners keeps idle scanners, so that clean text costs no allocation.
var scanners sync.Pool

// scan returns the findings in text, in no particular order.
func scan(in input) []Finding {
	s, ok := scanners.Get().(*scanner)
	if !ok {
		s = newScanner()
	}
	s.input = in
	s.run()
	found, hasView := s.found, s.hasView
	s.offset += int64(len(in.text))
	s.progress = progress{} // The pool must not keep the text alive.
	scanners.Put(s)
	if hasView && !in.isView {
		return withViews(found, in)
	}
	return found
}

// idle are the symbols that start no matcher, unless as part of a keyword.
var idle = setOf("\t\r\n!\"#$'()*+-./;<>?[]^_`{|}")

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
		case idle[c] && !s.mayAnchor(i):
			i++
			s.phrases.Rune(rune(c), start, i)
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
	text := s.text
	if digits[text[start]] {
		start = s.pastColour(start, end)
	}
	if s.mayAnchor(start) {
		s.anchored(start)
	}
	if start >= s.encodedEnd {
		s.encoded(start)
	}
	if end-start >= shortestWallet {
		s.longWord(start, end)
	}
	switch {
	case start < s.taken:
	case digits[text[start]]:
		// A short number is nothing by itself.
		if end-start >= leastPhone || groupMarks.at(text, end) {
			s.number(start)
		}
	case end-start >= 4 && digits[text[start+2]] && s.iban(start):
	case uppers[text[start]] && !lowers.at(text, start+1):
		s.letteredID(start, end)
	}
}

func (s *scanner) longWord(start, end int) {
	for _, index := range s.unanchored {
		s.token(int(index), start, start)
	}
	s.wallet(start, end)
}

// symbol starts the matchers for any other character.
func (s *scanner) symbol(r rune, start, end int) {
	if s.mayAnchor(start) {
		s.anchored(start)
	}
	switch {
	case r < ' ' || r > '~':
		s.unusual(r, start, end)
	case start < s.taken:
	case r == '@':
		s.email(start, end)
	case r == ':':
		s.ipv6(start)
		s.assignment(start, end)
	case r == '=':
		s.assignment(start, end)
	case r == ',' && quotes.at(s.text, start-1):
		s.pair(start)
	}
	if end-start > 1 && s.text[start] < 0x80 {
		s.escapeEnd = end
	}
}

// unusual starts the matchers for a character that is not printable ASCII.
func (s *scanner) unusual(r rune, start, end int) {
	switch {
	case isTag(r):
		s.tag(start, end)
	case r == '：' && start >= s.taken:
		s.assignment(start, end)
	case needsView(r), r == '）' && digits.at(s.text, start-1):
		s.hasView = true
	}
}

// mayAnchor reports whether a keyword could be at i. It is small enough to be inlined, and most places fail it.
func (s *scanner) mayAnchor(i int) bool {
	rest := s.text[i:]
	return len(rest) < 3 || s.thirds[pairOf(rest)]>>(sixBits[rest[2]]&63)&1 != 0
}

// anchored starts the matchers whose keyword is at i.
func (s *scanner) anchored(i int) {
	rest := s.text[i:]
	if len(rest) < 2 {
		return
	}
	group := &s.groups[s.index[pairOf(rest)]]
	for _, index := range group.formats {
		if keyword := s.formats[index].keyword; keyword[0] == rest[0] && strings.HasPrefix(rest, keyword) {
			s.token(int(index), i, i+len(keyword))
		}
	}
	for k := range group.anchors {
		a := &group.anchors[k]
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
