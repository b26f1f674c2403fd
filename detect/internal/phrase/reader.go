package phrase

import "unicode/utf8"

// A Match is the span of text that a pattern of some kind matched.
type Match struct {
	Kind       string
	Start, End int
}

// A Reader is given a text piece by piece, and matches a grammar against it.
type Reader struct {
	matcher
	// word holds the folded letters of the word being read, and at its place.
	word []byte
	at   place
	// hump is where in word its last capital after a small letter is, or 0.
	hump int
	// numeric says that word has only digits so far.
	numeric bool
	// opens says that the next word may open a sentence, and stopped that a space would end one.
	opens, stopped bool
	speller
}

// A place is where a word or a term is.
type place struct {
	start, end int
	opens      bool
}

// longestWord bounds the letters kept of one word.
const longestWord = 160

// NewReader returns a reader at the start of a text.
func (g *Grammar) NewReader() *Reader {
	r := &Reader{matcher: newMatcher(g), word: make([]byte, 0, longestWord+utf8.UTFMax)}
	r.Finish()
	return r
}

// Letters reads a nonempty run of ASCII letters and digits, which is at offset start of the text.
func (r *Reader) Letters(run string, start int) {
	// A capital opens a sentence even where pasting has lost the stop before it.
	r.opens = r.opens || run[0] >= 'A' && run[0] <= 'Z'
	r.extend(start, start+len(run))
	n := len(r.word)
	run = run[:min(len(run), max(longestWord-n, 0))]
	word := r.word[:n+len(run)]
	var seen, last byte
	for i := range len(run) {
		c := run[i]
		word[n+i] = asciiLetters[c&0x7f]
		if c < 'a' && c >= 'A' && last >= 'a' {
			r.hump = n + i
		}
		seen, last = seen|c, c
	}
	r.word = word
	r.numeric = r.numeric && seen < 'A'
}

// Rune reads any other character, which spans start to end of the text.
func (r *Reader) Rune(char rune, start, end int) {
	char, class := fold(char)
	switch class {
	case silent:
		return
	case letter:
		r.extend(start, end)
		r.numeric = false
		if len(r.word) < longestWord {
			r.word = utf8.AppendRune(r.word, char)
		}
		return
	}
	r.endWord()
	switch class {
	case single:
		r.endSpelling()
		r.feed(r.terms.get(emptyKey.withRune(char)), place{start, end, r.opens})
		r.opens, r.stopped = char < utf8.RuneSelf && char != '@', false
	case stop:
		r.opens, r.stopped = true, true
	case opener, space:
		r.opens = r.opens || class == opener
		if r.stopped && char <= ' ' {
			r.endSentence()
		}
	case divider:
		r.endSentence()
	}
}

// Finish returns the matches in the text, and readies r for another.
func (r *Reader) Finish() []Match {
	r.endWord()
	r.endSentence()
	r.clock += 1 << 16 // Past every gap, so that the marks need no clearing.
	matches := r.matches
	r.matches = nil
	return matches
}

func (r *Reader) extend(start, end int) {
	if len(r.word) == 0 {
		r.at, r.hump, r.numeric = place{start: start, opens: r.opens}, 0, true
	}
	r.at.end = end
}

func (r *Reader) endSentence() {
	const sentenceGap = 8
	r.endSpelling()
	r.clock += sentenceGap
	r.partial = r.partial[:0]
	r.opens, r.stopped, r.fragment = true, false, 0
}

func (r *Reader) endWord() {
	if len(r.word) == 0 {
		return
	}
	r.ledIn = false
	r.readWord()
	r.opens, r.stopped = r.ledIn, false
	r.word = r.word[:0]
}
