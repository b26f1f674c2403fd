package detect

import (
	"slices"
	"strings"
)

// A charset is a set of bytes.
type charset [256]bool

const (
	digitChars = "0123456789"
	upperChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerChars = "abcdefghijklmnopqrstuvwxyz"
	alnumChars = digitChars + upperChars + lowerChars
)

var (
	digits    = setOf(digitChars)
	uppers    = setOf(upperChars)
	lowers    = setOf(lowerChars)
	letters   = setOf(upperChars + lowerChars)
	alnum     = setOf(alnumChars)
	hexDigits = setOf(digitChars + "abcdefABCDEF")
	wordChars = setOf(alnumChars + "_")
	url64     = setOf(alnumChars + "-_")
	std64     = setOf(alnumChars + "+/")
	hostChars = setOf(alnumChars + "-.")
	blanks    = setOf(" \t")
	spaces    = setOf(" \t\r\n")
	quotes    = setOf("\"'`")
)

func setOf(chars string) *charset {
	var c charset
	for i := range len(chars) {
		c[chars[i]] = true
	}
	return &c
}

// without returns a copy of c that lacks chars.
func (c *charset) without(chars string) *charset {
	less := *c
	for i := range len(chars) {
		less[chars[i]] = false
	}
	return &less
}

// at reports whether text has a member of c at i, which may be out of range.
func (c *charset) at(text string, i int) bool { return i >= 0 && i < len(text) && c[text[i]] }

// skip returns the end of the run of members that starts at i.
func (c *charset) skip(text string, i int) int {
	for i < len(text) && c[text[i]] {
		i++
	}
	return i
}

// back returns the start of the run of members that ends at i, going no lower than floor.
func (c *charset) back(text string, i, floor int) int {
	for i > max(floor, 0) && c[text[i-1]] {
		i--
	}
	return i
}

// count returns how many bytes of text are members.
func (c *charset) count(text string) int {
	n := 0
	for i := range len(text) {
		if c[text[i]] {
			n++
		}
	}
	return n
}

// all reports whether every byte of text is a member.
func (c *charset) all(text string) bool { return c.skip(text, 0) == len(text) }

// byteAt returns text[i], or 0 if i is out of range.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// upTo cuts text so that a matcher at i reads at most n bytes.
func upTo(text string, i, n int) string { return text[:min(len(text), i+n)] }

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

// isOneOf reports whether word is among words, in any case.
func isOneOf(word string, words ...string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return strings.EqualFold(word, other) })
}

// A wordTable gives ASCII words a value, whatever their case.
type wordTable[V ~uint8] struct {
	values map[string]V
	// lengths has, for each first letter, a bit for each length. It answers for most words that are not there.
	lengths [32]uint32
}

// tableOf builds a table from lists of words, separated by spaces.
func tableOf[V ~uint8](lists map[V]string) *wordTable[V] {
	size := 0
	for _, list := range lists {
		size += strings.Count(list, " ") + 1
	}
	table := &wordTable[V]{values: make(map[string]V, size)}
	for value, list := range lists {
		for word := range strings.FieldsSeq(strings.ToLower(list)) {
			table.values[word] = value
			table.lengths[word[0]%32] |= 1 << len(word)
		}
	}
	return table
}

// get returns the value of a word of letters and digits, or zero.
func (t *wordTable[V]) get(word string) V {
	var lower [16]byte
	if word == "" || len(word) > len(lower) || t.lengths[word[0]%32]>>len(word)&1 == 0 {
		return 0
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return t.values[string(lower[:len(word)])]
}

// lastWord splits the last word off a name in any style: "apiKey", "API_KEY" and
// "api-key-2" all end in a word "key". The word is empty if name has no letters.
func lastWord(name string) (rest, word string) {
	end := len(name)
	for end > 0 && !letters[name[end-1]] {
		end--
	}
	start := lowers.back(name, end, 0)
	if start == end {
		start = uppers.back(name, end, 0)
	} else if uppers.at(name, start-1) {
		start--
	}
	return name[:start], name[start:end]
}
