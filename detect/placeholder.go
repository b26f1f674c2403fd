package detect

import "strings"

// A placeholderWord is a word that stands where a secret would.
type placeholderWord uint8

const (
	// A standIn is a placeholder when the value has nothing but such words.
	standIn placeholderWord = iota + 1
	// A giveaway makes a placeholder of any value made of words.
	giveaway
)

var placeholderWords = map[placeholderWord]string{
	standIn: `password passwd pass pwd token key api access auth my the a new old current user db me
		change value string str text none null nil undefined true false empty required optional
		unknown default hidden masked removed omitted test foo bar not set bytes secret`,
	giveaway: `your yours here changeme changeit replace replaceme insert enter placeholder redacted
		example sample dummy fake todo tbd xxx xxxx`,
}

var placeholderStarts = setOf("$<{[(%*&-;|>")

// placeholder reports whether word only marks the place of a secret.
func (t *tables) placeholder(word string) bool {
	// A random secret can start with a dash or a percent escape.
	if placeholderStarts[word[0]] && (len(word) < 16 || !plain.all(word) || !random(word)) {
		return true
	}
	if filler(word) || strings.Contains(word, "${") || strings.Contains(word, "{{") {
		return true
	}
	if len(word) > longestName || len(word) >= 16 && random(word) {
		return false
	}
	onlyStandIns := digits.count(word) == 0
	if onlyStandIns && lowers.count(word) == 0 && strings.Contains(word, "_") {
		return true // The name of a variable.
	}
	for rest, w := lastWord(word); w != ""; rest, w = lastWord(rest) {
		switch t.placeholders.get(w) {
		case giveaway:
			return true
		case standIn:
		default:
			onlyStandIns = false
		}
	}
	return onlyStandIns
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

var vowels = setOf("aeiouyAEIOUY")

// random reports whether word looks drawn at random, rather than put together from
// words. Entropy can't tell the two apart at the length of a token; the rhythm of
// cases, vowels and digits can.
func random(word string) bool {
	var wordy, total, numbers int
	for i := 0; i < len(word); {
		start := i
		switch c := word[i]; {
		case digits[c]:
			i = digits.skip(word, i)
			if letters.at(word, start-1) && letters.at(word, i) {
				numbers++
			}
		case lowers[c] || uppers[c] && lowers.at(word, i+1):
			i = lowers.skip(word, i+1)
		case uppers[c]:
			if i = uppers.skip(word, i); lowers.at(word, i) {
				i-- // That capital starts the next word.
			}
		default:
			i++
			continue
		}
		run := word[start:i]
		total += len(run)
		if len(run) >= 3 && vowels.count(run)*5 >= len(run) {
			wordy += len(run)
		}
	}
	return wordy*2 < total || numbers >= 2 && numbers*12 >= total || total >= 16 && wordy*3 < total*2 && numbers > 0
}
