package detect

import "strings"

// fieldValue matches the whole text as the value of its field.
func (s *scanner) fieldValue() {
	if isUserFlag(s.field) {
		s.userAndPassword(value{span{0, literalChars.skip(s.text, 0)}, true})
	}
	level := s.sensitivityOf(s.field)
	if level == ordinary {
		return
	}
	start := skipBlanks(s.text, spaces.skip(s.text, 0))
	end := max(start, backBlanks(s.text, spaces.back(s.text, len(s.text), start), start))
	if whole := s.text[start:end]; level == passwordName && !s.isCommand && s.isPassword(s.field, whole) {
		s.takePassword(span{start, end})
		return
	}
	if end := fieldChars.skip(s.text, start); !quotes.at(s.text, start) && spaces.all(s.text[skipBlanks(s.text, end):]) &&
		(level == passwordName || literalChars.all(s.text[start:end])) {
		s.fieldWord = span{start, end}
		s.namedValue(s.field, level, value{s.fieldWord, true})
	} else {
		s.namedValue(s.field, level, value{span: span{start, literalChars.skip(s.text, start)}})
	}
}

// isPassword reports whether the whole value of a password's field is one, and does not just stand for one or speak of one.
func (t *tables) isPassword(name, text string) bool {
	// Tests and checks "pass" too, with a short word for a value.
	if len(text) < 4 || len(text) < 6 && name == "pass" {
		return false
	}
	if hasMask(text) || isReference(text) || isDate(text) || strings.Trim(text, "xX*-.•") == "" || t.isAboutPassword(name, text) {
		return false
	}
	if scheme, _, ok := strings.Cut(text, "://"); ok && lowers.all(scheme) && !strings.ContainsAny(text, " \t\n") {
		return false
	}
	// A "pwd" is also a working directory.
	if isPath(text) && (hasSuffixFold(name, "pwd") || strings.Count(text, "/") > 1 && plain.all(text)) {
		return false
	}
	if strings.Contains(text, " ") {
		for word := range strings.FieldsSeq(text) {
			if isOneOf(word, "must", "should", "cannot", "required", "invalid", "incorrect", "characters") {
				return false
			}
		}
	}
	return !nameChars.all(strings.ReplaceAll(text, " ", "")) || !letters[text[0]] || !t.placeholder(text)
}

// isReference reports whether all of text is a variable or a template's slot: $NAME, ${name}, %NAME%, {{ name }} or <name>.
func isReference(text string) bool {
	for _, marks := range [][2]string{{"${{", "}}"}, {"{{", "}}"}, {"${", "}"}, {"$(", ")"}, {"{", "}"}, {"<", ">"}, {"%", "%"}, {"[", "]"}} {
		if inside, ok := strings.CutPrefix(text, marks[0]); ok && strings.HasSuffix(inside, marks[1]) {
			inside = strings.TrimSuffix(inside, marks[1])
			return slotChars.all(inside) && (!mixed(inside) || !alnum.all(inside))
		}
	}
	return text[0] == '$' && wordChars.all(text[1:]) && (namesEnvironment(text[1:]) || digits.count(text) == 0 && strings.Contains(text, "_"))
}

var slotChars = setOf(alnumChars + "_-. |:/")
