package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/call"
)

func encode(value any, limits intent.Limits) (jsonv.Value, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	if enc.SetEscapeHTML(false); enc.Encode(value) == nil && text.Len() <= limits.Bytes {
		if v, err := call.ParseJSON(text.Bytes(), limits.Depth); err == nil {
			return v, nil
		}
	}
	return jsonv.Value{}, &intent.Error{Code: intent.CodeBadInput, Message: fmt.Sprintf("a %T cannot be written as strict JSON of up to %d bytes", value, limits.Bytes)}
}

// tryDecode returns a problem that quotes nothing of v, as the decoder's own errors do.
func tryDecode[O any](v jsonv.Value) (value O, problem string) {
	// A schema takes 1.0 for an integer and Go does not, so whole numbers are written plainly.
	dec := json.NewDecoder(bytes.NewReader(v.Canonical()))
	dec.UseNumber()
	err := dec.Decode(&value)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
		return *new(O), fmt.Sprintf("%s: must fit the type %s", bad.Field, bad.Type.Kind())
	} else if err != nil {
		return *new(O), "(root): a value is out of range for its field, or of the wrong form"
	}
	return value, ""
}

func decode[O any](v jsonv.Value) (O, error) {
	value, problem := tryDecode[O](v)
	if problem != "" {
		return value, fmt.Errorf("the output does not fit a %v: %s", reflect.TypeFor[O](), problem)
	}
	return value, nil
}

func misfit[O any](v jsonv.Value) string {
	_, problem := tryDecode[O](v)
	return problem
}

// holdsText reports whether a JSON string could be decoded into a t.
func holdsText(t reflect.Type) bool {
	_, never := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(`""`), reflect.New(t).Interface()))
	return !never
}
