package jsonv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Literal encodes v with its keys in their order and its numbers as they were spelled.
// The zero Value encodes as nothing.
func (v Value) Literal() []byte { return v.appendTo(nil, false) }

// Canonical encodes v so that equal values give equal bytes: no spaces, keys sorted by
// their UTF-8 bytes, and numbers in their normal spelling.
func (v Value) Canonical() []byte { return v.appendTo(nil, true) }

// Precoded returns v with the canonical form of a list or an object as its Text, so that Canonical has just to copy that.
func (v Value) Precoded() Value {
	if v.children != nil {
		v.Text = string(v.Canonical())
	}
	return v
}

func (v Value) appendTo(out []byte, canonical bool) []byte {
	switch {
	case canonical && v.children != nil && v.Text != "":
		return append(out, v.Text...)
	case v.Kind == String:
		return quote(out, v.Text)
	case v.Kind == Number && canonical:
		return append(out, v.Normal()...)
	case v.Kind == Array:
		out = append(out, '[')
		for i, item := range v.Items() {
			out = item.appendTo(comma(out, i), canonical)
		}
		return append(out, ']')
	case v.Kind == Object:
		keys, order := v.Keys(), make([]int, 0, 16)
		for i := range keys {
			order = append(order, i)
		}
		if canonical {
			slices.SortFunc(order, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
		}
		out = append(out, '{')
		for n, i := range order {
			out = append(quote(comma(out, n), keys[i]), ':')
			out = v.Items()[i].appendTo(out, canonical)
		}
		return append(out, '}')
	}
	return append(out, v.Text...)
}

func comma(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}

func quote(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // It fails on invalid UTF-8, which no Value holds.
	return out
}

// Equal reports whether two values are the same JSON, however they were spelled.
func Equal(a, b Value) bool { return bytes.Equal(a.Canonical(), b.Canonical()) }
