package jsonv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A SyntaxError says why text is not acceptable JSON. Its message quotes nothing from
// the text, which may hold a secret.
type SyntaxError struct {
	// Offset is the byte at which, or shortly after which, the fault lies.
	Offset int
	Cause  string
	// Key is the key that is repeated, if that is the cause. Mask it before showing it.
	Key string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("at byte %d: %s", e.Offset+1, e.Cause) }

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

const (
	// longText is the size past which a text is surveyed before a tree is built, so that a refusal is quick.
	longText = 1 << 20
	// longList is the length from which the survey notes a list's. Growing one of two million items takes twice its
	// memory, in copies that cannot be interrupted, and so can hold up every goroutine.
	longList = 1 << 10
)

// lengths has those of a text's long lists, by the offset after their opening bracket.
type lengths map[int64]int64

// survey refuses nesting that is too deep. Any other fault is left for parse to find.
func survey(dec *jsontext.Decoder, maxDepth int) (lengths, error) {
	long := lengths{}
	var starts []int64
	for {
		_, length := dec.StackIndex(dec.StackDepth())
		token, err := dec.ReadToken()
		switch kind := token.Kind(); {
		case dec.StackDepth() > maxDepth:
			return nil, tooDeep(dec, maxDepth)
		case kind == '[':
			starts = append(starts, dec.InputOffset())
		case kind == ']':
			if length >= longList {
				long[starts[len(starts)-1]] = length
			}
			starts = starts[:len(starts)-1]
		}
		if err != nil || dec.StackDepth() == 0 {
			return long, nil //nolint:nilerr // parse stops there too.
		}
	}
}

// Parse reads exactly one JSON value. Whatever two parsers could read differently is a
// *SyntaxError: a repeated key, invalid UTF-8, half a surrogate pair, a number that no
// float holds. So is nesting deeper than maxDepth.
func Parse(text []byte, maxDepth int) (_ Value, err error) {
	dec := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	var long lengths
	if len(text) > longText {
		dec.Reset(bytes.NewBuffer(text))
		long, err = survey(dec, maxDepth)
	}
	if err != nil {
		return Value{}, err
	}
	dec.Reset(bytes.NewBuffer(text))
	v, err := parse(dec, maxDepth, long)
	if err != nil {
		return Value{}, explain(err, text)
	}
	if rest := bytes.TrimLeft(text[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		const cause = "more text follows the JSON value; remove it, or put each value on its own line, ended by LF or CRLF"
		return Value{}, &SyntaxError{Offset: len(text) - len(rest), Cause: cause}
	}
	return v, nil
}

// Valid reports whether Parse would accept a text, without building its value.
func Valid(text []byte, maxDepth int) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		token, err := dec.ReadToken()
		if err != nil || dec.StackDepth() > maxDepth || token.Kind() == '0' && checkRange(token.String()) != nil {
			return false
		}
		if dec.StackDepth() == 0 {
			return len(bytes.TrimLeft(text[dec.InputOffset():], " \t\r\n")) == 0
		}
	}
}

func tooDeep(dec *jsontext.Decoder, maxDepth int) error {
	return &SyntaxError{Offset: int(dec.InputOffset()) - 1, Cause: fmt.Sprintf("nesting is deeper than the limit of %d", maxDepth)}
}

// CheckCount refuses a text with more than limit keys and values, without building them.
// Any other fault is left for Parse to find.
func CheckCount(text []byte, limit int) error {
	if len(text) <= limit {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for count := 0; count <= limit; {
		token, err := dec.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // It is the end, or Parse stops there too.
		}
		if kind := token.Kind(); kind != ']' && kind != '}' {
			count++
		}
	}
	return fmt.Errorf("it has more keys and values than the limit of %d", limit)
}

func parse(dec *jsontext.Decoder, maxDepth int, long lengths) (Value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return Value{}, err
	}
	switch token.Kind() {
	case 'n':
		return Value{Kind: Null, Text: "null"}, nil
	case 't', 'f':
		return NewBool(token.Bool()), nil
	case '"':
		return NewString(token.String()), nil
	case '0':
		literal := token.String()
		if err := checkRange(literal); err != nil {
			return Value{}, &SyntaxError{Offset: int(dec.InputOffset()) - len(literal), Cause: err.Error()}
		}
		return Value{Kind: Number, Text: literal}, nil
	}
	if dec.StackDepth() > maxDepth {
		return Value{}, tooDeep(dec, maxDepth)
	}
	v, end := Value{}, jsontext.Kind(']')
	if token.Kind() == '{' {
		v, end = NewObject(nil, nil), '}'
	} else {
		v = NewArray(slices.Grow([]Value(nil), int(long[dec.InputOffset()])))
	}
	for dec.PeekKind() != end {
		if v.Kind == Object {
			key, err := dec.ReadToken()
			if err != nil {
				return Value{}, err
			}
			*v.children.keys = append(*v.children.keys, key.String())
		}
		item, err := parse(dec, maxDepth, long)
		if err != nil {
			return Value{}, err
		}
		if items := v.children.items; len(items) == cap(items) {
			v.children.items = slices.Grow(items, len(items)) // append grows a long list by too little.
		}
		v.children.items = append(v.children.items, item)
	}
	_, err = dec.ReadToken()
	return v, err
}

// explain rewords the decoder's errors, which quote keys and characters of the input.
func explain(err error, text []byte) error {
	if ours, ok := errors.AsType[*SyntaxError](err); ok {
		return ours
	}
	theirs, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return &SyntaxError{Offset: len(text), Cause: "the JSON ends before it is complete"}
	}
	e := &SyntaxError{Offset: int(theirs.ByteOffset)}
	r, size := utf8.DecodeRune(text[min(e.Offset, len(text)):])
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		e.Cause, e.Key = "a key is repeated; give each key once", theirs.JSONPointer.LastToken()
	case r == utf8.RuneError && size == 1:
		e.Cause = "the text is not valid UTF-8; save it as UTF-8"
	case r == 0:
		e.Cause = "the text holds a NUL byte, as UTF-16 with no byte order mark does; save it as UTF-8"
	case r == '\\':
		e.Cause = `a string has an invalid escape or half a surrogate pair; write a backslash as \\`
	case r < ' ':
		e.Cause = `a string holds a raw control character; write it as an escape such as \n`
	case strings.ContainsRune("'‘’“”", r):
		e.Cause = `this is not valid JSON; put keys and strings in straight double quotes (")`
	case r == '/' || r == '#':
		e.Cause = "this is not valid JSON, which has no comments"
	case r == '`':
		e.Cause = "this is not valid JSON; remove the Markdown fence around it"
	case r == 'N' || r == 'I' || r == 'T' || r == 'F':
		e.Cause = "this is not valid JSON, which has no NaN or Infinity, and spells true, false and null in lower case"
	case r == '\u00a0' || r == '\ufeff':
		e.Cause = "this is not valid JSON; remove the no-break space or byte order mark"
	default:
		e.Cause = "this is not valid JSON; look for a missing or extra comma, quote or bracket"
	}
	return e
}
