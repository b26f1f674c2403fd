// Package schema checks values against JSON Schemas, and describes each failure with no value in it.
package schema

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A Schema is safe for concurrent use. The nil Schema stands for plain text.
type Schema struct {
	// Source is the schema for a model to read, with any files that it refers to under $defs.
	Source   jsonv.Value
	compiled *jsonschema.Schema
}

const maxProblems = 100

// Check returns each way in which v does not fit, as "path: message".
func (s *Schema) Check(v jsonv.Value) []string {
	if s == nil && v.Kind == jsonv.String {
		return nil
	} else if s == nil {
		return []string{"(root): must be a string"}
	}
	err := s.compiled.Validate(native(v))
	if err == nil {
		return nil
	}
	problems := []string{"(root): does not fit the schema"}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		problems = (&report{schema: s, value: v}).describe(failure)
	}
	slices.Sort(problems)
	problems = slices.Compact(problems)
	return problems[:min(len(problems), maxProblems)]
}

// native returns v as the validator takes it, with numbers exact.
func native(v jsonv.Value) any {
	switch v.Kind {
	case jsonv.Bool:
		return v.Text == "true"
	case jsonv.Number:
		return json.Number(v.Normal())
	case jsonv.String:
		return v.Text
	case jsonv.Array:
		items := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = native(item)
		}
		return items
	case jsonv.Object:
		members := make(map[string]any, len(v.Keys()))
		for i, key := range v.Keys() {
			members[key] = native(v.Items()[i])
		}
		return members
	}
	return nil
}
