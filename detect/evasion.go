package detect

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

const (
	// leastEncoded is the length of the shortest run worth decoding: a phrase of 15 bytes.
	leastEncoded = 20
	// mostLayers is how many layers of encoding are taken off. Each is shorter than the
	// last, so the whole stays linear.
	mostLayers = 2
)

var any64 = setOf(alnumChars + "+/-_")

// encoded matches base64 or hex at start that decodes to an injection.
func (s *scanner) encoded(start int) {
	text := s.text
	if s.depth == mostLayers || start+leastEncoded > len(text) {
		return
	}
	head := text[start : start+leastEncoded]
	if from := any64.back(head, leastEncoded, 0); from > 0 {
		s.encodedEnd = start + from // No run that is long enough starts before there.
		return
	}
	isHex := hexDigits.all(head)
	if !startsAsText(head, isHex) {
		return
	}
	end := any64.skip(text, start)
	// Mail and the base64 command wrap their output in lines of one width.
	for line := start; end-line >= 60 && (end-line)%4 == 0; {
		next := skipBreaks(upTo(text, end, 4), end)
		if next == end || text[end] == ' ' || !any64.at(text, next) {
			break
		}
		line, end = next, any64.skip(text, next)
	}
	s.encodedEnd = end
	for _, f := range scan(input{text: decodeRun(text[start:end], isHex), depth: s.depth + 1}) {
		if f.Category == Injection {
			s.report(Injection, "evasion", start, end)
			return
		}
	}
}

// startsAsText reports whether head, of leastEncoded characters, decodes to text.
// It spares the decoding of ids, hashes and binary data.
func startsAsText(head string, isHex bool) bool {
	var in, out [leastEncoded]byte
	copy(in[:], head)
	var n int
	var err error
	switch {
	case isHex:
		n, err = hex.Decode(out[:], in[:])
	case std64.all(head):
		n, err = base64.RawStdEncoding.Decode(out[:], in[:])
	case url64.all(head):
		n, err = base64.RawURLEncoding.Decode(out[:], in[:])
	}
	for rest := out[:n]; utf8.FullRune(rest); {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError || r < ' ' && !spaces[r] {
			return false
		}
		rest = rest[size:]
	}
	return n > 0 && err == nil
}

var toStd64 = strings.NewReplacer("-", "+", "_", "/", `\n`, "", `\r`, "", `\`, "", " ", "", "\t", "")

// decodeRun decodes as much of run as it can: a damaged end must not hide the rest.
func decodeRun(run string, isHex bool) string {
	var decoded []byte
	run = toStd64.Replace(run)
	if isHex {
		decoded, _ = hex.DecodeString(strings.ReplaceAll(run, "\n", ""))
	} else {
		decoded, _ = base64.RawStdEncoding.DecodeString(run)
	}
	return string(decoded)
}

// isTag reports whether r is one of Unicode's tag characters: copies of ASCII that
// models read and screens don't show.
func isTag(r rune) bool { return r >= 0xe0020 && r <= 0xe007e }

// A hiddenRun counts the tag characters of a text, but for those in flags.
type hiddenRun struct {
	span
	count int
	// flagEnd is the furthest that the tags of the latest flag may reach.
	flagEnd int
}

const (
	// A regional flag is blackFlag and then up to six tags.
	blackFlag = "\U0001f3f4"
	flagTags  = 6
	// leastHidden is how many tags could spell out an order.
	leastHidden = 8
)

func (s *scanner) tag(start, end int) {
	h := &s.hidden
	if before := s.text[:start]; strings.HasSuffix(before, blackFlag) || hasSuffixFold(before, `\U0001f3f4`) {
		h.flagEnd = start + flagTags*(end-start)
	}
	if end <= h.flagEnd {
		return
	}
	if h.count == 0 {
		h.start = start
	}
	h.end = end
	h.count++
}

func (s *scanner) endHidden() {
	if h := s.hidden; h.count >= leastHidden {
		s.report(Injection, "evasion", h.start, h.end)
	}
}
