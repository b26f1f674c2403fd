package provenance

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// pythonFields reads what Python's str() makes of a dict, list, tuple or set. It fails unless that is the whole text.
// Tools also call str() on a member, so a string that is such a literal is read too, unless it holds a sentence.
func pythonFields(text string) ([]field, bool) {
	outer, ok := readRepr("", text)
	var fields []field
	for _, f := range outer {
		inner, isLiteral := readRepr(f.key, f.text)
		if !isLiteral || slices.ContainsFunc(inner, func(f field) bool { return !isShort(f) }) {
			inner = nil
		}
		fields = append(append(fields, f), inner...)
	}
	return fields, ok
}

func readRepr(key, text string) ([]field, bool) {
	r := &reprReader{rest: strings.TrimSpace(text)}
	if r.rest == "" || closers[r.rest[0]] == "" || !r.value(key, 0, true) || r.rest != "" {
		return nil, false
	}
	return r.fields, true
}

type reprReader struct {
	rest   string
	fields []field
}

var closers = map[byte]string{'{': "}", '[': "]", '(': ")"}

var (
	reprNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d+(\.\d+)?(e[+-]?\d+)?`) })
	// reprOpaque is an enum's member, or an object that shows its address. Neither can hold a sentence.
	reprOpaque = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(<[\w.]+(: ('[\w.-]*'|-?\d+)| object at 0x[0-9a-fA-F]+)>|` +
			`(True|False|None|nan|-?inf|datetime\.timezone\.utc)\b)`)
	})
)

func (r *reprReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(strings.TrimLeft(r.rest, " \t\r\n"), prefix)
	return found
}

// name returns the dotted name that comes next, if any, and what follows it.
func (r *reprReader) name() (name, after string) {
	r.take("")
	return span(r.rest, func(c rune) bool { return c < unicode.MaxASCII && (isWordChar(c) || c == '.') })
}

// value reads one that stands under a key. Numbers are fields only if numbers is set.
func (r *reprReader) value(key string, depth int, numbers bool) bool {
	name, after := r.name()
	if r.rest == "" || depth > maxDepth {
		return false
	}
	if closer := closers[r.rest[0]]; closer != "" {
		r.rest = r.rest[1:]
		return r.items(closer, func() bool { return r.member(key, depth+1, numbers, closer == "}") })
	}
	if r.rest[0] == '\'' || r.rest[0] == '"' {
		return r.text(key)
	}
	if number := reprNumber().FindString(r.rest); number != "" {
		r.rest = r.rest[len(number):]
		if numbers {
			r.fields = append(r.fields, field{key, number})
		}
		return true
	}
	if name != "" && strings.HasPrefix(after, "(") {
		r.rest = after[1:]
		return r.items(")", func() bool { return r.argument(key, depth+1) })
	}
	opaque := reprOpaque().FindString(r.rest)
	r.rest = r.rest[len(opaque):]
	return opaque != ""
}

func (r *reprReader) items(closer string, item func() bool) bool {
	for !r.take(closer) {
		if !item() {
			return false
		}
		if !r.take(",") {
			return r.take(closer)
		}
	}
	return true
}

// member reads an item, or within braces a key and its value.
func (r *reprReader) member(key string, depth int, numbers, braces bool) bool {
	first := len(r.fields)
	if !r.value(key, depth, numbers) {
		return false
	}
	if !braces || !r.take(":") {
		return true
	}
	key = ""
	if len(r.fields) == first+1 {
		key, r.fields[first].key = r.fields[first].text, ""
	}
	return r.value(key, depth, numbers)
}

// argument reads one of a constructor's. A number with no name is no field: 13 is no id in date(2031, 5, 13).
func (r *reprReader) argument(key string, depth int) bool {
	if name, after := r.name(); name != "" && strings.HasPrefix(after, "=") {
		r.rest = after[1:]
		return r.value(name, depth, true)
	}
	return r.value(key, depth, false)
}

func (r *reprReader) text(key string) bool {
	quote, rest := r.rest[0], r.rest[1:]
	var text strings.Builder
	for rest != "" && rest[0] != quote && rest[0] != '\n' {
		c, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			return false
		}
		text.WriteRune(c)
		rest = tail
	}
	r.fields = append(r.fields, field{key, text.String()})
	rest, closed := strings.CutPrefix(rest, string(quote))
	r.rest = rest
	return closed
}
