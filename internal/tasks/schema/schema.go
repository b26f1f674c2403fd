// Package schema checks values against JSON Schemas, and describes each failure with no value in it.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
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

// A report describes the failures of one value. It uses none of the library's messages, many of which quote it.
type report struct {
	schema  *Schema
	value   jsonv.Value
	written int
}

// maxWritten bounds the work on a value that is wrong throughout.
const maxWritten = 10 * maxProblems

func (r *report) problem(e *jsonschema.ValidationError, message string, key ...string) string {
	r.written++
	v, steps := r.value, []jsonv.Step{}
	for _, name := range slices.Concat(e.InstanceLocation, key) {
		if i, err := strconv.Atoi(name); err == nil && v.Kind == jsonv.Array && i >= 0 && i < len(v.Items()) {
			v, steps = v.Items()[i], append(steps, jsonv.Step{Index: i})
		} else {
			v, steps = v.Get(name), append(steps, jsonv.Step{Key: name, Index: -1})
		}
	}
	return r.schema.Path(steps) + ": " + textio.Clip(message, 1000)
}

func (r *report) describe(e *jsonschema.ValidationError) (problems []string) {
	each := func(keys []string, message string) {
		for _, key := range keys[:min(len(keys), maxProblems)] {
			problems = append(problems, r.problem(e, message, key))
		}
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		each(k.Missing, "is required")
	case *kind.DependentRequired:
		each(k.Missing, "is required with "+k.Prop)
	case *kind.AdditionalProperties:
		each(k.Properties, "is not an allowed field")
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			problems = append(problems, r.describe(cause)...)
			if r.written > maxWritten {
				break
			}
		}
	case *kind.AnyOf, *kind.OneOf:
		problems = r.alternatives(e)
	}
	if problems == nil { // With no problem listed, the value would pass.
		return []string{r.problem(e, requirement(e.ErrorKind))}
	}
	return problems
}

// alternatives leaves out those for another type, such as the null of an optional field, unless all are.
func (r *report) alternatives(e *jsonschema.ValidationError) []string {
	var types, choices, problems []string
	for _, cause := range e.Causes {
		if k, ok := cause.ErrorKind.(*kind.Type); ok && len(cause.InstanceLocation) == len(e.InstanceLocation) {
			types = append(types, k.Want...)
		} else {
			problems = r.describe(cause)
			slices.Sort(problems)
			choices = append(choices, "("+strings.Join(problems, "; ")+")")
		}
	}
	switch {
	case len(choices) > 1:
		return []string{r.problem(e, "must mend either "+strings.Join(choices, " or "))}
	case choices == nil && types != nil:
		return []string{r.problem(e, requirement(&kind.Type{Want: types}))}
	}
	return problems
}

func requirement(failure jsonschema.ErrorKind) string {
	number := func(r *big.Rat) string {
		digits, _ := r.FloatPrec()
		return r.FloatString(digits)
	}
	literal := func(v any) string {
		text, _ := json.Marshal(v) // It was read from JSON.
		return string(text)
	}
	switch k := failure.(type) {
	case *kind.Type:
		return "must be of type " + strings.Join(k.Want, " or ")
	case *kind.Enum:
		return "must be one of " + literal(k.Want)
	case *kind.Const:
		return "must be " + literal(k.Want)
	case *kind.Format:
		return "must be a valid " + k.Want
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Minimum:
		return "must be at least " + number(k.Want)
	case *kind.Maximum:
		return "must be at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + number(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + number(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %d characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %d characters", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %d items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %d items", k.Want)
	case *kind.UniqueItems:
		return "must not repeat an item"
	case *kind.OneOf:
		return "must fit exactly one of the schema's alternatives"
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed"
	}
	return strings.TrimSpace("does not fit the schema " + strings.Join(failure.KeywordPath(), "."))
}
