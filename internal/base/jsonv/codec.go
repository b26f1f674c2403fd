package jsonv

import (
	stdjson "encoding/json"
	"math"

	"github.com/go-json-experiment/json"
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

// NewStrings returns an array of texts.
func NewStrings(texts []string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = NewString(text)
	}
	return NewArray(items)
}
