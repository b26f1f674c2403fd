package console

import (
	"html/template"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A node is JSON laid out for someone who does not read JSON. Nothing is ever left out of it.
type node struct {
	Key string
	// Sort is "object" or "list", which have Children, or else "string" or "literal", which have Text.
	Sort     string
	Text     string
	Children []node
	// Changed marks what the other side of a comparison lacks.
	Changed bool
}

// Past these, a value is shown as JSON, which takes less room and less time.
const (
	maxNodes = 400
	maxDepth = 5
)

// gaps shows the white space in a key, by which it could otherwise pass for two.
var gaps = strings.NewReplacer(" ", "␣", "\n", "↵")

// parse is for JSON that Bridle wrote. No text is the zero Value.
func parse[T ~[]byte | ~string](text T) jsonv.Value {
	v := jsonv.Own([]byte(text))
	return v
}

// layOut returns nil for the zero Value.
func layOut(v jsonv.Value) *node { return compare(v, v) }

func compare(v, other jsonv.Value) *node {
	if v.Kind == jsonv.Missing {
		return nil
	}
	room := maxNodes
	return new(build(v, other, 0, &room))
}

func build(v, other jsonv.Value, depth int, room *int) node {
	items := v.Items()
	if len(items) == 0 || len(items) > *room || depth == maxDepth {
		if v.Kind == jsonv.String {
			return node{Sort: "string", Text: v.Text, Changed: other.Kind != v.Kind || other.Text != v.Text}
		}
		return node{Sort: "literal", Text: string(v.Literal()), Changed: !jsonv.Equal(v, other)}
	}
	*room -= len(items)
	n := node{Sort: "list", Children: make([]node, len(items))}
	for i, item := range items {
		if v.Kind == jsonv.Object {
			n.Children[i] = build(item, other.Get(v.Keys()[i]), depth+1, room)
			n.Sort, n.Children[i].Key = "object", gaps.Replace(v.Keys()[i])
		} else {
			n.Children[i] = build(item, counterpart(item, i, other), depth+1, room)
		}
	}
	return n
}

// counterpart finds what to compare an item of a list with: its equal, or else what is in its place.
func counterpart(item jsonv.Value, i int, other jsonv.Value) jsonv.Value {
	items := other.Items()
	switch {
	case other.Kind != jsonv.Array:
		return other
	case item.Items() == nil && slices.ContainsFunc(items, func(o jsonv.Value) bool { return o.Kind == item.Kind && o.Text == item.Text }):
		return item
	case i < len(items):
		return items[i]
	}
	return jsonv.Value{}
}

// maxMarks bounds the markup that one text can cause. Past it, escapes are not highlighted.
const maxMarks = 50

// marked highlights the escapes of invisible characters, so that they differ from text that is spelled like one.
func marked(text string) template.HTML {
	hidden := func(r rune) bool { return r != '\n' && textio.Invisible(r) }
	var html strings.Builder
	for range maxMarks {
		start := strings.IndexFunc(text, hidden)
		if start < 0 {
			break
		}
		rest := strings.TrimLeftFunc(text[start:], hidden)
		html.WriteString(template.HTMLEscapeString(text[:start]))
		html.WriteString(`<mark title="Invisible characters">` + template.HTMLEscapeString(textio.Visible(text[start:len(text)-len(rest)])) + "</mark>")
		text = rest
	}
	return template.HTML(html.String() + template.HTMLEscapeString(visibleLines(text)))
}

// A callView is a concealed intent.
type callView struct {
	// Args and Rest, which is every other field, may be nil.
	Args, Rest *node
	// Ignored lists the arguments that an approval does not pin.
	Ignored []string
}

func showCall(call jsonv.Value) callView {
	rest := call
	for _, shown := range []string{"agent", "tool", "args", "ignored"} {
		rest = rest.With(shown, jsonv.Value{})
	}
	if len(rest.Items()) == 0 {
		rest = jsonv.Value{}
	}
	v := callView{Args: layOut(call.Get("args")), Rest: layOut(rest)}
	for _, name := range call.Get("ignored").Items() {
		v.Ignored = append(v.Ignored, name.Text)
	}
	return v
}
