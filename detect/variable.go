package detect

import "strings"

// In a program, the bare word under a secret's name is a variable. In a settings file it is the secret. This file tells them apart.

// isVariable reports whether word is itself a name for a secret, as "userPassword" is,
// or a constant such as 0x1f.
func (t *tables) isVariable(word string) bool {
	rest, last := lastWord(word)
	named := rest != "" && len(last) > 2 && strings.HasSuffix(word, last) && t.nameWords.get(last) != 0
	return named && len(word) <= longestName && nameChars.all(word) || strings.HasPrefix(word, "0x") && len(word) <= 18
}

// standsAsVariable reports whether a bare word is a program's name: one of a type or an algorithm after a spaced sign,
// or one of several words at the end of an expression. People end their passwords with a number, so those are not.
func (s *scanner) standsAsVariable(v span) bool {
	word, after := s.text[v.start:v.end], s.text[v.end:]
	if s.isNumberedName(v) {
		return true
	}
	if !s.isIdentifier(word) {
		return false
	}
	spaced := blanks.at(s.text, v.start-1)
	if spaced && (namesSize(word) || strings.HasPrefix(after, " = ")) {
		return true
	}
	endsExpression := strings.HasPrefix(after, ")") || strings.HasPrefix(after, ", ") || strings.HasPrefix(after, ",\n") ||
		spaced && (strings.IndexByte(",;}", byteAt(after, 0)) >= 0 || strings.HasPrefix(after, " }") || strings.HasPrefix(after, " |"))
	rest, last := lastWord(word)
	leet := digits.at(rest, len(rest)-1) && lowers.at(last, 0) // As in "Tr0ubador".
	if !endsExpression || rest == "" || leet || random(word) {
		return false
	}
	return strings.HasSuffix(word, last) || last == "v" || s.nameWords.get(last) != 0
}

// isNumberedName reports whether a bare word is a name for a secret and one digit, where a program would have it:
// as a member, in "args.password1", or after a spaced sign, in "= db_password2".
func (s *scanner) isNumberedName(v span) bool {
	if !digits.at(s.text, v.end-1) || !s.isVariable(s.text[v.start:v.end-1]) {
		return false
	}
	rest, _ := lastWord(s.text[v.start:v.end])
	assigned := strings.HasSuffix(rest, "_") && strings.HasSuffix(s.text[:v.start], " = ")
	return digits.count(rest) == 0 && (assigned || strings.Contains(rest, "."))
}

// namesSize reports whether the first number in word is one that the names of types and algorithms have.
func namesSize(word string) bool {
	start := strings.IndexAny(word, digitChars)
	if start <= 0 {
		return false
	}
	end := digits.skip(word, start)
	_, stem := lastWord(word[:start])
	return end < len(word) && (isOneOf(stem, "sha", "md", "oauth", "argon", "pbkdf", "pkcs", "base", "utf", "uint", "int") ||
		isOneOf(word[start:end], "32", "64", "128", "256", "384", "509", "512", "2048", "4096", "25519"))
}

// isIdentifier reports whether word is made of words and numbers, as a program's names are.
func (t *tables) isIdentifier(word string) bool {
	if len(word) > longestName || !letters.at(word, 0) || !wordChars.all(word) {
		return false
	}
	inWords, odd, numbers := 0, 0, 0
	for i := 0; i < len(word); {
		if word[i] == '_' {
			i++
			continue
		}
		end := runEnd(word, i)
		switch run := word[i:end]; {
		case digits[run[0]]:
			numbers++
		case len(run) >= 3 && vowels.count(run)*7 >= len(run) && rareInWords.count(run)*4 <= len(run):
			inWords += len(run)
		default:
			odd++
		}
		i = end
	}
	return numbers <= 2 && odd <= 2 && inWords*2 >= letters.count(word)
}
