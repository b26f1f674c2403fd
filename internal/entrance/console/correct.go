package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A correction is the form in which a person gives a run's answer.
type correction struct {
	// Root is nil if the task's schema is not at hand. JSON is the model's answer.
	Root *field
	JSON string
}

// A field is a part of that form. The page's script puts the fields together as JSON text, so that no number is rounded.
type field struct {
	// Sort is "object" or "list", which have Fields, or else "text", "number", "choice" or "json", which have Value.
	Sort string
	// Key is the JSON of its name in an object.
	Key, Label, Hint, Value string
	// Empty is the JSON that an empty field stands for. With none, it is left out.
	Empty    string
	Optional bool
	// Choices have a text and its JSON.
	Choices [][2]string
	Fields  []field
	// Blank is a new item for a list.
	Blank *field
}

func correctionOf(x *exchange, a intent.Approval, answer jsonv.Value) (*correction, error) {
	text, err := editable(answer)
	c := &correction{JSON: text}
	if x.Runner == nil || x.Runner.Spec.Name != a.Agent {
		return c, err
	}
	if task, known := x.Runner.Spec.Tasks[strings.TrimPrefix(a.Tool, "task:")]; known && task.Output == nil {
		c.Root = formOf(jsonv.Value{}.With("type", jsonv.NewString("string")), answer)
	} else if known {
		c.Root = formOf(task.Output.Source, answer)
	}
	return c, err
}

// editable indents JSON, unless that could make it much longer.
func editable(v jsonv.Value) (string, error) {
	text := v.Literal()
	if len(text) == 0 || len(text) > maxInline {
		return string(textio.VisibleJSON(text)), nil
	}
	return textio.IndentJSON(text)
}

func formOf(schema, value jsonv.Value) *field {
	f := (&drawing{root: schema, room: maxNodes}).field(schema, value, true, 0)
	f.Label = cmp.Or(f.Label, "The right answer")
	return &f
}

// A drawing makes fields from one schema. What no other sort of field can say exactly is left as JSON.
type drawing struct {
	root jsonv.Value
	room int
}

// resolve follows references within the schema, and takes "this or null" apart.
func (d *drawing) resolve(schema jsonv.Value) (_ jsonv.Value, kind string, nullable bool) {
	isNull := func(s jsonv.Value) bool { return s.Text == "null" || s.Get("type").Text == "null" }
	for range maxDepth {
		either := slices.Concat(schema.Get("anyOf").Items(), schema.Get("oneOf").Items())
		if path, local := strings.CutPrefix(schema.Get("$ref").Text, "#/"); local {
			schema = d.root
			for step := range strings.SplitSeq(path, "/") {
				schema = schema.Get(step)
			}
		} else if null := slices.IndexFunc(either, isNull); len(either) == 2 && null >= 0 {
			schema, nullable = either[1-null], true
		}
	}
	kinds := schema.Get("type").Items()
	if null := slices.IndexFunc(kinds, isNull); len(kinds) == 2 && null >= 0 {
		return schema, kinds[1-null].Text, true
	}
	return schema, schema.Get("type").Text, nullable
}

func (d *drawing) field(given, value jsonv.Value, required bool, depth int) field {
	schema, kind, nullable := d.resolve(given)
	d.room--
	f := field{
		Sort: "json", Value: string(textio.VisibleJSON(value.Literal())), Optional: !required || nullable,
		Label: cmp.Or(given.Get("title").Text, schema.Get("title").Text),
		Hint:  cmp.Or(given.Get("description").Text, schema.Get("description").Text),
	}
	if nullable && (required || value.Kind != jsonv.Missing) {
		f.Empty = "null"
	}
	blank := value.Kind == jsonv.Missing || value.Kind == jsonv.Null
	opens := func(k jsonv.Kind) bool {
		return (value.Kind == k || blank && !f.Optional) && depth < maxDepth && len(value.Items()) < d.room
	}
	switch {
	case kind == "boolean" && schema.Get("enum").Kind == jsonv.Missing:
		f.offer(value, []jsonv.Value{jsonv.NewBool(true), jsonv.NewBool(false)})
	case schema.Get("enum").Kind == jsonv.Array:
		f.offer(value, schema.Get("enum").Items())
	case kind == "object" && schema.Get("properties").Keys() != nil && opens(jsonv.Object):
		f.Sort, f.Fields = "object", d.members(schema, value, depth+1)
	case kind == "array" && schema.Get("prefixItems").Kind == jsonv.Missing && opens(jsonv.Array):
		f.Sort, f.Blank = "list", new(d.item(schema, jsonv.Value{}, depth+1))
		for _, item := range value.Items() {
			f.Fields = append(f.Fields, d.item(schema, item, depth+1))
		}
	case value.Items() != nil || strings.ContainsFunc(value.Text, func(r rune) bool { return r != '\n' && textio.Invisible(r) }):
	case kind == "number" || kind == "integer":
		f.Sort, f.Value = "number", value.Text
	case kind == "string":
		f.Sort, f.Value = "text", value.Text
		if !f.Optional || value.Kind == jsonv.String && value.Text == "" {
			f.Empty = `""`
		}
	}
	if blank {
		f.Value = ""
	}
	return f
}

// offer chooses none if the value is not among the choices.
func (f *field) offer(value jsonv.Value, choices []jsonv.Value) {
	f.Sort, f.Value = "choice", ""
	for _, choice := range choices {
		literal := string(textio.VisibleJSON(choice.Literal()))
		text := map[string]string{"true": "Yes", "false": "No", "null": "None"}[literal]
		f.Choices = append(f.Choices, [2]string{cmp.Or(text, choice.Text, literal), literal})
		if jsonv.Equal(choice, value) {
			f.Value = literal
		}
	}
}

// members also has those of the value that the schema does not name, so that nothing is dropped unseen.
func (d *drawing) members(schema, value jsonv.Value, depth int) (fields []field) {
	properties := schema.Get("properties")
	unnamed := slices.DeleteFunc(slices.Clone(value.Keys()), func(key string) bool { return properties.Get(key).Kind != jsonv.Missing })
	for _, key := range slices.Concat(properties.Keys(), unnamed) {
		required := slices.ContainsFunc(schema.Get("required").Items(), func(name jsonv.Value) bool { return name.Text == key })
		f := d.field(properties.Get(key), value.Get(key), required, depth)
		f.Key, f.Label = string(textio.VisibleJSON(jsonv.NewString(key).Literal())), cmp.Or(f.Label, key)
		fields = append(fields, f)
	}
	return fields
}

func (d *drawing) item(list, value jsonv.Value, depth int) field {
	f := d.field(list.Get("items"), value, true, depth)
	f.Label = cmp.Or(f.Label, "Item")
	return f
}

// Lines is the height of a text's box.
func (f field) Lines() int { return min(8, 1+max(strings.Count(f.Value, "\n"), len(f.Value)/60)) }
