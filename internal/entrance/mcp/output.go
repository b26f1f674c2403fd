package mcp

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// keepOutputs notes the schemas that a client will hold some tools' structured content to.
func (p *proxy) keepOutputs(tools []jsonv.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tool := range tools {
		if len(p.outputs) >= maxOpen {
			clear(p.outputs)
			p.seesEveryList = false
		}
		p.outputs[tool.Get("name").Text] = tool.Get("outputSchema")
	}
}

// fitsOutput reports whether a client is sure to accept masked structured content from a tool, whose name is empty if it is not known.
func (p *proxy) fitsOutput(tool string, masked jsonv.Value) bool {
	p.mu.Lock()
	schema, listed := p.outputs[tool]
	known := listed || p.seesEveryList && tool != ""
	p.mu.Unlock()
	return known && (schema.Kind <= jsonv.Null || validate(schema, masked) == nil)
}

// validate fails too for a schema that refers to another file, or has a pattern that is not RE2.
func validate(schema, v jsonv.Value) error {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertFormat()
	// Clients differ in what they take for an address or a date, so a mask is taken to spoil any format that has a syntax.
	schema.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		if !isKey && len(path) > 0 && path[len(path)-1].Key == "format" && text != "password" {
			compiler.RegisterFormat(&jsonschema.Format{Name: text, Validate: unmasked})
		}
		return text
	})
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema.Literal()))
	if err != nil {
		return err
	}
	const place = "bridle:///output.json"
	if err := compiler.AddResource(place, document); err != nil {
		return err
	}
	compiled, err := compiler.Compile(place)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(v.Literal()))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func unmasked(v any) error {
	if text, _ := v.(string); strings.Contains(text, "[REDACTED:") {
		return errors.New("it has a mask")
	}
	return nil
}

const unfit = "The tool ran, and this is no failure of its own. Bridle masked a part of its result, which may no longer fit " +
	"the tool's output schema, so here it is as text: "

// unstructured turns the result in a message, or in its task, into an error that has the structured content as text.
// That is the one kind of result which may lack it, and some clients check an error's too.
func unstructured(v jsonv.Value) jsonv.Value {
	if content := v.Get("structuredContent"); content.Kind != jsonv.Missing {
		blocks := append(slices.Clone(v.Get("content").Items()), textBlock(unfit+string(content.Literal())))
		return v.With("structuredContent", jsonv.Value{}).With("content", jsonv.NewArray(blocks)).With("isError", jsonv.NewBool(true))
	}
	for _, key := range []string{"result", "params"} {
		if inner := v.Get(key); inner.Kind == jsonv.Object {
			v = v.With(key, unstructured(inner))
		}
	}
	return v
}
