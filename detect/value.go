package detect

import "strings"

// A value is a word that may be a secret because of where it stands.
type value struct {
	span
	// literal says that the word fills a pair of quotes or a field. Any other word
	// may as well be a variable, or the start of a sentence.
	literal bool
}

const (
	// plainChars may be under a mask. syntaxChars mean something to a shell, outside quotes.
	plainChars  = alnumChars + "-_+/=.~@#%^!*?:,"
	syntaxChars = "$&;|<>(){}[]"
)

var (
	plain        = setOf(plainChars + accentBytes())
	literalChars = setOf(plainChars + accentBytes() + syntaxChars)
	fieldChars   = setOf(plainChars + accentBytes() + syntaxChars + "\"'`\\")
	bareChars    = plain.without(",:=")
	sentenceEnds = setOf(".:?")
)

// accentBytes returns the bytes that accented Latin letters are made of in UTF-8.
func accentBytes() string {
	bytes := []byte{0xc3, 0xc4, 0xc5}
	for c := byte(0x80); c < 0xc0; c++ {
		bytes = append(bytes, c)
	}
	return string(bytes)
}

// valueAt returns the word at i, inside its quotes if it has them.
func (s *scanner) valueAt(i int) value {
	text := s.text
	if start := blockStart(text, i); start > i {
		// To a shell the next line is a command, and no program's name is so mixed.
		if end := bareChars.skip(upTo(text, start, longestName), start); mixed(text[start:end]) {
			i = start
		}
	}
	quote := literalStart(text, i)
	if size, closing := quoteAt(text, quote); size > 0 {
		i = quote + size
		if end := literalChars.skip(text, i); strings.HasPrefix(text[end:], closing) {
			return value{span{i, end}, true}
		}
	}
	// A bare value takes in few signs, as each could start another value.
	end := bareChars.skip(text, i)
	for range 2 {
		if c := byteAt(text, end); end > i && (c == ':' || c == '=') {
			end = bareChars.skip(text, end+1)
		}
	}
	return value{span: span{i, sentenceEnds.back(text, end, i)}}
}

// blockStart returns where the text of YAML's block starts, if one opens with a "|" or ">-" at i. Otherwise it returns i.
func blockStart(text string, i int) int {
	if c := byteAt(text, i); c != '|' && c != '>' || !strings.HasSuffix(text[:i], ": ") {
		return i
	}
	end := i + 1
	if byteAt(text, end) == '-' {
		end++
	}
	if !endsLine(text, end) {
		return i
	}
	return skipBreaks(upTo(text, end, longestName), end)
}

// isSecret reports whether v is a secret under a name of that sensitivity.
func (s *scanner) isSecret(level sensitivity, v value) bool {
	word := s.text[v.start:v.end]
	if len(word) < 6 || !v.literal && strings.IndexByte("([{", byteAt(s.text, v.end)) >= 0 {
		return false
	}
	// In a URL or a sentence, these signs come after a value, and never start one.
	if !v.literal && (strings.IndexByte("?#!", word[0]) >= 0 || s.isVariable(word) || s.standsAsVariable(v.span)) {
		return false
	}
	numerals := digits.count(word)
	var ok bool
	switch level {
	case passwordName:
		ok = v.literal || numerals > 0 || !nameChars.all(word) && alnum[word[0]] || len(word) >= 10 && random(word)
	case secretName:
		ok = len(word) >= 10 && numerals < len(word) && (random(word) && !isSlug(word) || v.literal && numerals > 1)
	default:
		// Hex digits and dashes under a name like "key" are mostly a hash or an id.
		ok = len(word) >= 16 && keyChars.all(word) && !idChars.all(word) && random(word) &&
			len(word)-alnum.count(word) <= 2+len(word)/10
	}
	return ok && !s.placeholder(word) && !isPath(word) && !isDate(word) && !holdsHost(beforeHost(word))
}

var (
	keyChars = setOf(alnumChars + "+/=-_")
	idChars  = setOf(digitChars + "abcdefABCDEF-")
)

// beforeHost cuts an "@host" off word.
func beforeHost(word string) string {
	if before, after, ok := strings.Cut(word, "@"); ok && holdsHost(after) {
		return before
	}
	return word
}

// holdsHost reports whether word has a URL, a host name or an IPv4 address in it.
// A reference such as "config.password" has the same shape.
func holdsHost(word string) bool {
	// No top-level domain is long and random, as the last part of a dotted token is.
	if last := word[strings.LastIndexByte(word, '.')+1:]; len(last) >= 20 && len(last) < len(word) && dottedChars.all(word) && random(last) {
		return false
	}
	for i := 1; i < len(word); i++ {
		if word[i] == ':' && strings.HasPrefix(word[i:], "://") {
			return true
		}
		if word[i] != '.' {
			continue
		}
		end := letters.skip(word, i+1)
		if size := end - i - 1; size >= 2 && size <= 18 && !url64.at(word, end) {
			return true
		}
		if _, ok := dottedQuad(word, digits.back(word, i, i-3)); ok {
			return true
		}
	}
	return false
}

// isSlug reports whether word is a name such as "shop-tls-2024": small words and
// short numbers, with dashes between them.
func isSlug(word string) bool {
	for part := range strings.SplitSeq(word, "-") {
		if !lowers.all(part) && (len(part) > 4 || !digits.all(part)) {
			return false
		}
	}
	return strings.Count(word, "-") > 1
}

var timeChars = setOf(digitChars + "-:.+TZ")

// isDate reports whether word is a date of this century in ISO form, with or without a time.
func isDate(word string) bool {
	return strings.HasPrefix(word, "20") && byteAt(word, 4) == '-' && byteAt(word, 7) == '-' && timeChars.all(word)
}

func isPath(word string) bool {
	if strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") || strings.HasPrefix(word, "~/") {
		return true
	}
	return word[0] == '/' && (len(word) < 20 || !std64.all(strings.TrimRight(word, "=")) || !random(word))
}
