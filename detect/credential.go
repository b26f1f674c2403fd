package detect

import (
	"strings"
)

var (
	nameChars   = setOf(alnumChars + "_-.")
	settingEnds = setOf(" \r\n;\"'\\")
	quoteChars  = setOf("\"'`\\")
)

const longestName = 64

// nameBefore returns the name that ends at i, perhaps in quotes or brackets.
func (s *scanner) nameBefore(i int) string {
	floor := i - longestName
	end := backBlanks(s.text, i, floor)
	if byteAt(s.text, end-1) == ']' && quotes.at(s.text, end-2) {
		end--
	}
	end = quoteChars.back(s.text, end, floor)
	if endsInPasswordName(s.text[:end]) {
		return "password"
	}
	start := nameChars.back(s.text, end, max(floor, s.escapeEnd, s.taken))
	if isPublicPlace(s.text[:start]) && start < end {
		return ""
	}
	return s.text[start:end]
}

// isPublicPlace reports whether a name after this text is that of a badge's token, or part of the name of an AWS resource or its type.
func isPublicPlace(before string) bool {
	switch byteAt(before, len(before)-1) {
	case '?':
		return strings.HasSuffix(before, ".svg?")
	case ':':
		word := before[authorityChars.back(before, len(before), len(before)-longestName):]
		return strings.HasPrefix(word, "AWS::") || strings.HasPrefix(word, "arn:aws")
	}
	return false
}

// assignment matches a name, the ':' or '=' that spans sign to end, and a value.
func (s *scanner) assignment(sign, end int) {
	name := s.nameBefore(sign)
	// An escaped sign doesn't end a value, so the value must not be read again from there.
	if sign < s.userinfoEnd || end-sign > 1 && sign < s.valueEnd {
		return
	}
	switch pair := upTo(s.text, sign, 2)[sign:]; pair {
	case ":=", "=>":
		end++
	case "==", "::":
		return
	}
	level, word := s.readName(name)
	switch {
	case word == valueWord, name == "content" && s.text[sign] == '=':
		s.member(&s.record.value, skipBlanks(s.text, end))
	case word == labelWord, word == keyWord, name == "header", name == "variable", name == "type" && s.saysPassword(end):
		s.member(&s.record.name, skipBlanks(s.text, end))
	}
	if level == ordinary {
		if s.text[sign] == '=' && (blanks.at(s.text, end) || quotes.at(s.text, end)) {
			s.declaration(sign, skipBlanks(s.text, end))
		}
		return
	}
	if s.text[sign] == '=' && blanks.at(s.text, sign+1) && wordChars.at(s.text, sign-1) && !quotes.at(s.text, end+1) {
		return // To a shell, the next word is a command.
	}
	isMember := quotes.at(s.text, blanks.back(s.text, sign, sign-longestName)-1)
	if level == passwordName && s.quotedField(name, skipBlanks(s.text, end), isMember) {
		return
	}
	v := s.valueAt(skipBlanks(s.text, end))
	s.valueEnd = v.end
	// "DB_PASSWORD=word" and "Password=word;" are settings, where a word is not a variable.
	if level == passwordName && s.text[sign] == '=' && v.start == sign+1 && uppers[name[0]] {
		v.literal = v.end == len(s.text) || settingEnds[s.text[v.end]]
	}
	s.namedValue(name, level, v)
}

// bearer matches the token after "Bearer ", with or without the header's name.
func (s *scanner) bearer(_, end int) {
	if start := skipBlanks(s.text, end); start > end {
		s.namedValue("", headerName, s.valueAt(start))
	}
}

var authSchemes = []string{"basic", "bearer", "token", "bot", "apikey", "api-key", "key", "negotiate"}

// namedValue reports v if it is a secret, given the name that it stands under.
func (s *scanner) namedValue(name string, level sensitivity, v value) {
	kind := "credential"
	if level == headerName {
		kind, level, v.literal = "auth_header", secretName, false
		for _, scheme := range authSchemes {
			if strings.EqualFold(s.text[v.start:v.end], scheme) {
				v = s.valueAt(skipBlanks(s.text, v.end))
			}
		}
	}
	if v.start < s.taken {
		return
	}
	whole := v
	if level == passwordName && v.end > v.start {
		v.end = withTail(s.text, v.end)
		if s.isResult {
			whole.end = s.bareEnd(name, whole.span)
		}
		whole.end = max(whole.end, v.end)
	}
	// A password's tail may look like a host or a placeholder, and its head may be too short, so either can tell.
	tells := func(v value) bool { return s.isSecret(level, v) && !s.isLabel(name, level, s.text[v.start:v.end]) }
	if !tells(v) && (whole == v || !tells(whole)) {
		return
	}
	v = whole
	if secret := s.text[v.start:v.end]; len(secret) == 40 && std64.all(secret) && isAWSName(name) {
		kind = "aws_secret"
	}
	s.takeValue(kind, v.span)
}

func isAWSName(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "aws") || strings.Contains(name, "secret") && strings.Contains(name, "access")
}

var authorityChars = literalChars.without("/?#")

// urlPassword matches the password of a URL whose authority starts at i.
func (s *scanner) urlPassword(_, i int) {
	authority := s.text[i:authorityChars.skip(s.text, i)]
	// A password may hold an "@" too, so the host follows the last one in the word.
	at := strings.IndexByte(authority, '@')
	if at < 0 {
		return
	}
	at += strings.LastIndexByte(authority[at:userChars.skip(authority, at)], '@')
	if colon := strings.IndexByte(authority[:at], ':'); colon >= 0 && !hasMask(authority[:colon+1]) {
		// "example.com:80,user@example.com" is a port and then an address.
		if port := digits.skip(authority, colon+1); port > colon+1 && port < at && !userChars[authority[port]] {
			return
		}
		s.userPassword("url_password", span{i + colon + 1, i + at})
	} else if !plain.all(authority[:at]) || strings.Contains(authority[:at], ",") {
		return
	}
	s.userinfoEnd = i + at + 1
}

var (
	userChars  = plain.without(",")
	groupChars = nameChars.without(digitChars)
)

// userFlag matches the password in curl's "-u user:password".
func (s *scanner) userFlag(start, i int) {
	if blanks.at(s.text, start-1) {
		s.userAndPassword(s.valueAt(i))
	}
}

func isUserFlag(name string) bool { return name == "-u" || name == "--user" }

func (s *scanner) userAndPassword(v value) {
	user, password, ok := strings.Cut(s.text[v.start:v.end], ":")
	// Other programs take "-u user:group", by name or by number.
	if ok && user != password && !strings.HasPrefix(password, ":") && !digits.all(password) && !groupChars.all(password) {
		s.userPassword("credential", span{v.end - len(password), v.end})
	}
}

// userPassword reports what stands after "user:", where any word is a password.
func (s *scanner) userPassword(kind string, v span) {
	if word := s.text[v.start:v.end]; word != "" && v.start >= s.taken && !s.placeholder(word) {
		s.takeValue(kind, v)
	}
}
