// Package jsonv holds a user's JSON value exactly as it was written: keys in their
// order and case, numbers with all their digits. Input is parsed once, strictly, and
// this tree is what is judged, stored and released.
package jsonv

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind is a JSON type.
type Kind uint8

// The kinds. Missing is the kind of the zero Value.
const (
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// String names the kind as a message would.
func (k Kind) String() string {
	return [...]string{"missing", "null", "a boolean", "a number", "a string", "a list", "an object"}[k]
}

// A Value is an immutable JSON value.
type Value struct {
	Kind Kind
	// Text is a string's decoded text, or the literal of a number, a boolean or null.
	Text string
	// A pointer keeps Value at 32 bytes, which matters in a long list of scalars.
	children *children
}

type children struct {
	items []Value
	// keys is nil for a list, which keeps each of a million nested ones small.
	keys *[]string
}

// members makes an object's children, in one allocation.
func members(keys []string, items []Value) *children {
	both := &struct {
		children
		names []string
	}{children{items: items}, keys}
	both.keys = &both.names
	return &both.children
}

// NewString returns a string.
func NewString(s string) Value { return Value{Kind: String, Text: s} }

// NewBool returns true or false.
func NewBool(b bool) Value { return Value{Kind: Bool, Text: strconv.FormatBool(b)} }

// NewArray returns a list, which takes ownership of items.
func NewArray(items []Value) Value { return Value{Kind: Array, children: &children{items: items}} }

// NewObject returns an object, which takes ownership of its distinct keys and their items.
func NewObject(keys []string, items []Value) Value {
	return Value{Kind: Object, children: members(keys, items)}
}

// Keys returns an object's keys in their written order. The caller must not change them.
func (v Value) Keys() []string {
	if v.children == nil || v.children.keys == nil {
		return nil
	}
	return *v.children.keys
}

// Items returns a list's elements, or an object's values in the order of its keys.
// The caller must not change them.
func (v Value) Items() []Value {
	if v.children == nil {
		return nil
	}
	return v.children.items
}

// Get returns the member with exactly this key, or the zero Value.
func (v Value) Get(key string) Value {
	for i, k := range v.Keys() {
		if k == key {
			return v.children.items[i]
		}
	}
	return Value{}
}

// With returns a copy of an object in which key has a value or, given the zero Value, is absent.
func (v Value) With(key string, item Value) Value {
	keys, items := slices.Clone(v.Keys()), slices.Clone(v.Items())
	switch at := slices.Index(keys, key); {
	case at >= 0 && item.Kind == Missing:
		keys, items = slices.Delete(keys, at, at+1), slices.Delete(items, at, at+1)
	case at >= 0:
		items[at] = item
	case item.Kind != Missing:
		keys, items = append(keys, key), append(items, item)
	}
	return NewObject(keys, items)
}

// Fold returns a form that keys share if a tool that ignores case could confuse them.
// It joins more than strings.EqualFold does, such as i with the Turkish ı and İ.
func Fold(key string) string { return strings.Map(fold, key) }

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// SameFold reports whether Fold(a) equals Fold(b), without allocating.
func SameFold(a, b string) bool {
	for a != "" && b != "" {
		x, m := utf8.DecodeRuneInString(a)
		y, n := utf8.DecodeRuneInString(b)
		if x != y && fold(x) != fold(y) {
			return false
		}
		a, b = a[m:], b[n:]
	}
	return a == b
}
