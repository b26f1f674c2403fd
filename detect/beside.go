package detect

import "strings"

// These matchers find a value whose name stands beside it, with no sign between the two.

// A record is the latest "name" and "value" members that have not been paired, each as the place where its own value starts.
type record struct{ name, value int }

const recordReach = 200

// member notes, in a slot of the record, a member whose value starts at i. It pairs that with the other if they are of one record.
func (s *scanner) member(slot *int, i int) {
	r := &s.record
	// A record may have a name and a label, and either may be the telling one.
	if slot == &r.name && r.name > 0 && r.name < i && i-r.name <= recordReach && !endsRecord(s.text[r.name:i]) &&
		s.sensitivityOf(s.recordName()) > maybeSecret {
		return
	}
	*slot = i
	first := min(r.name, r.value)
	if first == 0 || i-first > recordReach || endsRecord(s.text[first:i]) {
		return
	}
	s.recordValue(s.valueAt(r.value))
	if byteAt(s.text, r.value) != '{' { // As in "value": {"stringValue": …}.
		r.name = 0
	}
	r.value = 0
}

// saysPassword reports whether the value at i is the type of a form's field for a password.
func (s *scanner) saysPassword(i int) bool {
	return strings.HasPrefix(s.text[quoteChars.skip(upTo(s.text, i, 4), blanks.skip(upTo(s.text, i, 1), i)):], "password")
}

func (s *scanner) recordName() string {
	at := s.valueAt(s.record.name)
	return s.text[max(at.start, at.end-longestName):at.end]
}

// recordValue matches v as the value of the record's name.
func (s *scanner) recordValue(v value) {
	name := s.recordName()
	s.besideName, s.besideAt = name, v.start
	if level := s.sensitivityOf(name); level != ordinary && !isOneOf(name, "key") {
		if level == passwordName && s.record.value > 0 && s.quotedField(name, s.record.value, false) {
			return
		}
		// A bare word that fills its line is YAML's string.
		v.literal = v.literal || level == passwordName && endsLine(s.text, v.end) && !s.isVariable(s.text[v.start:v.end])
		s.namedValue(name, level, v)
	}
}

// endsRecord reports whether an object, a tag or an item of a YAML list ends in text.
func endsRecord(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '}', '<':
			if i > 0 && strings.IndexByte(`"'/> `+"\t\n", text[i-1]) >= 0 {
				return true
			}
		case '-':
			line := text[:blanks.back(text, i, 0)]
			if blanks.at(text, i+1) && (strings.HasSuffix(line, "\n") || strings.HasSuffix(line, `\n`)) {
				return true
			}
		}
	}
	return strings.Contains(text, "},") || strings.Contains(text, "),")
}

var elementChars = literalChars.without("<>")

// element matches an XML element by its closing tag, as in "<password>hunter2</password>". Its name may also be
// an attribute, or the element before: <key>Password</key><string>hunter2</string>.
func (s *scanner) element(end, name int) {
	if strings.HasSuffix(s.text[:end], "]]>") {
		end -= len("]]>")
	}
	start := elementChars.back(s.text, end, s.taken)
	if strings.HasPrefix(s.text[start:end], "![CDATA[") {
		start += len("![CDATA[")
	} else if byteAt(s.text, start-1) != '>' {
		return
	}
	tag, v := s.text[name:nameChars.skip(upTo(s.text, name, longestName), name)], value{span{start, end}, true}
	level, word := s.readName(tag)
	if level > maybeSecret {
		s.namedValue(tag, level, v)
	} else if at := s.record.name; at > 0 && at < start && start-at <= recordReach {
		tags := strings.Count(s.text[at:start], "<")
		if tags == 0 || tags <= 2 && (word == valueWord || tag == "string") {
			s.recordValue(v)
		}
	}
	s.record = record{}
	if word == labelWord || word == keyWord {
		s.record.name = start
	}
}

// pair matches two strings of a list or a call, around the comma at i: ("X-Api-Key", "…") or ["--password", "…"].
func (s *scanner) pair(i int) {
	text := s.text
	end := quoteChars.back(text, i, i-4)
	start := nameChars.back(text, end, end-longestName)
	opening := quoteChars.back(text, start, start-4)
	// After a colon it is an object's value, and the next string is a key.
	if opening == start || start == end || byteAt(text, blanks.back(text, opening, opening-4)-1) == ':' {
		return
	}
	name, next := text[start:end], skipBreaks(upTo(text, i, longestName), i+1)
	if size, _ := quoteAt(text, next); size == 0 {
		return
	}
	if isUserFlag(name) {
		s.userAndPassword(s.valueAt(next))
	} else if level := s.sensitivityOf(name); level > maybeSecret {
		v := s.valueAt(next)
		// A list of names looks the same, so but for an option's the value must look like a secret.
		if name[0] == '-' || v.literal && !s.isIdentifier(text[v.start:v.end]) || level == headerName {
			v.literal = v.literal && name[0] == '-'
			s.namedValue(name, level, v)
		}
	}
}

// flag matches a long option and the word after it, as in "--password hunter2", or the next item of a YAML list.
func (s *scanner) flag(start, name int) {
	if !letters.at(s.text, name) || nameChars.at(s.text, start-1) && start > s.escapeEnd {
		return
	}
	end := nameChars.skip(upTo(s.text, name, longestName), name)
	level := s.sensitivityOf(s.text[name:end])
	if level == ordinary {
		return
	}
	closed := quoteChars.skip(upTo(s.text, end, 2), end)
	if item := skipBreaks(upTo(s.text, closed, longestName), closed); endsLine(s.text, closed) && strings.HasPrefix(s.text[item:], "- ") {
		s.namedValue(s.text[name:end], level, s.valueAt(item+2))
	} else if byteAt(s.text, end) == ' ' {
		s.namedValue(s.text[name:end], level, s.valueAt(end+1))
	}
}

// setting matches a name and a value after a word such as Dockerfile's ENV, which spans start to i.
func (s *scanner) setting(start, i int) {
	i = blanks.skip(s.text, i)
	for options := 0; options < 3 && byteAt(s.text, i) == '-'; options++ { // As in fish's "set -gx".
		i = blanks.skip(s.text, nameChars.skip(upTo(s.text, i, longestName), i))
	}
	end := nameChars.skip(upTo(s.text, i, longestName), i)
	if !blanks.at(s.text, end) {
		return
	}
	if level := s.sensitivityOf(s.text[i:end]); level > maybeSecret && s.text[i:end] != "pass" {
		v := s.valueAt(blanks.skip(s.text, end))
		if s.text[start] == '#' && !v.literal {
			return
		}
		v.literal = v.literal || s.text[start] == 'E' && endsLine(s.text, v.end)
		s.namedValue(s.text[i:end], level, v)
	}
}

// statedPassword matches what follows the word password: in a sentence, in SQL, or in a netrc file.
func (s *scanner) statedPassword(start, end int) {
	text := s.text
	for _, verb := range []string{" is ", " is: ", " to "} {
		if strings.HasPrefix(text[end:], verb) {
			v := s.valueAt(end + len(verb))
			if word := text[v.start:v.end]; v.literal || digits.count(word) > 0 && !strings.Contains(word, "-") {
				s.namedValue("", passwordName, v)
			}
			return
		}
	}
	next := blanks.skip(text, end)
	switch {
	case text[start:end] == "PASSWORD" && byteAt(text, end) == '(' && byteAt(text, end+1) == '\'':
		s.namedValue("", passwordName, s.valueAt(end+1))
	case next == end:
	case strings.HasPrefix(text[next:], "FOR "):
		if sign := strings.IndexByte(upTo(text, next, longestName)[next:], '='); sign >= 0 {
			s.quotedPassword(blanks.skip(text, next+sign+1))
		}
	case s.netrcPassword(start, next):
	case start == 0 || spaces[text[start-1]]:
		// The quote may as well close a string that ends in the word.
		if v := s.valueAt(next); v.literal && v.end > v.start && text[v.start] != ',' && text[v.start] != '+' && text[v.start] != ')' &&
			(text[start+1] == 'A' || byteAt(text, next) == '\'' || digits.count(text[v.start:v.end]) > 0) {
			s.namedValue("", passwordName, v)
		}
	}
}

// netrcPassword matches the value at at, if "login NAME" or "machine HOST" comes before the word password at i.
func (s *scanner) netrcPassword(i, at int) bool {
	floor := max(0, i-recordReach)
	var words [4]string // From the nearest.
	for n := range words {
		end := spaces.back(s.text, i, floor)
		for strings.HasSuffix(s.text[floor:end], `\n`) || strings.HasSuffix(s.text[floor:end], `\t`) {
			end = spaces.back(s.text, end-2, floor)
		}
		i = plain.back(s.text, end, floor)
		if byteAt(s.text, i-1) == '\\' && i < end {
			i++ // The letter of an escape.
		}
		words[n] = s.text[i:end]
	}
	if words[1] != "login" && words[1] != "machine" {
		return false
	}
	v := s.valueAt(at)
	// Any word will do in a whole entry. In what may be a sentence, it must look like a password.
	if !v.literal && (words[3] == "machine" || words[2] == "default" || words[1] == "machine" && strings.Contains(words[0], ".")) {
		v.end = literalChars.skip(upTo(s.text, v.start, 4*longestName), v.start)
		v.literal = endsLine(s.text, v.end)
	}
	s.namedValue("", passwordName, v)
	return true
}

func (s *scanner) passwordAfter(_, i int) { s.namedValue("", passwordName, s.valueAt(i)) }

func (s *scanner) quotedPassword(i int) {
	if v := s.valueAt(i); v.literal {
		s.namedValue("", passwordName, v)
	}
}

// identifiedBy matches SQL's "IDENTIFIED BY 'hunter2'", which may name a method first.
func (s *scanner) identifiedBy(start, i int) {
	text := upTo(s.text, i, longestName)
	if hasPrefixFold(text[i:], "with ") {
		i = blanks.skip(text, quoteChars.skip(text, wordChars.skip(text, quoteChars.skip(text, i+len("with ")))))
	}
	if !hasPrefixFold(text[i:], "by ") {
		return
	}
	// The words are common in prose too.
	v := s.valueAt(i + len("by "))
	if before := s.text[max(0, start-longestName):start]; s.text[start+1] == 'D' ||
		v.literal && (strings.Contains(before, "'@'") || strings.Contains(before, "create user ") || strings.Contains(before, "alter user ") ||
			strings.Contains(before, "grant ")) {
		s.namedValue("", passwordName, v)
	}
}

// insertedRows matches the values for a secret's column in SQL's "(name, password) VALUES (…), (…)".
func (s *scanner) insertedRows(start, i int) {
	text := s.text
	closing := spaces.back(text, start, start-longestName) - 1
	if byteAt(text, closing) != ')' || start < s.rowsEnd {
		return
	}
	list := text[columnChars.back(text, closing, closing-1024):closing]
	var levels []sensitivity
	for column := range strings.SplitSeq(list, ",") {
		levels = append(levels, s.sensitivityOf(column))
	}
	for column, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			column = 0
		case c == ',' && depth == 1:
			column++
		case depth == 0 && !spaces[c]:
			return
		case c == '\'' || c == '"':
			if column < len(levels) && levels[column] > maybeSecret {
				taken := s.taken // Other matchers have yet to read the columns before.
				s.namedValue("", levels[column], s.valueAt(i))
				s.taken = taken
			}
			i += 1 + max(strings.IndexByte(text[i+1:], c), 0)
		}
		s.rowsEnd = i
	}
}

var columnChars = setOf(alnumChars + "_, \t\r\n\"`[]")
