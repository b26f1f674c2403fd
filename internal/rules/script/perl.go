package script

import "strings"

const (
	// After one of these a slash starts a pattern.
	perlOperators = `if elsif else unless while until for foreach and or not xor eq ne lt gt le ge cmp my print printf split join
		grep map push unshift return keys values each`
	perlFunctions = `BEGIN END STDIN STDOUT STDERR next last exit die warn chomp chop length substr index rindex sprintf lc uc lcfirst ucfirst
		reverse sort exists defined delete undef scalar shift pop splice abs int sqrt hex oct ord chr pos eof time
		localtime gmtime sleep local quotemeta x say`
)

// readPerl knows the Perl of one-line filters: patterns, printing, and plain variables. A reference may be a variable's or a
// function's computed name, so there are none.
func readPerl(r *reader) {
	r.split(perlOperators, r.perlToken)
	for i, t := range r.tokens {
		r.require(t.kind != name || has(perlOperators, t.text) || has(perlFunctions, t.text))
		r.require(!r.is(i, "-> & @ @= &=") && (!r.is(i, "] }") || !r.is(i+1, "[ { (")))
		r.require(!r.is(i, "* % *= %= **= << <<= < <= <=> ? ??") || r.at(i-1).value && !r.is(i-1, "}") && r.at(i-1).kind != name)
		r.require(!r.is(i, "sort") || r.is(i+1, "{ keys values") || strings.HasPrefix(r.at(i+1).text, "@"))
		r.require(!r.is(i, "<<"))
	}
}

func (r *reader) perlToken() bool {
	last := r.at(r.last())
	word, handle := r.word(), r.last()-1
	if r.is(handle, "(") {
		handle--
	}
	// After "print $x", Perl guesses from the spacing whether $x is a file handle, and so whether a value comes next.
	doubtful := last.kind == name && last.value || r.is(r.last(), "} ++ --") || last.kind == operand && last.text[0] == '$' &&
		(r.is(handle, "print printf") || r.at(handle).kind == name && r.at(handle).value)
	switch {
	case r.comes("#"):
		r.require(!strings.HasPrefix(r.line(), "#!")) // It may hold switches.
	case !last.value && r.skip("<STDIN>"):
		r.emit(operand, "<STDIN>")
	case !last.value && r.skip("<>"):
		r.ReadsArgs = true
		r.emit(operand, "<>")
	case r.comes("/<%*?") && doubtful, last.value && strings.HasPrefix(r.rest, "//"), r.comes("'") && last.kind == name && last.value,
		r.fresh && r.comes("="), strings.HasPrefix(r.rest, "::"): // Documentation, and packages.
		r.stop()
	case r.comes("$@") || r.comes("%") && !last.value:
		r.perlVariable()
	case r.skip("'"):
		r.quoted("'", true, "", nil)
	case r.skip(`"`):
		r.emit(inexact, r.perlText('"'))
	case r.comes("/") && !last.value:
		r.perlPattern("m")
	case has("s m y tr", word):
		r.require(!r.is(r.last(), "-")) // The test -s.
		r.perlPattern(r.take(len(word)))
	case has(perlOperators, word) && strings.HasPrefix(r.rest[len(word):], "'"): // An old spelling of ::.
		r.stop()
	default:
		return false
	}
	return true
}

func (r *reader) perlVariable() {
	sigil, word := r.take(1), r.span(wordBytes)
	if word == "" && sigil == "$" && r.comes(`.&/\,|!`) {
		word = r.take(1)
	}
	r.require(word != "" && plainPerlVariable(word) && !r.comes("'"))
	r.require(strings.TrimLeft(word, digits) == word || strings.Trim(word, digits) == "") // $1x is $1 and x.
	r.require(word != "ARGV" || sigil == "$" && r.comes(`,;.:)`))
	r.emit(operand, sigil+word)
}

func plainPerlVariable(word string) bool { return !has("ENV INC SIG ISA", word) }

func (r *reader) perlPattern(operator string) {
	if !r.comes("/|#!,:;~%@{") {
		r.stop()
		return
	}
	delimiter := r.take(1)[0]
	pattern := r.perlText(delimiter)
	r.require(!strings.Contains(pattern, "?{") && !strings.Contains(pattern, "*{")) // Code.
	if operator != "m" {
		r.require(delimiter != '{' || r.skip("{"))
		r.perlText(delimiter)
	}
	flags := r.span(wordBytes)
	r.require(strings.Trim(flags, "gimsxrcdnou") == "")
	r.emit(operand, "/")
}

// perlText takes a string or a pattern. A variable in it may have a subscript, which is code, so only the simplest pass.
func (r *reader) perlText(delimiter byte) string {
	var text strings.Builder
	depth, delimiters := 0, string(delimiter)
	if delimiter == '{' {
		delimiters = "{}"
	}
	for r.rest != "" {
		c := r.take(1)
		switch {
		case c == `\` && r.comes(delimiters): // Perl drops this backslash before it looks for code.
			c = r.take(1)
		case c == `\`:
			r.require(!r.comes("c"))
			c += r.take(1)
		case delimiter == '{' && c == "{":
			depth++
		case delimiter == '{' && c == "}" && depth > 0:
			depth--
		case strings.Contains(delimiters, c):
			r.require(!interpolatesCode(text.String()))
			return text.String()
		}
		text.WriteString(c)
	}
	r.stop()
	return text.String()
}

func interpolatesCode(text string) bool {
	r := reader{rest: text}
	for r.rest != "" && !r.Unknown {
		if r.skip(`\`) || !r.comes("$@") {
			r.take(1)
			continue
		}
		r.take(1)
		braced := r.skip("{")
		word := r.span(wordBytes)
		r.require(plainPerlVariable(word) && (!braced || word != "" && r.skip("}")))
		if word == "" { // Punctuation such as $. and $&, or an anchor. After a space or another sigil, the name is still to come.
			r.require(r.rest == "" || r.comes(`.&)|/,"`))
			r.take(1)
		}
		if r.comes("[{") { // [1], [-1], [$i], {key} or {$key}
			isKey := r.take(1) == "{"
			isName := r.skip("$") || isKey
			index := r.span("-" + wordBytes)
			r.require(isName && !strings.Contains(index, "-") || strings.Trim(index, "-"+digits) == "")
			r.require(index != "" && (r.skip("]") || r.skip("}")))
		}
		r.require(!r.comes("[{") && !r.skip("->") && !r.skip("::") && (!r.skip("'") || !r.comes(wordBytes)))
	}
	return r.Unknown
}
