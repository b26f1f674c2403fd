package engine

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// sortSets sorts the lists in a tool's schemas whose order means nothing. Servers often make them from sets.
func sortSets(tool jsonv.Value) jsonv.Value {
	return tool.With("inputSchema", sortSchema(tool.Get("inputSchema"))).With("outputSchema", sortSchema(tool.Get("outputSchema")))
}

// sortSchema takes a schema or a list of them. It leaves data, such as a default, as it is.
func sortSchema(schema jsonv.Value) jsonv.Value {
	if schema.Kind != jsonv.Object {
		return mapItems(schema, sortSchema)
	}
	items := slices.Clone(schema.Items())
	for i, key := range schema.Keys() {
		switch key {
		case "required", "enum", "type":
			items[i] = sortList(items[i])
		case "anyOf", "oneOf", "allOf":
			items[i] = sortList(sortSchema(items[i]))
		case "dependentRequired":
			items[i] = mapItems(items[i], sortList)
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			items[i] = mapItems(items[i], sortSchema)
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else",
			"additionalProperties", "unevaluatedProperties", "propertyNames":
			items[i] = sortSchema(items[i])
		}
	}
	return jsonv.NewObject(schema.Keys(), items)
}

func mapItems(v jsonv.Value, change func(jsonv.Value) jsonv.Value) jsonv.Value {
	items := slices.Clone(v.Items())
	for i, item := range items {
		items[i] = change(item)
	}
	switch v.Kind {
	case jsonv.Object:
		return jsonv.NewObject(v.Keys(), items)
	case jsonv.Array:
		return jsonv.NewArray(items)
	default:
		return v
	}
}

func sortList(v jsonv.Value) jsonv.Value {
	if v.Kind != jsonv.Array {
		return v
	}
	texts := make([]string, len(v.Items()))
	for i, item := range v.Items() {
		texts[i] = string(item.Canonical())
	}
	slices.Sort(texts)
	return jsonv.Own([]byte("[" + strings.Join(texts, ",") + "]"))
}
