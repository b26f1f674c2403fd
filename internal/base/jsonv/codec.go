package jsonv

import (
	"bytes"
	stdjson "encoding/json"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var strictly = json.JoinOptions(json.Deterministic(true), json.WithMarshalers(
	json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return []byte(n), nil })))

// Marshal refuses what is not strict JSON, where encoding/json would mend it.
func Marshal[T any](value T) ([]byte, error) { return json.Marshal(value, strictly) }

var exactly = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(
	json.UnmarshalFunc(func(text []byte, n *stdjson.Number) error {
		*n = stdjson.Number(text)
		return nil
	})))

// UnmarshalExactly refuses unknown fields. A json.Number gets its value's text, unchecked.
func UnmarshalExactly[T any](text []byte, into *T) error { return json.Unmarshal(text, into, exactly) }

// Own parses JSON that Bridle wrote or has checked. Any other text may give the zero Value.
func Own(text []byte) Value {
	v, _ := Parse(text, math.MaxUint16)
	return v
}

// Member returns the text of one member of an object that Bridle wrote, or nil.
// It builds no Value, which may take thirty times as much memory.
func Member(object []byte, key string) []byte {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true))
	if start, err := dec.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	for {
		name, err := dec.ReadToken()
		if err != nil || name.Kind() != '"' {
			return nil
		}
		wanted := name.String() == key
		if value, err := dec.ReadValue(); err != nil || wanted {
			return value
		}
	}
}

// NewStrings returns an array of texts.
func NewStrings(texts []string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = NewString(text)
	}
	return NewArray(items)
}
