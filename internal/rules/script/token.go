package script

import (
	"strconv"
	"strings"
)

type kind uint8

const (
	none    kind = iota // Before the first token or after the last.
	name                // An identifier or a keyword. One that is not ASCII stops the reading: Python folds them to ASCII.
	symbol              // An operator or a bracket.
	number              // Its whole part or its fraction.
	literal             // A string whose value is its text.
	inexact             // A string with an escape that was not decoded.
	operand             // Another value: a regular expression, or a variable with a sigil.
)

type token struct {
	kind   kind
	text   string
	pair   int  // Of a bracket, the other one.
	parent int  // The bracket that it lies in, or -1.
	start  int  // Where the chain such as a.b(c)[d] that it belongs to starts.
	fresh  bool // It is the first on its line.
	value  bool // It ends a value, so that a bracket after it is a call or a subscript, and a slash divides.
	shown  bool // It opens code inside a string.
}

// A reader splits a source into tokens, and gathers what they do.
type reader struct {
	Script
	language Language
	rest     string // What is yet to be split.
	unread   string // What could not be split.
	tokens   []token
	open     int // The innermost open bracket, or -1.
	depth    int
	fresh    bool
	keywords string      // Names that end no value.
	own      func() bool // Takes what is peculiar to the language, such as a string or a comment, if one comes next.
}

const (
	digits    = "0123456789"
	wordBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" + digits
	operators = ">>>= === !== **= //= <<= >>= &&= ||= ??= ... <=> == != <= >= => -> := += -= *= /= %= &= |= ^= @= ++ -- && || ?? << >> =~ !~"
)

// split reads the whole source, and reports whether it could.
func (r *reader) split(keywords string, own func() bool) bool {
	r.keywords, r.own, r.fresh = keywords, own, true
	for r.rest != "" {
		r.step()
	}
	r.require(r.open < 0)
	return !r.Unknown
}

func (r *reader) step() {
	switch c := r.rest[0]; {
	case r.own():
	case c == ' ' || c == '\t' || c == '\n':
		r.fresh = r.fresh || c == '\n'
		r.take(1)
	case c >= '0' && c <= '9':
		r.number()
	case r.comes(wordBytes):
		r.emit(name, r.span(wordBytes))
	case r.comes("()[]{}+-*/%&|^~!<>=?:;,.@"):
		size := min(4, len(r.rest))
		for size > 1 && !has(operators, r.rest[:size]) {
			size--
		}
		r.emit(symbol, r.take(size))
	default:
		r.stop()
	}
}

// number refuses letters that are no part of one, since awk and Python would start a name there.
func (r *reader) number() {
	text := r.span(wordBytes)
	_, notFloat := strconv.ParseFloat(strings.TrimRight(text, "ejn"), 64)
	_, notInteger := strconv.ParseUint(text, 0, 64)
	r.require(notFloat == nil || notInteger == nil)
	if after, dot := strings.CutPrefix(r.rest, "."); dot && r.language != Ruby { // In "1.", the dot is no operator.
		after = strings.TrimPrefix(after, ".")
		r.require(after != "" && strings.IndexByte(digits+"$", after[0]) >= 0)
	}
	r.emit(number, text)
}

// stop gives up on the rest of the source.
func (r *reader) stop() {
	r.Unknown = true
	r.unread += r.take(len(r.rest))
}

func (r *reader) take(size int) string {
	taken := r.rest[:min(size, len(r.rest))]
	r.rest = r.rest[len(taken):]
	return taken
}

func (r *reader) skip(prefix string) bool {
	rest, found := strings.CutPrefix(r.rest, prefix)
	r.rest = rest
	return found
}

// word returns the letters and digits that come next, and leaves them there.
func (r *reader) word() string { return r.rest[:len(r.rest)-len(strings.TrimLeft(r.rest, wordBytes))] }

// comes reports whether the next byte is one of a set.
func (r *reader) comes(set string) bool {
	return r.rest != "" && strings.IndexByte(set, r.rest[0]) >= 0
}

func (r *reader) span(set string) string {
	start := r.rest
	for r.comes(set) {
		r.take(1)
	}
	return start[:len(start)-len(r.rest)]
}

// line takes the rest of the line, without its end.
func (r *reader) line() string {
	line, _, _ := strings.Cut(r.rest, "\n")
	return r.take(len(line))
}

func (r *reader) emit(kind kind, text string) {
	i := len(r.tokens)
	t := token{kind: kind, text: text, parent: r.open, start: i, fresh: r.fresh, value: kind != symbol}
	switch {
	case kind == name && r.is(i-1, "."):
		t.start = r.at(i - 2).start
	case kind == name:
		t.value = !has(r.keywords, text)
	case kind == symbol && has("( [ {", text):
		if text != "{" && r.at(i-1).value {
			t.start = r.at(i - 1).start
		}
		r.open = i
		r.depth++
	case kind == symbol && has(") ] }", text):
		if !has("() [] {}", r.at(r.open).text+text) {
			r.stop()
			return
		}
		r.tokens[r.open].pair = i
		t.pair, t.parent, t.start = r.open, r.at(r.open).parent, r.at(r.open).start
		t.value = !r.condition(r.open)
		r.open = t.parent
		r.depth--
	}
	r.tokens, r.fresh = append(r.tokens, t), false
	if r.depth > maxDepth {
		r.stop()
	}
}

// condition reports whether the bracket is that of an if or a loop, after which a statement starts.
func (r *reader) condition(i int) bool {
	return (r.language == JavaScript || r.language == Awk) && r.is(i, "(") && !r.is(i-2, ".") &&
		(r.is(i-1, "if while for switch") || r.is(i-1, "await") && r.is(i-2, "for"))
}

// quoted takes a string up to its closing quote. With an opener of code, "a${b}" becomes the tokens of ("a" + (b) + "").
// The function field reads that code.
func (r *reader) quoted(quote string, raw bool, opener string, field func()) {
	var text strings.Builder
	kind, fields := literal, false
	for !r.skip(quote) {
		switch {
		case r.rest == "":
			r.emit(inexact, text.String())
			r.stop()
			return
		case opener == "{" && (r.skip("{{") || r.skip("}}")):
			kind = inexact
		case opener != "" && r.skip(opener):
			if !fields {
				r.emit(symbol, "(")
			}
			r.emit(kind, text.String())
			r.emit(symbol, "+")
			r.emit(symbol, "(")
			r.tokens[r.last()].shown = true
			field()
			r.emit(symbol, ")")
			r.emit(symbol, "+")
			text.Reset()
			fields = true
		case r.skip(`\`):
			known := strings.IndexByte(`\'"nt`, (r.rest[:min(1, len(r.rest))] + " ")[0])
			if known >= 0 && !raw {
				r.take(1)
				text.WriteByte("\\'\"\n\t"[known])
				continue
			}
			text.WriteByte('\\')
			if !raw {
				kind = inexact
			}
			if opener != "{" || !r.comes("{}") { // In an f-string, a backslash does not escape a brace.
				text.WriteString(r.take(1))
			}
		default:
			text.WriteString(r.take(1))
		}
	}
	r.emit(kind, text.String())
	if fields {
		r.emit(symbol, ")")
	}
}

// code reads the code inside a string, up to one of the given bytes outside any bracket.
func (r *reader) code(ends string) {
	for open := r.open; r.rest != "" && (r.open != open || !r.comes(ends) || strings.HasPrefix(r.rest, "!=")); {
		r.step()
	}
}

// field reads the code inside a string, and the byte that ends it.
func (r *reader) field(end string) func() {
	return func() {
		r.code(end)
		r.take(1)
	}
}

// regexEnd returns where a regular expression of one line ends, or -1. A delimiter in a [class] does not end it. In a POSIX
// class a first ] is a member, and so is [:name:]. Dialects differ on whether a backslash escapes there.
func regexEnd(text string, delimiter byte, posix, escapes bool) int {
	class := -1 // Where the members of the open class start.
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == '\\' && (class < 0 || escapes):
			i++
		case class < 0 && c == delimiter:
			return i
		case class < 0 && c == '[':
			class = len(text) - len(strings.TrimPrefix(text[i+1:], "^"))
		case c == ']' && (i > class || !posix):
			class = -1
		case posix && c == '[' && i+1 < len(text) && strings.IndexByte(":.=", text[i+1]) >= 0:
			after, named := strings.CutPrefix(strings.TrimLeft(text[i+2:], wordBytes), ":]")
			if !named || text[i+1] != ':' {
				return -1
			}
			i = len(text) - len(after) - 1
		}
	}
	return -1
}

// regex takes a regular expression and its closing delimiter, if POSIX's dialects agree on where it ends.
func (r *reader) regex(delimiter byte, posix bool) {
	end := regexEnd(r.rest, delimiter, posix, true)
	if end < 0 || posix && end != regexEnd(r.rest, delimiter, true, false) {
		r.stop()
		return
	}
	r.emit(operand, r.take(end+1))
}

func (r *reader) last() int { return len(r.tokens) - 1 }

func (r *reader) at(i int) token {
	if i < 0 || i >= len(r.tokens) {
		return token{parent: -1}
	}
	return r.tokens[i]
}

// is reports whether a token is one of a list of names and symbols.
func (r *reader) is(i int, list string) bool {
	t := r.at(i)
	return (t.kind == name || t.kind == symbol) && has(list, t.text)
}

// free reports whether a token is a name, and not that of a member.
func (r *reader) free(i int) bool { return r.at(i).kind == name && !r.is(i-1, ".") }

// next returns the token after this one, or after its brackets.
func (r *reader) next(i int) int { return max(i, r.at(i).pair) + 1 }

// sole returns the string that is all that a bracket holds.
func (r *reader) sole(open int) (string, bool) {
	return r.at(open + 1).text, r.at(open).pair == open+2 && r.at(open+1).kind == literal
}

// arguments returns where each item between the commas of a bracket starts.
func (r *reader) arguments(open int) (starts []int) {
	for i, parameters := open+1, false; i < r.at(open).pair; i = r.next(i) {
		if i == open+1 || r.is(i-1, ",") && !parameters {
			starts = append(starts, i)
		}
		parameters = r.language == Python && r.is(i, "lambda") || parameters && !r.is(i, ":")
	}
	return starts
}
