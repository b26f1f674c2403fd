package detect

import "strings"

// A placeholderWord is a word that stands where a secret would.
type placeholderWord uint8

const (
	// A value made of genericWords alone is a placeholder, as "my_api_key" is.
	genericWord placeholderWord = iota + 1
	// One markerWord makes a placeholder of a value made of words, as in "your_acme_key".
	markerWord
)

var placeholderWords = map[placeholderWord]string{
	genericWord: `password passwd pass pwd token key api access auth my the a new old current user db me
		change value string str text none null nil undefined true false empty required optional
		unknown default hidden masked removed omitted test foo bar not set bytes secret
		passwort kennwort contrasena senha wachtwoord`,
	markerWord: `your yours here changeme changeit replace replaceme insert enter placeholder redacted
		example sample dummy fake todo tbd xxx xxxx`,
}

var placeholderStarts = setOf("$<{[(%*&-;|>")

// placeholder reports whether word only marks the place of a secret.
func (t *tables) placeholder(word string) bool {
	// A random secret can start with a dash or a percent escape, and a password with any sign.
	punctuated := strings.IndexByte("<{[(", word[0]) < 0 && mixed(word) && strings.ContainsAny(word[1:], "!@#^*&")
	if placeholderStarts[word[0]] && !punctuated && (len(word) < 16 || !plain.all(word) || !random(word)) {
		return true
	}
	if filler(word) || strings.Trim(word, "xX*-.") == "" || strings.Contains(word, "${") || strings.Contains(word, "{{") {
		return true
	}
	if len(word) > longestName || len(word) >= 16 && random(word) {
		return false
	}
	onlyGeneric := digits.count(word) == 0
	if onlyGeneric && lowers.count(word) == 0 && strings.Contains(word, "_") {
		return true // The name of a variable.
	}
	for rest, w := lastWord(word); w != ""; rest, w = lastWord(rest) {
		switch t.placeholders.get(w) {
		case markerWord:
			return true
		case genericWord:
		default:
			onlyGeneric = false
		}
	}
	return onlyGeneric
}

// isLabel reports whether word, under that name, is what programs put there and no secret: the name over again,
// a version, a header's or a resource's name, one character repeated, or a vendor's example.
func (t *tables) isLabel(name string, level sensitivity, word string) bool {
	switch {
	case strings.EqualFold(name, word), strings.Count(word, word[:1]) == len(word) && !digits[word[0]]:
		return true
	case isVersion(strings.TrimLeft(word, "^~<>=v")), strings.HasPrefix(word, "urn:"), strings.HasPrefix(word, "arn:"):
		return true
	case level == passwordName:
		return t.isAboutPassword(name, word)
	}
	return strings.Contains(word, "EXAMPLE") && !isAWSName(name) || isWords(word)
}

// isVersion reports whether text is three numbers with dots, and perhaps a suffix after a dash.
func isVersion(text string) bool {
	numbers, _, _ := strings.Cut(text, "-")
	return strings.Count(numbers, ".") == 2 && digits.count(numbers) == len(numbers)-2 && len(numbers) <= len("100.100.1000")
}

// isWords reports whether text is three or more short words with dashes or underscores, as "X-Amz-Content-Sha256" is.
func isWords(text string) bool {
	parts, words := 0, 0
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '-' || r == '_' }) {
		end := runEnd(part, 0)
		if !letters[part[0]] || end > 16 || len(part)-end > 3 || !digits.all(part[end:]) {
			return false
		}
		parts++
		if pronounceable(part[:end]) {
			words++
		}
	}
	return parts >= 3 && words*2 >= parts
}

// filler reports whether word has been blanked out, in whole or in part.
func filler(word string) bool {
	for _, blank := range []string{"xxxxxx", "XXXXXX", "****", "...", "0000000000000000"} {
		if strings.Contains(word, blank) {
			return true
		}
	}
	return false
}
