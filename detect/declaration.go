package detect

import "strings"

// declaration matches a string after the '=' at sign, where a type stands between that and the name:
//
//	password: Optional[str] = "…"    var token string = "…"    char secret[32] = "…"
//	Dim password As String = "…"     string Password { get; set; } = "…"
func (s *scanner) declaration(sign, at int) {
	if size, _ := quoteAt(s.text, literalStart(s.text, at)); size == 0 {
		return
	}
	name := declaredName(strings.TrimRight(s.text[s.declarationStart(sign):sign], ": \t"))
	if level := s.sensitivityOf(name); level != ordinary {
		s.namedValue(name, level, s.valueAt(at))
	}
}

// initializer matches C++'s `std::string password{"…"}`, whose name starts at i.
func (s *scanner) initializer(_, i int) {
	end := wordChars.skip(upTo(s.text, i, longestName), i)
	name, bracket := s.text[i:end], byteAt(s.text, end)
	if level := s.sensitivityOf(name); level != ordinary && (bracket == '{' || bracket == '(') && quotes.at(s.text, end+1) {
		s.namedValue(name, level, s.valueAt(end+1))
	}
}

// variableDefault matches Terraform's `variable "password" { default = "…" }`, whose name starts at i.
func (s *scanner) variableDefault(_, i int) {
	text := upTo(s.text, i, recordReach)
	end := nameChars.skip(text, i)
	level := s.sensitivityOf(text[i:end])
	if level == ordinary || !strings.HasPrefix(text[end:], `" {`) {
		return
	}
	block, _, _ := strings.Cut(text[end:], "}")
	for at := 0; strings.Contains(block[at:], "default"); {
		at += strings.Index(block[at:], "default") + len("default")
		if sign := blanks.skip(text, end+at); byteAt(text, sign) == '=' {
			if v := s.valueAt(blanks.skip(text, sign+1)); v.literal {
				taken := s.taken // Other matchers have yet to read the block's start.
				s.namedValue(text[i:end], level, v)
				s.taken = taken
			}
			return
		}
	}
}

var typeChars = setOf(alnumChars + "_ \t&'|?!*.:@$")

// declarationStart reads back from i over a name and a type, whose brackets are paired.
func (s *scanner) declarationStart(i int) int {
	floor := max(i-2*longestName, s.escapeEnd, s.taken, 0)
	for depth := 0; i > floor; i-- {
		switch c := s.text[i-1]; {
		case c == ')', c == ']', c == '>', c == '}':
			depth++
		case depth > 0 && (c == '(' || c == '[' || c == '<' || c == '{'):
			depth--
		case c == '\n', c == '=', depth == 0 && !typeChars[c]:
			return i
		}
	}
	return i
}

// declaredName returns the name in a declaration that has a type after it, or "".
func declaredName(declaration string) string {
	name, typ, _ := strings.Cut(declaration, ":")
	switch bracket := strings.IndexAny(declaration, "[{("); {
	case typ != "" && (typ[0] != ':' || !strings.ContainsAny(typ, " \t")) && (bracket < 0 || bracket > len(name)):
		typ = strings.TrimSpace(typ)
		isClass := uppers.at(typ, 0) && lowers.count(typ) > 0 && !strings.ContainsAny(typ, " .")
		if !isClass && !namesText(typ) {
			return ""
		}
	case bracket > 0 && declaration[bracket] == '{' && strings.Contains(declaration[bracket:], "get"):
		name = declaration[:bracket]
	case bracket > 0 && declaration[bracket] == '[' && declaration[bracket-1] != ' ' && namesText(declaration[:bracket]):
		name = declaration[:bracket]
	default:
		declaration = strings.TrimRight(declaration, "(0123456789) ")
		space := strings.LastIndexAny(declaration, " \t")
		if space < 0 || !namesText(declaration[space:]) {
			return ""
		}
		name = strings.TrimRight(declaration[:space], " \t")
		for _, word := range []string{" as", " constant"} {
			if hasSuffixFold(name, word) {
				name = name[:len(name)-len(word)]
			}
		}
	}
	name = strings.TrimRight(name, " \t?!")
	return name[nameChars.back(name, len(name), 0):]
}

// namesText reports whether a type has a word for text in it.
func namesText(typ string) bool {
	for rest, word := lastWord(typ); word != ""; rest, word = lastWord(rest) {
		if isOneOf(word, "str", "string", "char", "wchar", "varchar", "nvarchar", "text", "byte", "bytes", "any", "u", "uint") {
			return true
		}
	}
	return false
}

// stringMakers are the calls whose result is their argument. Any other, such as getenv, may be given a name.
var stringMakers = []string{
	"SecretStr(", "SecretBytes(", "Secret(", "String::from(", "Secret::new(", "SecretString::from(", "Some(", "new String(", "String(",
	"[]byte(", "Buffer.from(", "str(", "Field(default=", "Field(",
}

var makerStarts = setOf(`Sn[BsbruLNE@F"'`)

// literalStart returns where the quote of a string literal is, past a prefix at i such as b, @ or []byte(. With none it returns i.
func literalStart(text string, i int) int {
	if !makerStarts.at(text, i) {
		return i
	}
	for _, maker := range stringMakers {
		if strings.HasPrefix(text[i:], maker) && quoteChars.at(text, i+len(maker)) {
			return i + len(maker)
		}
	}
	if strings.HasPrefix(text[i:], `r#"`) || strings.HasPrefix(text[i:], `"""`) || strings.HasPrefix(text[i:], "'''") {
		return i + 2
	}
	if strings.IndexByte("bruLNE@", byteAt(text, i)) >= 0 && quotes.at(text, i+1) {
		return i + 1
	}
	return i
}
