package detect

import (
	"encoding/json"
	"strings"
)

// These matchers read a password in a text to its end, past the spaces and signs that end other values.

const longestPassword = 256

// quotedField matches the string that opens at i as it would a field of that name, and reports whether it is a password.
// isMember says that the name is in quotes too.
func (s *scanner) quotedField(name string, i int, isMember bool) bool {
	size, quote := quoteAt(s.text, i)
	if s.isCommand || size == 0 || i < s.taken || quote[size-1] != '"' && quote[size-1] != '\'' {
		return false
	}
	v := span{i + size, stringEnd(upTo(s.text, i, longestPassword), i+size, quote)}
	if v.end <= v.start || alnum.at(s.text, v.end+size) {
		return false
	}
	text := s.text[v.start:v.end]
	// After a bare name, one word may be a program's constant, and the quote may close a string such as "Enter password: ".
	if !isMember && (literalChars.all(text) || strings.IndexByte(" \t,;.+)]}%\\", text[0]) >= 0) {
		return false
	}
	if strings.Contains(text, "${") || strings.Contains(text, "{{") || strings.HasPrefix(text, "$(") || filler(text) ||
		!s.isPassword(name, text) || !s.isResult && !s.hidesNothing(v, quote) {
		return false
	}
	s.takePassword(v)
	return true
}

// takePassword reports a whole password. Several words may hold other kinds, which a rule could name, so those are still read.
func (s *scanner) takePassword(v span) {
	s.report(Secret, "credential", v.start, v.end)
	if spaces.count(s.text[v.start:v.end]) == 0 {
		s.taken = v.end
	}
}

// stringEnd returns where the quote is that closes the string at i on its line, or -1. A quote may be escaped, as in JSON within JSON.
func stringEnd(text string, i int, quote string) int {
	for escapes := 0; i < len(text) && text[i] >= ' '; i++ {
		// Each layer of escapes doubles the backslashes of the string itself.
		if text[i] == quote[len(quote)-1] && escapes%(2*len(quote)) == len(quote)-1 {
			return i + 1 - len(quote)
		}
		escapes++
		if text[i] != '\\' {
			escapes = 0
		}
	}
	return -1
}

// hidesNothing reports whether a string in a call can be masked whole, though the tool might run the text.
func (s *scanner) hidesNothing(v span, quote string) bool {
	text := s.text[v.start:v.end]
	if strings.Contains(text, "`") || expansionStart(text) < len(text) {
		return false
	}
	if !s.documentChecked {
		s.document, s.documentChecked = isDocument(s.text), true
	}
	if quote == `"` && s.document {
		return true
	}
	if strings.ContainsAny(text, "();|<>") || holdsHost(text) {
		return false
	}
	// With its quotes escaped, a document is at worst the arguments of a program that does not exist.
	if v.end <= 4*longestPassword && (strings.HasPrefix(s.text, `{\"`) || strings.HasPrefix(s.text, `[{\"`)) {
		return !strings.ContainsAny(s.text[:v.end], "$&();|<>`\n")
	}
	return s.quoted(v.start) && stringEnd(s.text[:v.end], v.start, string(s.quoting.open)) < 0 &&
		(s.quoting.open == '"' || !strings.Contains(text, "'"))
}

// isDocument reports whether the text is JSON whose strings are strings to a shell too, and none of them a command's name.
func isDocument(text string) bool {
	if strings.IndexByte("{[", byteAt(text, spaces.skip(text, 0))) < 0 {
		return false
	}
	for _, sign := range []string{"`", "$(", "${", "$["} {
		if strings.Contains(text, sign) {
			return false
		}
	}
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(line, " \t{")
		if byteAt(line, 0) == '"' && blanks.at(line, stringEnd(line, 1, `"`)+1) {
			return false
		}
	}
	return json.Valid([]byte(text))
}

var passwordChars = literalChars.without(",")

// endsInPunctuation reports whether word ends in a sign that ends a sentence or a statement, or in a bracket that it did not open.
func endsInPunctuation(word string) bool {
	last := word[len(word)-1]
	if pair := strings.IndexByte(")]}>", last); pair >= 0 {
		return strings.IndexByte(word, "([{<"[pair]) < 0
	}
	return strings.IndexByte(".:?;|&(", last) >= 0
}

// bareEnd returns the end of an unquoted password in a result, given v, which stops at the first sign of a shell's.
func (s *scanner) bareEnd(name string, v span) int {
	if strings.IndexByte(syntaxChars, byteAt(s.text, v.end)) < 0 || s.isVariable(s.text[v.start:v.end]) {
		return v.end
	}
	end := passwordChars.skip(upTo(s.text, v.start, longestPassword), v.end)
	word := s.text[v.start : v.end+passwordLength(s.text[v.end:end])]
	for word != "" && endsInPunctuation(word) {
		word = word[:len(word)-1]
	}
	head := s.text[v.start:v.end]
	if len(word) <= len(head) || hasMask(word) {
		return v.end
	}
	// All but a setting such as DB_PASSWORD=word may be an expression or a type.
	isSetting := byteAt(s.text, v.start-1) == '=' && name != "" && lowers.count(name) == 0
	isCall := strings.IndexByte("([{<", word[len(head)]) >= 0
	switch {
	case isCall && (quotes.at(s.text, end) || strings.ContainsAny(head, "._") || digits.count(word) == 0):
	case isSetting:
		return v.start + len(word)
	case digits.count(word) == 0, strings.Contains(word, "->"), namesSize(head) && s.isIdentifier(head):
	case isCall && (!mixed(head) || s.isIdentifier(head)):
	default:
		return v.start + len(word)
	}
	return v.end
}

// passwordLength returns how much of tail comes before the next setting, command, tag or substitution.
func passwordLength(tail string) int {
	for i := range len(tail) {
		if next := nameChars.skip(tail, i+1); (tail[i] == '&' || tail[i] == ';') && next > i+1 && byteAt(tail, next) == '=' {
			return i
		}
		switch upTo(tail, i, 2)[i:] {
		case "&&", "||", "</", "$(", "${":
			return i
		}
		if hasPrefixFold(tail[i:], "&amp;") || strings.EqualFold(tail[i:], ";user") || strings.EqualFold(tail[i:], ";initial") {
			return i // The last two start "User Id=" and "Initial Catalog=".
		}
	}
	return len(tail)
}
