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

// filler reports whether word has been blanked out, in whole or in part.
func filler(word string) bool {
	for _, blank := range []string{"xxxxxx", "XXXXXX", "****", "...", "0000000000000000"} {
		if strings.Contains(word, blank) {
			return true
		}
	}
	return false
}
