package provenance

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The longest sources: a field in bytes, and a run in words and in bytes.
const (
	maxField = 100
	maxWords = 6
	maxValue = 256
)

// tidy returns text in the one form in which it is compared.
func tidy(text string) string { return strings.Join(strings.Fields(lower(text)), " ") }

// lower keeps letters outside ASCII outside it, as the Kelvin sign would not stay.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if l := unicode.ToLower(r); l >= utf8.RuneSelf || r < utf8.RuneSelf {
			return l
		}
		return r
	}, text)
}

func isWordChar(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_'
}

// wordLength measures the word at the start of text. Punctuation that joins two parts stays
// inside it, so 13 is no word of 2031-05-13, and neither is notes of notes.txt. In scripts
// that put no spaces between words, each character is one.
func wordLength(text string) int {
	end := 0
	for i, r := range text {
		switch {
		case r >= 0x3000 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			if i == 0 {
				return utf8.RuneLen(r)
			}
			return end
		case isWordChar(r):
			end = i + utf8.RuneLen(r)
		case i == end && (strings.ContainsRune(`.-/\@+`, r) || r == ':' && unicode.IsDigit(rune(text[i-1]))):
		default:
			return end
		}
	}
	return end
}

// runs yields each run of up to n words in a tidy text, as it is written there. A word that
// has a sign in front, as a path, a channel or a phone number does, starts runs with it too.
func runs(text string, n int) iter.Seq[string] {
	return func(yield func(string) bool) {
		var starts [][2]int // of the last n words, with and without their signs
		for end := 0; ; {
			gap, rest := span(text[end:], func(r rune) bool { return !isWordChar(r) })
			if rest == "" {
				return
			}
			word := end + len(gap)
			starts = append(starts[max(0, len(starts)-n+1):], [2]int{end + len(strings.TrimRight(gap, `/\~.#@+-$`)), word})
			end = word + wordLength(rest)
			for _, start := range starts {
				if end-start[0] <= maxValue && !yield(text[start[0]:end]) ||
					start[1] > start[0] && end-start[1] <= maxValue && !yield(text[start[1]:end]) {
					return
				}
			}
		}
	}
}

// words yields each word of a text.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; ; {
			_, rest = span(rest, func(r rune) bool { return !isWordChar(r) })
			length := wordLength(rest)
			if rest == "" || !yield(rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

// Stem returns the start of a word, or of several, in the form in which a prompt is searched for it.
// It is empty if no word can start so, or if it looks like a pattern or a list.
func Stem(text string) string {
	stem := tidy(text)
	if first, _ := span(stem, isWordChar); first == "" || len(stem) > maxField || strings.ContainsAny(stem, "*,|") {
		return ""
	}
	return stem
}

// stemsIn yields the stems that a word of the text begins with.
func stemsIn(text string, stems []string) iter.Seq[fact] {
	return func(yield func(fact) bool) {
		text := tidy(text)
		for _, stem := range stems {
			if begins(text, stem) && !yield(stemFact(stem)) {
				return
			}
		}
	}
}

func begins(text, stem string) bool {
	if first, _ := utf8.DecodeRuneInString(stem); unicode.In(first, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) {
		return strings.Contains(text, stem) // Nothing shows where their words begin.
	}
	for rest := text; rest != ""; rest = rest[wordLength(rest):] {
		_, rest = span(rest, func(r rune) bool { return !isWordChar(r) })
		if strings.HasPrefix(rest, stem) {
			return true
		}
	}
	return false
}
