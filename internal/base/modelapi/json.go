package modelapi

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// maxDepth leaves the limit on a call's nesting to whoever judges it.
const maxDepth = 512

// maxValues bounds the memory that a body takes once it is parsed.
const maxValues = 1 << 20

func parse(text []byte) (jsonv.Value, error) {
	if err := jsonv.CheckCount(text, maxValues); err != nil {
		return jsonv.Value{}, err
	}
	return jsonv.Parse(text, maxDepth)
}

func literal(text string) jsonv.Value { return jsonv.Own([]byte(text)) }

func str(text string) jsonv.Value { return jsonv.NewString(text) }

func number[N int | int64](n N) jsonv.Value {
	return jsonv.Value{Kind: jsonv.Number, Text: strconv.FormatInt(int64(n), 10)}
}

func list(items ...jsonv.Value) jsonv.Value { return jsonv.NewArray(items) }

func typed(kind string) jsonv.Value { return jsonv.Value{}.With("type", str(kind)) }

func typeOf(v jsonv.Value) string { return v.Get("type").Text }

func given(v jsonv.Value) bool { return v.Kind > jsonv.Null }

func oneOf(text string, texts ...string) bool { return slices.Contains(texts, text) }

func without(v jsonv.Value, keys ...string) jsonv.Value {
	for _, key := range keys {
		if v.Get(key).Kind != jsonv.Missing {
			v = v.With(key, jsonv.Value{})
		}
	}
	return v
}

// overlay returns v with each member of over that is not null.
func overlay(v, over jsonv.Value) jsonv.Value {
	for i, key := range over.Keys() {
		if given(over.Items()[i]) {
			v = v.With(key, over.Items()[i])
		}
	}
	return v
}

// elements returns those of a list. A lone object or text stands for a list of one, as some providers let it.
func elements(v jsonv.Value) []jsonv.Value {
	switch {
	case v.Kind == jsonv.Array:
		return v.Items()
	case given(v):
		return []jsonv.Value{v}
	}
	return nil
}

// edit returns v with what change makes of each element of one of its lists. The zero Value removes one.
// It returns v itself if nothing changes.
func edit(v jsonv.Value, key string, change func(jsonv.Value) jsonv.Value) jsonv.Value {
	var changed []jsonv.Value
	for _, element := range elements(v.Get(key)) {
		if element := change(element); element.Kind != jsonv.Missing {
			changed = append(changed, element)
		}
	}
	if slices.Equal(changed, elements(v.Get(key))) {
		return v
	}
	return v.With(key, list(changed...))
}

// A path leads into a value, by keys and by the places in lists.
type path []string

func (p path) get(v jsonv.Value) jsonv.Value {
	for _, step := range p {
		if i, err := strconv.Atoi(step); err == nil {
			v = elements(v)[i]
		} else {
			v = v.Get(step)
		}
	}
	return v
}

func (p path) set(v, to jsonv.Value) jsonv.Value {
	if len(p) == 0 {
		return to
	}
	i, err := strconv.Atoi(p[0])
	if err != nil {
		return v.With(p[0], p[1:].set(v.Get(p[0]), to))
	}
	items := slices.Clone(elements(v))
	items[i] = p[1:].set(items[i], to)
	return list(items...)
}

// pieces joins the members that a stream sends in parts: texts and lists. Any other replaces the one before.
type pieces struct {
	start jsonv.Value
	texts map[string]*strings.Builder
	lists map[string][]jsonv.Value
}

func (p *pieces) add(key string, piece jsonv.Value) {
	if p.texts == nil {
		p.texts, p.lists = map[string]*strings.Builder{}, map[string][]jsonv.Value{}
	}
	before := p.start.Get(key)
	switch {
	case !given(piece):
	case !given(before) || before.Kind != piece.Kind:
		p.start = p.start.With(key, piece)
		delete(p.texts, key)
		delete(p.lists, key)
	case piece.Kind == jsonv.String:
		if p.texts[key] == nil {
			p.texts[key] = new(strings.Builder)
		}
		p.texts[key].WriteString(piece.Text)
	case piece.Kind == jsonv.Array:
		p.lists[key] = append(p.lists[key], piece.Items()...)
	default:
		p.start = p.start.With(key, piece)
	}
}

func (p *pieces) whole() jsonv.Value {
	v := p.start
	for key, rest := range p.texts {
		v = v.With(key, str(v.Get(key).Text+rest.String()))
	}
	for key, rest := range p.lists {
		v = v.With(key, list(slices.Concat(v.Get(key).Items(), rest)...))
	}
	return v
}
