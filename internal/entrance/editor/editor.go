// Package editor describes the files that users write, as JSON Schemas for their editors.
// A schema takes all that the file's loader takes, and decides nothing: the loader checks more.
package editor

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// Kinds names the kinds of file.
const Kinds = "guard,action,connector,person,tests,harness"

// Schema returns the schema of a kind of file. It is of draft 7, which editors know best.
func Schema(kind string) ([]byte, error) {
	build, ok := map[string]func() *schema{
		"guard": guardPolicy, "action": actionPolicy, "connector": connector, "person": person, "tests": tests, "harness": harness,
	}[kind]
	if !ok {
		return nil, fmt.Errorf("there is no schema of %q; use one of %s", kind, Kinds)
	}
	s := build()
	s.Schema = "http://json-schema.org/draft-07/schema#"
	text, err := json.MarshalIndent(s, "", "  ")
	return append(text, '\n'), err
}

type schema = jsonschema.Schema

// A member is a key of an object.
type member struct {
	name     string
	value    *schema
	required bool
}

func may(name string, value *schema, description string) member {
	value.Description = description
	return member{name, value, false}
}

func must(name string, value *schema, description string) member {
	value.Description = description
	return member{name, value, true}
}

// object takes no other keys.
func object(members ...member) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: &schema{Not: &schema{}}}
	for _, m := range members {
		s.Properties[m.name], s.PropertyOrder = m.value, append(s.PropertyOrder, m.name)
		if m.required {
			s.Required = append(s.Required, m.name)
		}
	}
	return s
}

// file is the object at the top of a file.
func file(title string, members ...member) *schema {
	s := object(append([]member{may("$schema", text(), "Where editors find this schema. Bridle ignores it.")}, members...)...)
	s.Title = title
	return s
}

func of(types ...string) *schema {
	if len(types) == 1 {
		return &schema{Type: types[0]}
	}
	return &schema{Types: types}
}

func text() *schema   { return of("string") }
func label() *schema  { return of("string", "number") }
func scalar() *schema { return of("string", "number", "boolean", "null") }
func amount() *schema { return &schema{Type: "number", Minimum: new(0.0)} }

func integer(least, most float64) *schema {
	return &schema{Type: "integer", Minimum: &least, Maximum: &most}
}

func enum(words ...string) *schema {
	s := text()
	for _, w := range words {
		s.Enum = append(s.Enum, w)
	}
	return s
}

func ref(name string) *schema         { return &schema{Ref: "#/definitions/" + name} }
func either(forms ...*schema) *schema { return &schema{AnyOf: forms} }

// list and mapOf are sections, which may be left empty.
func list(item *schema) *schema { return orNull(&schema{Type: "array", Items: item}) }
func mapOf(value *schema) *schema {
	return orNull(&schema{Type: "object", AdditionalProperties: value})
}

// some is a list of at least one.
func some(item *schema) *schema { return &schema{Type: "array", Items: item, MinItems: new(1)} }

func oneOrSome(item *schema) *schema { return either(item, some(item.CloneSchemas())) }

func scalars() *schema { return either(scalar(), &schema{Type: "array", Items: scalar()}) }

func orNull(s *schema) *schema {
	if s.Type != "" {
		s.Type, s.Types = "", []string{s.Type}
	}
	s.Types = append(s.Types, "null")
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}
