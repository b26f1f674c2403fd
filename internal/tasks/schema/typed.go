package schema

import (
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// OfType compiles the schema that another language derived from a type. That of plain text is nil, as in Derive.
//
// Patterns and formats are shown to the model and not checked, since they mean what that language says: Zod's
// pattern for an address is not RE2. The caller must therefore have the type itself check each value too.
func OfType(text []byte, limits intent.Limits) (*Schema, error) {
	source, err := jsonv.Parse(text, limits.Depth)
	if err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	if source.Get("type").Text == "string" && source.Get("enum").Kind == jsonv.Missing {
		return nil, nil
	}
	const location = "urn:bridle:type"
	c := jsonschema.NewCompiler()
	c.UseRegexpEngine(func(text string) (jsonschema.Regexp, error) { return unchecked(text), nil })
	c.UseLoader(nil)
	if err := c.AddResource(location, native(source)); err != nil {
		return nil, err
	}
	compiled, err := c.Compile(location)
	if err != nil {
		return nil, errors.New("its schema: " + textio.OneLine(err.Error()))
	}
	return &Schema{source, compiled}, nil
}

// unchecked is a pattern that takes any text.
type unchecked string

func (p unchecked) String() string        { return string(p) }
func (unchecked) MatchString(string) bool { return true }
