package detect

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A nameWord is what one word of a name says about the value under that name.
type nameWord uint8

const (
	passwordWord nameWord = iota + 1
	secretWord
	keyWord   // A secret only sometimes: maps and databases have keys too.
	shortWord // Short for password in some names, but tests pass too.
	headerWord
	privateWord // Before a keyWord, it makes a secret.
	publicWord  // Before a keyWord or a secretWord, it makes an ordinary id.
	labelWord   // An aboutWord too. In a record, it holds the name of the valueWord.
	valueWord
	aboutWord // At the end, it makes a name for a fact about a secret.
)

var nameWords = map[nameWord]string{
	passwordWord: "password passwd passphrase passcode pwd pgpassword dbpassword passwort contrasena senha",
	secretWord: `secret token apikey apitoken apisecret accesskey accesstoken authkey authtoken
		secretkey privatekey clientsecret`,
	keyWord:    "key auth credential credentials creds pat",
	shortWord:  "pass pw",
	headerWord: "authorization",
	privateWord: `api access private signing encryption master license account app client service
		subscription session shared admin db smtp mail user`,
	publicWord: `public pub publishable site page next prev previous continuation pagination cursor sync
		delta resume idempotency dedup cache primary foreign partition sort row object routing project
		issue request change lock cancel encrypted`,
	labelWord: "name label field",
	valueWord: "value val",
	aboutWord: `id ids names count type kind url uri path file dir hash digest checksum fingerprint sha
		arn ref version prefix length size endpoint at time date expiry address hint format`,
}

// A sensitivity is how readily the value under a name is taken for a secret.
type sensitivity uint8

const (
	ordinary    sensitivity = iota
	maybeSecret             // Only a long random value.
	secretName              // A value that is more than words.
	passwordName
	headerName // A scheme, then a secret.
)

func (t *tables) sensitivityOf(name string) sensitivity {
	level, _ := t.readName(name)
	return level
}

// readName returns the sensitivity of a name, and what its last word is.
func (t *tables) readName(name string) (sensitivity, nameWord) {
	if name == "SecretString" || name == "secret_string" || endsInPasswordName(name) {
		return passwordName, passwordWord
	}
	rest, word := lastWord(name)
	last := t.nameWords.get(word)
	return t.sensitivityAfter(rest, last, name == "pass"), last
}

// endsInPasswordName reports whether text ends in the word for a password in another script.
func endsInPasswordName(text string) bool {
	return byteAt(text, len(text)-1) >= utf8.RuneSelf &&
		slices.ContainsFunc(passwordNames, func(name string) bool { return strings.HasSuffix(text, name) })
}

// sensitivityAfter judges a name by its last word and the rest before that.
func (t *tables) sensitivityAfter(rest string, last nameWord, isPass bool) sensitivity {
	rest, word := lastWord(rest)
	before := t.nameWords.get(word)
	switch {
	case last == passwordWord, isPass, last == shortWord && before == privateWord:
		return passwordName
	case last == headerWord:
		return headerName
	case last == aboutWord, last == labelWord, before == publicWord && (last == keyWord || last == secretWord):
		return ordinary
	case last == secretWord, last == keyWord && (before == privateWord || before == secretWord):
		return secretName
	case last == keyWord, before == passwordWord, before == secretWord:
		return maybeSecret
	case before == keyWord: // As in SECRET_KEY_BASE and API_KEY_PROD.
		_, word = lastWord(rest)
		if first := t.nameWords.get(word); first == privateWord || first == secretWord {
			return maybeSecret
		}
	}
	return ordinary
}
