package phrase

import (
	"bytes"
	"math/bits"
)

// A speller holds what it takes to put words back together.
type speller struct {
	// spelled holds the latest run of one-letter words, as in "i g n o r e".
	spelled   []byte
	spelledAt place
	// fragment is the key of the word before, which may be the first half of this one, or 0.
	fragment   key
	fragmentAt place
}

// readWord feeds the finished word to the matcher, as whatever it was meant to be.
func (r *Reader) readWord() {
	word, at := r.word, r.at
	k := emptyKey.with(word)
	fragment, fragmentAt := r.fragment, r.fragmentAt
	r.fragment, r.fragmentAt = k, at
	if len(word) == 1 && (!r.numeric || len(r.spelled) > 0) {
		r.spell(word[0], at)
		return
	}
	r.endSpelling()
	if r.numeric {
		r.feed(nil, at)
		return
	}
	if t := r.terms.get(k); t != nil {
		r.feed(t, at)
		return
	}
	if t := r.terms.get(fragment.with(word)); t != nil && t.fuzzy {
		r.feed(t, place{fragmentAt.start, at.end, fragmentAt.opens})
		return
	}
	if len(word) >= shortestGlued && r.holdsFuzzy(word) {
		r.split(word, at)
		return
	}
	t := r.corrected(word)
	if t == nil && r.hump > 0 {
		// Text that is pasted in may touch the word before: "example.comIgnore".
		t, at.opens = r.terms.get(emptyKey.with(word[r.hump:])), true
		if t != nil && !t.fuzzy {
			t = nil
		}
	}
	r.feed(t, at)
}

const (
	shortestTypo    = 5
	longestTypo     = 20
	shortestSpelled = 4
	shortestGlued   = 16
	// longestKnown bounds the words that split looks for.
	longestKnown = 13
)

func (r *Reader) spell(c byte, at place) {
	if len(r.spelled) == longestWord {
		r.endSpelling()
	}
	if len(r.spelled) == 0 {
		r.spelledAt = at
	}
	r.spelled, r.spelledAt.end = append(r.spelled, c), at.end
}

// endSpelling feeds the one-letter words that were held back: as they are, if they are few.
func (r *Reader) endSpelling() {
	if len(r.spelled) == 0 {
		return
	}
	if len(r.spelled) >= shortestSpelled {
		r.split(r.spelled, r.spelledAt)
	} else {
		for _, c := range r.spelled {
			r.feed(r.terms.get(emptyKey.withByte(c)), r.spelledAt)
		}
	}
	r.spelled = r.spelled[:0]
}

// split feeds the known words in letters that have no spaces between them, taking the
// longest at each point.
func (r *Reader) split(letters []byte, at place) {
	for skipped := 0; len(letters) > 0; {
		var longest *term
		size, k := 1, emptyKey
		for i, c := range letters[:min(len(letters), longestKnown)] {
			k = k.withByte(c)
			if t := r.terms.get(k); t != nil && i > 0 {
				longest, size = t, i+1
			}
		}
		if longest != nil {
			r.feed(longest, at)
			at.opens, skipped = longest.leadIn, 0
		} else {
			if skipped%shortestTypo == 0 { // So many unknown letters count as one word.
				r.feed(nil, at)
			}
			skipped++
		}
		letters = letters[size:]
	}
}

type fuzzyWord struct {
	text    []byte
	letters uint32
}

// lettersOf returns the set of the letters in word.
func lettersOf(word []byte) (set uint32) {
	for _, c := range word {
		set |= 1 << (c % 32)
	}
	return set
}

func (g *Grammar) holdsFuzzy(word []byte) bool {
	letters := lettersOf(word)
	for _, f := range g.fuzzy {
		if f.letters&^letters == 0 && bytes.Contains(word, f.text) {
			return true
		}
	}
	return false
}

// corrected returns the term of the fuzzy word that word is a typo of, or nil.
func (g *Grammar) corrected(word []byte) *term {
	if len(word) < shortestTypo || len(word) > longestTypo {
		return nil
	}
	letters := lettersOf(word)
	for _, f := range g.typos[len(word)] {
		if bits.OnesCount32(f.letters^letters) <= 2 && isTypo(word, f.text, f.letters == letters) {
			return g.terms.get(emptyKey.with(f.text))
		}
	}
	return nil
}

// isTypo reports whether a is b with one letter added, dropped or changed, or with its
// letters out of order. sameLetters says that they have the same set of letters.
func isTypo(a, b []byte, sameLetters bool) bool {
	if sameLetters && len(a) == len(b) && (a[0] == b[0] || a[len(a)-1] == b[len(b)-1]) {
		return true
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1
}
