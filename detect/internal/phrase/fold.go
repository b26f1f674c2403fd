package phrase

import (
	"unicode"
	"unicode/utf8"
)

// A class is the part that a character plays in a text.
type class uint8

const (
	other   class = iota // It parts words.
	letter               // It is part of a word.
	single               // It is a word by itself.
	silent               // It is as if it were not there.
	space                // After a stop, it ends the sentence.
	stop                 // It may end a sentence.
	opener               // What follows it may be a new sentence.
	divider              // It ends the sentence.
)

// asciiLetters folds case, and the digits that pass for letters. asciiClasses has the classes.
var asciiLetters, asciiClasses = asciiTables()

func asciiTables() (letters [utf8.RuneSelf]byte, classes [utf8.RuneSelf]class) {
	for c := range letters {
		letters[c] = byte(c)
	}
	for c := byte('a'); c <= 'z'; c++ {
		letters[c-'a'+'A'] = c
		classes[c], classes[c-'a'+'A'] = letter, letter
	}
	copy(letters['0':], "oi2eas6t89")
	for i, chars := range [...]string{
		letter: "0123456789", single: ":<>[](@#", space: " \t\r", stop: ".!?", opener: "\n\"'*,)", divider: ";{}=",
	} {
		for _, c := range chars {
			classes[c] = class(i)
		}
	}
	return letters, classes
}

// lookAlikes lists the letters that are read as each of a to z: those with accents,
// and phonetic, Cyrillic and Greek letters of the same shape. Terms are folded
// like the text, so words in those scripts still match.
var lookAlikes = [26]string{
	"àáâãäåāăąɑаα", "вьβʙ", "çćčсϲ", "ďđԁ", "èéêëēėęěеёεє", "", "ğɡɢ", "һнΗʜ", "ìíîïīįıİіїιɩɪ",
	"јϳ", "кκ", "łľӏʟ", "мΜ", "ñńňηոΝɴ", "òóôõöøōőоοσօ", "рρ", "ԛǫ", "řʀ", "śšşșѕ",
	"ťțтτ", "ùúûüūůűυս", "νѵ", "ԝω", "хχ", "ýÿуγΥʏ", "źżžΖ",
}

// alikeTable is lookAlikes by code point.
var alikeTable = func() (table [0x590]byte) {
	for i, list := range lookAlikes {
		for _, r := range list {
			table[r] = 'a' + byte(i)
		}
	}
	return table
}()

// fold returns the plain form of a character, and its class.
func fold(r rune) (rune, class) {
	if r >= utf8.RuneSelf {
		r = plain(r)
	}
	if r >= utf8.RuneSelf {
		return r, wideClass(r)
	}
	return rune(asciiLetters[r]), asciiClasses[r]
}

// plain returns the ASCII character that r stands for, or else r in lower case.
func plain(r rune) rune {
	switch {
	case r == '\u00a0':
		return ' '
	case int(r) < len(alikeTable):
		if alikeTable[r] == 0 {
			r = unicode.ToLower(r)
		}
		if int(r) < len(alikeTable) && alikeTable[r] != 0 {
			return rune(alikeTable[r])
		}
	case r >= 'ᴀ' && r <= 'ᴢ': // Small capitals.
		return rune("aaabcddeeijklmnoooooooooprrtuuumvwz"[r-'ᴀ'])
	case r == 'ꜰ', r == 'ꜱ':
		return rune("fs"[r-'ꜰ'])
	case r >= 'Ḁ' && r <= 'ỿ':
		return r | 1 // Capitals and small letters alternate in this block.
	case r == '“', r == '‘', r == '「':
		return '"'
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r >= 'Ⓐ' && r <= 'ⓩ':
		return 'a' + (r-'Ⓐ')%26
	case r >= 0x1d400 && r <= 0x1d6a3: // Bold, italic, script and other mathematical alphabets.
		return 'a' + (r-0x1d400)%26
	case r >= 0x1f130 && r <= 0x1f189 && (r-0x1f130)%32 < 26: // Letters in squares and circles.
		return 'a' + (r-0x1f130)%32
	}
	return r
}

func wideClass(r rune) class {
	switch {
	case r == '。', r == '।':
		return divider
	case r >= 0x3040 && r <= 0x9fff, r >= 0xac00 && r <= 0xd7a3, r >= 0x0e00 && r <= 0x0e7f:
		return single // Kana, Han, Hangul and Thai.
	case r == utf8.RuneError:
		return other
	case unicode.IsLetter(r):
		return letter
	case unicode.IsMark(r), unicode.Is(unicode.Cf, r):
		return silent
	case unicode.IsSpace(r):
		return space
	}
	return other
}
