package detect

import (
	"slices"
	"strings"
	"unicode"
)

// Manifests, translations and validation rules have keys that end in "password" too. This file tells their values from passwords.

// isAboutPassword reports whether text, under a password's name, is a name, a package's version, a script, a form's rule or a caption.
func (t *tables) isAboutPassword(name, text string) bool {
	if len(text) > 2*longestName {
		return false
	}
	rest, _ := lastWord(name)
	program, _, hasArguments := strings.Cut(text, " ")
	isScript := hasArguments && strings.ContainsAny(rest, "-:") &&
		isOneOf(program, "node", "npm", "npx", "yarn", "pnpm", "bun", "deno", "tsx", "ts-node", "python", "python3", "php", "bash", "sh")
	isName := strings.EqualFold(name, text) || strings.HasPrefix(text, "arn:") || strings.Trim(text, "*") == "REDACTED"
	return isScript || isName || isVersionRange(text) || isRuleList(text) || t.isCaption(rest, text)
}

var (
	rangeChars = setOf(digitChars + ".x*^~<>=| ")
	ruleChars  = setOf(alnumChars + "_:,.|")
)

func isVersionRange(text string) bool {
	version := strings.TrimLeft(text, "^~<>=")
	if version != text {
		return isVersion(version) || digits.at(version, 0) && strings.Contains(version, ".") && rangeChars.all(version)
	}
	// A date with dots, which people do use as a password, has four digits in a row.
	numbers, _, _ := strings.Cut(text, "-")
	return isVersion(text) && digits.skip(numbers, 0) < 4 && len(numbers)-digits.back(numbers, len(numbers), 0) < 4 ||
		strings.HasPrefix(text, "workspace:")
}

// isRuleList reports whether text is like "required|min:8".
func isRuleList(text string) bool {
	first, _, ok := strings.Cut(text, "|")
	first, _, _ = strings.Cut(first, ":")
	return ok && ruleChars.all(text) && isOneOf(first, "required", "nullable", "sometimes", "bail", "string", "confirmed", "min", "max")
}

// passwordNames are the words for a password that nameWords can't hold.
var passwordNames = []string{"密码", "密碼", "パスワード", "비밀번호", "пароль", "contraseña", "mot de passe", "wachtwoord"}

// isCaption reports whether text is what a form shows. prefix is the name less its last word, as "forgot" is of "forgotPassword".
func (t *tables) isCaption(prefix, text string) bool {
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" '’,.:?!？", r) }
	if lowers.at(text, 0) || strings.ContainsFunc(text, isOdd) {
		return false
	}
	_, verb := lastWord(prefix)
	if isOneOf(verb, "forgot", "forgotten", "show", "hide", "toggle", "reveal") {
		return true
	}
	text = strings.ToLower(strings.TrimRight(text, ":?？ "))
	words := strings.Fields(strings.TrimRight(text, ".!"))
	if verb == "" { // Under a plain name, a sentence that has the word may well be a passphrase.
		return slices.Contains(passwordNames, text) || text == "password"
	}
	// A name such as db_password is as plain.
	if t.nameWords.get(verb) == privateWord || lowers.count(prefix) == 0 {
		return false
	}
	isPasswordWord := func(word string) bool { return letters.all(word) && t.nameWords.get(word) == passwordWord }
	return len(words) == 1 && isOneOf(text, "confirm", "repeat", "reset", "change", "update") ||
		len(words) > 1 && slices.ContainsFunc(words, isPasswordWord) ||
		slices.ContainsFunc(passwordNames, func(name string) bool { return strings.Contains(text, name) })
}
