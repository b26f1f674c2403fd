package detect

import "strings"

// People approve calls with the secrets masked, so a mask must not hide what a shell
// would act on. Passwords have punctuation all the same. This file tells the two apart.

// takeValue reports a secret value, leaving shell syntax and hosts in sight unless the text is a result.
func (s *scanner) takeValue(kind string, v span) {
	text := s.text[:v.start+len(beforeHost(s.text[v.start:v.end]))]
	if hasMask(text[v.start:]) {
		return
	}
	end := plain.skip(text, v.start)
	if s.isResult && end < len(text) {
		s.take(Secret, kind, v.start, len(text))
		return
	}
	if end < len(text) && (v == s.fieldWord || s.quoted(v.start)) {
		end = max(end, v.start+inertLength(text[v.start:]))
	}
	if end > v.start && !holdsHost(text[v.start:end]) {
		s.take(Secret, kind, v.start, end)
	}
	for end < len(text) {
		start := end + 1
		end = plain.skip(text, start)
		if harmless(text[start-1], text[start:end]) {
			s.take(Secret, kind, start, end)
		}
	}
}

// hasMask reports whether text holds the start of a mask, which is not to be masked again.
func hasMask(text string) bool {
	return strings.IndexByte(text, '[') >= 0 && (strings.Contains(text, "[REDACTED:") || strings.Contains(text, "[SECRET:"))
}

// inertLength returns how much of word means nothing to a shell while it is in quotes.
func inertLength(word string) int {
	if !literalChars.all(word) && strings.ContainsAny(word, syntaxChars+"`") {
		return 0 // A quote in it could close the string, and leave the rest unquoted.
	}
	return expansionStart(word)
}

// expansionStart returns where the first substitution or well-known variable in word starts, or its length.
func expansionStart(word string) int {
	for i := range len(word) - 1 {
		c, next := word[i], word[i+1]
		if c == '$' && (strings.IndexByte("({[", next) >= 0 || namesEnvironment(word[i+1:])) {
			return i
		}
	}
	return len(word)
}

// namesEnvironment reports whether text starts with a name such as HOME or API_KEY.
func namesEnvironment(text string) bool {
	name := text[:wordChars.skip(text, 0)]
	return len(name) > 2 && !digits[name[0]] && lowers.count(name) == 0
}

// harmless reports whether the piece of a word that follows a sign can be masked: it
// is no command, file, setting, pattern or well-known variable.
func harmless(sign byte, piece string) bool {
	switch {
	case piece == "" || !alnum[piece[0]] || strings.ContainsAny(piece, "./=*?"):
		return false
	case sign == '$':
		return !namesEnvironment(piece)
	case sign == '<', sign == '>':
		return mixed(piece)
	}
	// "#", "@" and the like are in no program's name.
	return mixed(piece) || strings.ContainsAny(piece, "!#%@^") || digits.all(piece)
}

// mixed reports whether word has capitals, small letters and digits.
func mixed(word string) bool {
	return uppers.count(word) > 0 && lowers.count(word) > 0 && digits.count(word) > 0
}

// withTail returns the end of a bare password that may go on past the sign at i.
func withTail(text string, i int) int {
	const longestPiece = 64
	for strings.IndexByte("$&;|<>)]}", byteAt(text, i)) >= 0 {
		end := plain.skip(upTo(text, i+1, longestPiece), i+1)
		if plain.at(text, end) || text[i] == '<' && byteAt(text, end) == '>' { // The second is a type's argument.
			break
		}
		end = pieceEnds.back(text, end, i+1)
		if !harmless(text[i], text[i+1:end]) {
			break
		}
		i = end
	}
	return i
}

var pieceEnds = setOf(".:?,")

// A quoting follows the quotes of a text as a shell would, to tell an opening quote
// from a closing one. It gives up where it would take a parser to be sure.
type quoting struct {
	at      int
	open    byte // The quote that is open at that place, or 0.
	started bool
	unsure  bool
}

// quoted reports whether a shell would surely take the byte at i for part of a string.
func (s *scanner) quoted(i int) bool {
	q, text := &s.quoting, s.text
	if !q.started {
		q.started, q.unsure = true, s.namesShell(text)
	}
	for ; q.at < i && !q.unsure; q.at++ {
		switch c, next := text[q.at], text[q.at+1]; {
		case c == q.open && c != 0:
			q.open = 0
		case q.open == '\'':
		case c == '\\':
			q.at++
		case c == '`', c == '$' && strings.IndexByte("({['", next) >= 0:
			q.unsure = true
		case q.open != 0:
		case c == '"', c == '\'':
			q.open = c
		case c == '#':
			// Whether this starts a comment matters only if a quote or a here-document follows on its line.
			q.at = unquotedLine.skip(text[:i], q.at)
			q.unsure = text[q.at] != '\n'
		case c == next && (c == '<' || c == '('):
			q.unsure = true
		}
	}
	return !q.unsure && q.open != 0 && q.at <= i+1
}

var unquotedLine = func() *charset {
	var all charset
	for c := range all {
		all[c] = true
	}
	return all.without("\n\"'`\\<")
}()

// shellNames take the quotes off their arguments or input, and run what is left.
var shellNames = map[uint8]string{1: `sh ash bash dash ksh zsh csh tcsh fish shell cmd powershell pwsh iex
	eval source alias trap ssh su sudo watch xargs parallel system popen`}

func (t *tables) namesShell(text string) bool {
	for i := 0; i < len(text); i++ {
		start := i
		i = alnum.skip(text, i)
		if i-start > 1 && t.shells.get(text[start:i]) != 0 {
			return true
		}
	}
	return false
}
