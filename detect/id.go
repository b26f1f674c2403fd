package detect

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	shortestID   = 8
	longestID    = 18
	mostIDGroups = 7
)

// An idForm is one shape of a format.
type idForm struct {
	*idFormat
	shape string
	// digits and letters have a bit for each place where the shape demands one.
	digits, letters uint32
	// alone says that the shape needs no cue, if the text has just its signs.
	alone bool
}

// idsByLength puts first the forms that need no cue.
func idsByLength() (forms [longestID + 1][]idForm) {
	for i := range idFormats {
		for shape := range strings.SplitSeq(idFormats[i].shapes, ",") {
			form := idForm{idFormat: &idFormats[i], shape: strings.TrimSuffix(shape, "!"), alone: !alnum.all(shape)}
			n := 0
			for _, c := range []byte(shape) {
				if c == '9' {
					form.digits |= 1 << n
				} else if letters[c] && c != 'X' {
					form.letters |= 1 << n
				}
				if alnum[c] {
					n++
				}
			}
			if form.alone {
				forms[n] = slices.Insert(forms[n], 0, form)
			} else {
				forms[n] = append(forms[n], form)
			}
		}
	}
	return forms
}

// printedAs reports whether text has the form's signs, and no others.
func (f *idForm) printedAs(text string) bool {
	if !f.alone || len(text) != len(f.shape) {
		return false
	}
	for i, c := range []byte(f.shape) {
		if !alnum[c] && text[i] != c {
			return false
		}
	}
	return true
}

// accepts reports whether id has the form's own letters and right check digits, and is not one digit repeated.
func (f *idForm) accepts(id []byte) bool {
	for i, c := range []byte(f.shape) { // No shape has a sign before such a letter.
		if lowers[c] && id[i] != c&^0x20 {
			return false
		}
	}
	return (f.valid == nil || f.valid(id)) && bytes.Count(id, id[:1]) < len(id)
}

// A candidate is a run of groups of letters and digits, any first few of which may be an id.
type candidate struct {
	chars [longestID]byte // In capitals.
	// digits has a bit for each of chars that is one.
	digits uint32
	// ends holds where the text of the first n chars ends, if a group ends there and the id could.
	ends [longestID + 1]int
}

// groupMarks can start what parts two groups.
var groupMarks = setOf(" -./+()\\&%\xc2\xe2\xe3\xef")

// read fills in the candidate that starts at i, and returns its length.
func (c *candidate) read(text string, i int) (n int) {
	c.digits, c.ends = 0, [longestID + 1]int{}
	for range mostIDGroups {
		end := alnum.skip(upTo(text, i, longestID+1), i)
		// Only a check letter may be small, so a word or a hash ends the id.
		if end == i || n+end-i > longestID || lowers.count(text[i:end-1]) > 0 {
			return n
		}
		for ; i < end; i, n = i+1, n+1 {
			c.chars[n] = text[i]
			if digits[text[i]] {
				c.digits |= 1 << n
			} else {
				c.chars[n] &^= 0x20
			}
		}
		if n >= shortestID && endsWord(text, end) {
			c.ends[n] = end
		}
		switch next := byteAt(text, end); {
		case next == '(' && byteAt(text, end+2) == ')': // Hong Kong's check digit.
			i++
		case next == '.', next == '/', next == '+':
			i++
		default:
			_, i = markAt(text, end)
		}
	}
	return n
}

// id matches the longest id that starts at start. If it has only a general cue, it is not reported,
// and its end is returned as general, for a caller that finds nothing more exact.
func (s *scanner) id(start int) (found bool, general int) {
	c := &s.candidate
	n := c.read(s.text, start)
	if n < shortestID || c.ends == [longestID + 1]int{} {
		return false, 0
	}
	s.readLabel(start)
	inList := s.continuesList(s.idEnd, start)
	for ; n >= shortestID; n-- {
		end := c.ends[n]
		for k := 0; end > 0 && k < len(s.ids[n]); k++ {
			form := &s.ids[n][k]
			if !form.alone && !s.label.telling && !inList {
				break
			}
			sure := inList && form.idFormat == s.lastID || form.printedAs(s.text[start:end])
			if form.digits&^c.digits != 0 || form.letters&c.digits != 0 || !sure && !s.label.telling || !form.accepts(c.chars[:n]) {
				continue
			}
			if sure || s.label.has(form.cues) {
				if byteAt(s.text, end-2) == '(' {
					end++
				}
				s.take(PII, form.kind, start, end)
				s.lastID, s.idEnd = form.idFormat, end
				return true, 0
			}
			if general == 0 && form.valid != nil && s.label.has(generalCues) {
				general = end
			}
		}
	}
	return false, general
}

// letteredID matches an id that starts with the word from start to end, which is in capitals.
func (s *scanner) letteredID(start, end int) {
	// Every format has a digit in its first word, or right after one of a few letters.
	if end-start < shortestID && !groupMarks.at(s.text, end) {
		return
	}
	if _, next := markAt(s.text, end); digits.count(s.text[start:end]) == 0 && (end-start > 4 || !digits.at(s.text, next)) {
		return
	}
	if _, general := s.id(start); general > 0 {
		s.take(PII, "national_id", start, general)
	}
}

const labelReach = 56

// A label is the words before a number: in small letters, and with no spaces, so that every style of a name is alike.
type label struct {
	text [labelReach]byte
	size int
	// starts has a bit for each place where a word starts or ends.
	starts uint64
	// telling says that some word may start a cue. Most labels have none, which spares their numbers every checksum.
	telling bool
}

// readLabel reads back from i as cueBefore does.
func (s *scanner) readLabel(i int) {
	start := s.labelStart(i, labelReach)
	words := s.text[start:i]
	s.label = label{}
	// Of the lines before, only the last counts, and only if this one has no word.
	rest, _ := lastWord(words)
	if i == s.besideAt && s.besideName != "" {
		words = s.besideName[max(0, len(s.besideName)-labelReach):]
	} else if at := strings.LastIndexByte(rest, '\n'); at >= 0 {
		words = words[at:]
	} else if start == 0 {
		s.label.add(s.field[max(0, len(s.field)-labelReach+len(words)):], s.tables)
	}
	s.label.add(words, s.tables)
}

func (l *label) add(words string, t *tables) {
	for i := 0; i < len(words); {
		end := i + 1
		switch c := words[i]; {
		case c == '\\':
			i += 2
			continue
		case letters[c]:
			end = runEnd(words, i)
		case c < utf8.RuneSelf:
			i++
			continue
		}
		l.telling = l.telling || t.cueStarts[cueHash(words[i:end])]
		l.starts |= 1 << l.size
		for ; i < end; i++ {
			l.text[l.size] = words[i]
			if uppers[words[i]] {
				l.text[l.size] |= 0x20
			}
			l.size++
		}
		l.starts |= 1 << l.size
	}
}

// cueHash hashes the first three bytes of a word, whatever their case.
func cueHash(word string) (hash uint16) {
	for i := range min(len(word), 3) {
		hash = hash*31 + uint16(word[i]|0x20)
	}
	return hash % cueHashes
}

const cueHashes = 1 << 13

// cueStarts marks the hash of each word that could be the first of a cue.
func cueStarts() (starts [cueHashes]bool) {
	mark := func(cues string) {
		for cue := range strings.FieldsSeq(cues) {
			starts[cueHash(cue)] = true
			if !letters.all(cue[:min(3, len(cue))]) {
				starts[cueHash(cue[:max(1, letters.skip(cue, 0))])] = true
			}
		}
	}
	mark(generalCues + " my id ni tc") // These start cues, and are too short for a hash of their own.
	for i := range idFormats {
		mark(idFormats[i].cues)
	}
	return starts
}

// has reports whether one of the cues is whole words of the label.
func (l *label) has(cues string) bool {
	for cue := range strings.FieldsSeq(cues) {
		for at := 0; at+len(cue) <= l.size; at++ {
			if l.text[at] == cue[0] && l.starts>>at&(l.starts>>(at+len(cue)))&1 == 1 && string(l.text[at:at+len(cue)]) == cue {
				return true
			}
		}
	}
	return false
}
