// Package schema checks values against JSON Schemas, and words each failure with no value in it.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	derive "github.com/google/jsonschema-go/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/call"
	"github.com/bridle/bridle/internal/doc"
	"github.com/bridle/bridle/internal/jsonv"
)

// A Schema is safe for concurrent use. The nil Schema stands for plain text.
type Schema struct {
	Source   jsonv.Value
	compiled *jsonschema.Schema
}

// files loads a schema, and those that it refers to, from files alone.
type files struct{ limits intent.Limits }

func (f files) read(path string) (jsonv.Value, error) {
	in, err := os.Open(path)
	if err != nil {
		return jsonv.Value{}, err
	}
	defer in.Close()
	root, err := doc.Read(path, in, f.limits)
	if err != nil {
		return jsonv.Value{}, err
	}
	return root.Value(), nil
}

func (f files) Load(location string) (any, error) {
	path, err := jsonschema.FileLoader{}.ToFile(location)
	if err != nil {
		return nil, errors.New("a schema can refer to files alone")
	}
	v, err := f.read(path)
	if err != nil {
		return nil, err
	}
	return native(v)
}

func native(v jsonv.Value) (any, error) {
	return jsonschema.UnmarshalJSON(bytes.NewReader(v.Literal()))
}

// Load reads a schema's file.
func Load(path string, limits intent.Limits) (*Schema, error) {
	source, err := files{limits}.read(path)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return compile(location.String(), source, limits)
}

// Derive returns the schema of what encoding/json makes of a Go type. That of a string is nil.
func Derive(t reflect.Type) (*Schema, error) {
	if t.Kind() == reflect.String {
		return nil, nil
	}
	derived, err := derive.ForType(t, nil)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(derived)
	if err != nil {
		return nil, err
	}
	source, err := jsonv.Parse(text, 256)
	if err != nil {
		return nil, err
	}
	return compile("urn:bridle:type", source, intent.Limits{}.OrDefault())
}

func compile(location string, source jsonv.Value, limits intent.Limits) (*Schema, error) {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	c.UseLoader(files{limits})
	document, err := native(source)
	if err == nil {
		err = c.AddResource(location, document)
	}
	if err != nil {
		return nil, err
	}
	compiled, err := c.Compile(location)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	return &Schema{source, compiled}, nil
}

const maxProblems = 100

// Check returns each way in which v does not fit, as "path: message".
func (s *Schema) Check(v jsonv.Value) []string {
	if s == nil && v.Kind == jsonv.String {
		return nil
	} else if s == nil {
		return []string{"(root): must be a string"}
	}
	instance, err := native(v)
	if err == nil {
		err = s.compiled.Validate(instance)
	}
	if err == nil {
		return nil
	}
	problems := []string{"(root): does not fit the schema"}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		problems = describe(nil, failure)
	}
	slices.Sort(problems)
	problems = slices.Compact(problems)
	return problems[:min(len(problems), maxProblems)]
}

// describe does not use the library's messages, many of which quote the value.
func describe(problems []string, e *jsonschema.ValidationError) []string {
	add := func(message string, keys ...string) {
		path := slices.Concat(e.InstanceLocation, keys)
		for i, key := range path {
			path[i] = call.Shown(key)
		}
		if path == nil {
			path = []string{"(root)"}
		}
		problems = append(problems, strings.Join(path, ".")+": "+message)
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		for _, key := range k.Missing {
			add("is required", key)
		}
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			add("is not an allowed field", key)
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf, *kind.AnyOf:
		for _, cause := range e.Causes {
			problems = describe(problems, cause)
		}
		if len(e.Causes) == 0 {
			add("does not fit the schema")
		}
	default:
		add(must(k))
	}
	return problems
}

func must(failure jsonschema.ErrorKind) string {
	number := func(r *big.Rat) string {
		digits, _ := r.FloatPrec()
		return r.FloatString(digits)
	}
	switch k := failure.(type) {
	case *kind.Type:
		return "must be of type " + strings.Join(k.Want, " or ")
	case *kind.Enum:
		return fmt.Sprintf("must be one of %v", k.Want)
	case *kind.Const:
		return fmt.Sprintf("must be %v", k.Want)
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
	}
	return strings.TrimSpace("does not fit the schema's " + strings.Join(failure.KeywordPath(), "."))
}

// Allows reports whether a value that fits could have this chain of fields. A closed object rules one out.
func (s *Schema) Allows(fields []string) bool {
	return len(fields) == 0 || s != nil && allows(s.compiled, fields, 0)
}

// maxHops ends a walk round references that lead to each other.
const maxHops = 64

func allows(s *jsonschema.Schema, fields []string, hops int) bool {
	if len(fields) == 0 || hops > maxHops {
		return true
	}
	if s.Ref != nil && !allows(s.Ref, fields, hops+1) {
		return false
	}
	if child, ok := s.Properties[fields[0]]; ok {
		return allows(child, fields[1:], 0)
	}
	return s.AdditionalProperties != false || len(s.PatternProperties) > 0
}

// Declares reports whether the schema names this chain of fields.
func (s *Schema) Declares(fields []string) bool { return s != nil && declares(s.compiled, fields, 0) }

func declares(s *jsonschema.Schema, fields []string, hops int) bool {
	if len(fields) == 0 {
		return true
	}
	if child, ok := s.Properties[fields[0]]; ok && declares(child, fields[1:], 0) {
		return true
	}
	return hops < maxHops && slices.ContainsFunc(slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref}), func(part *jsonschema.Schema) bool {
		return part != nil && declares(part, fields, hops+1)
	})
}
