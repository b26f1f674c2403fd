package detect

import "strings"

// A nameWord is what one word of a name says about the value under that name.
type nameWord uint8

const (
	passwordWord nameWord = iota + 1
	secretWord
	keyWord // A secret only sometimes: maps and databases have keys too.
	headerWord
	privateWord // Before a keyWord, it makes a secret.
	publicWord  // Before a keyWord or a secretWord, it makes an ordinary id.
	aboutWord   // At the end, it makes a name for a fact about a secret.
)

var nameWords = map[nameWord]string{
	passwordWord: "password passwd passphrase passcode pwd pgpassword dbpassword passwort contrasena senha",
	secretWord: `secret token apikey apitoken apisecret accesskey accesstoken authkey authtoken
		secretkey privatekey clientsecret`,
	keyWord:    "key auth credential credentials creds pass pw pat",
	headerWord: "authorization",
	privateWord: `api access private signing encryption master license account app client service
		subscription session shared admin db smtp mail user`,
	publicWord: `public pub publishable site page next prev previous continuation pagination cursor sync
		delta resume idempotency dedup cache primary foreign partition sort row object routing project
		issue request change lock cancel`,
	aboutWord: `id ids name names count type kind url uri path file dir hash digest checksum fingerprint sha
		arn ref version prefix length size endpoint at time date expiry address hint label field format`,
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
	rest, word := lastWord(name)
	last := t.nameWords.get(word)
	rest, word = lastWord(rest)
	before := t.nameWords.get(word)
	switch {
	case last == passwordWord, last == keyWord && before == privateWord && hasSuffixFold(name, "pass"):
		return passwordName
	case last == headerWord:
		return headerName
	case last == aboutWord, before == publicWord && (last == keyWord || last == secretWord):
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

var (
	nameChars  = setOf(alnumChars + "_-.")
	quoteChars = setOf("\"'`\\")
)

const longestName = 64

// nameBefore returns the name that ends at i, perhaps in quotes or brackets.
func (s *scanner) nameBefore(i int) string {
	floor := i - longestName
	end := blanks.back(s.text, i, floor)
	if byteAt(s.text, end-1) == ']' && quotes.at(s.text, end-2) {
		end--
	}
	end = quoteChars.back(s.text, end, floor)
	return s.text[nameChars.back(s.text, end, max(floor, s.escapeEnd, s.taken)):end]
}

// assignment matches a name, the ':' or '=' that spans sign to end, and a value.
func (s *scanner) assignment(sign, end int) {
	name := s.nameBefore(sign)
	if name == "" || sign < s.userinfoEnd {
		return
	}
	level := s.sensitivityOf(name)
	if level == ordinary {
		return
	}
	switch pair := upTo(s.text, sign, 2)[sign:]; pair {
	case ":=", "=>":
		end++
	case "==", "::":
		return
	case "= ", "=\t":
		if wordChars.at(s.text, sign-1) && !quotes.at(s.text, end+1) {
			return // To a shell, the next word is a command.
		}
	}
	s.namedValue(name, level, s.valueAt(blanks.skip(s.text, end)))
}

// fieldValue matches the whole text as the value of its field.
func (s *scanner) fieldValue() {
	if level := s.sensitivityOf(s.field); level != ordinary {
		start := spaces.skip(s.text, 0)
		end := literalChars.skip(s.text, start)
		s.namedValue(s.field, level, value{span{start, end}, spaces.all(s.text[end:])})
	}
}

// flag matches a long option and the word after it, as in "--password hunter2".
func (s *scanner) flag(start, name int) {
	if !letters.at(s.text, name) || nameChars.at(s.text, start-1) {
		return
	}
	end := nameChars.skip(upTo(s.text, name, longestName), name)
	if level := s.sensitivityOf(s.text[name:end]); level != ordinary && byteAt(s.text, end) == ' ' {
		s.namedValue(s.text[name:end], level, s.valueAt(end+1))
	}
}

var elementChars = literalChars.without("<>")

// element matches an XML element by its closing tag, as in "<password>hunter2</password>".
func (s *scanner) element(end, name int) {
	start := elementChars.back(s.text, end, s.taken)
	if start == end || byteAt(s.text, start-1) != '>' {
		return
	}
	tag := s.text[name:nameChars.skip(upTo(s.text, name, longestName), name)]
	if level := s.sensitivityOf(tag); level > maybeSecret {
		s.namedValue(tag, level, value{span{start, end}, true})
	}
}

// statedPassword matches a password in a sentence, as in "the password is hunter2".
func (s *scanner) statedPassword(_, end int) {
	for _, verb := range []string{" is ", " is: ", " to "} {
		if strings.HasPrefix(s.text[end:], verb) {
			v := s.valueAt(end + len(verb))
			if word := s.text[v.start:v.end]; v.literal || digits.count(word) > 0 && !strings.Contains(word, "-") {
				s.namedValue("", passwordName, v)
			}
		}
	}
}

// bearer matches the token after "Bearer ", with or without the header's name.
func (s *scanner) bearer(_, end int) { s.namedValue("", headerName, s.valueAt(end)) }

var authSchemes = []string{"basic", "bearer", "token", "bot", "apikey", "api-key", "key", "negotiate"}

// namedValue reports v if it is a secret, given the name that it stands under.
func (s *scanner) namedValue(name string, level sensitivity, v value) {
	kind := "credential"
	if level == headerName {
		kind, level, v.literal = "auth_header", secretName, false
		for _, scheme := range authSchemes {
			if strings.EqualFold(s.text[v.start:v.end], scheme) && byteAt(s.text, v.end) == ' ' {
				v = s.valueAt(v.end + 1)
			}
		}
	}
	if v.start < s.taken || !s.isSecret(level, v) {
		return
	}
	if secret := s.text[v.start:v.end]; len(secret) == 40 && std64.all(secret) && isAWSName(name) {
		kind = "aws_secret"
	}
	s.takeValue(kind, v.span)
}

func isAWSName(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "aws") || strings.Contains(name, "secret") && strings.Contains(name, "access")
}
