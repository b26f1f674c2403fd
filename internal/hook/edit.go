package hook

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/jsonv"
)

// A source is the text of a valid JSON file. It is changed by splicing, so that every byte
// outside a change stays as its owner wrote it.
type source string

// A span is where a value lies in a source.
type span struct {
	kind jsontext.Kind
	// from is where its key starts, or start if it has none.
	from, start, end int
	key              string
	items            []span
}

func (s source) root() span { return s.read(jsontext.NewDecoder(strings.NewReader(string(s)))) }

func (s source) next(dec *jsontext.Decoder) int {
	return len(s) - len(strings.TrimLeft(string(s[dec.InputOffset():]), " \t\r\n,:"))
}

func (s source) read(dec *jsontext.Decoder) span {
	v := span{kind: dec.PeekKind(), start: s.next(dec)}
	_, _ = dec.ReadToken() // The source is valid.
	if v.kind == '{' || v.kind == '[' {
		for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
			from, key := s.next(dec), ""
			if v.kind == '{' {
				token, _ := dec.ReadToken()
				key = token.String()
			}
			item := s.read(dec)
			item.from, item.key = from, key
			v.items = append(v.items, item)
		}
		_, _ = dec.ReadToken()
	}
	v.end = int(dec.InputOffset())
	return v
}

func (v span) index(key string) int {
	return slices.IndexFunc(v.items, func(item span) bool { return item.key == key })
}

// at follows keys, and returns the zero span if one is missing.
func (v span) at(keys ...string) span {
	for _, key := range keys {
		i := v.index(key)
		if i < 0 {
			return span{}
		}
		v = v.items[i]
	}
	return v
}

// margin returns the indentation of the line that an offset is in.
func (s source) margin(offset int) string {
	line := string(s[strings.LastIndexByte(string(s[:offset]), '\n')+1 : offset])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// style returns the file's line ending and its step of indentation, which are empty if it is all on one line.
func (s source) style() (newline, step string) {
	root := s.root()
	if newline, step = "\n", "  "; strings.Contains(string(s), "\r\n") {
		newline = "\r\n"
	}
	if len(root.items) == 0 {
		return newline, step
	}
	if !strings.Contains(string(s[root.start:root.end]), "\n") {
		return "", ""
	}
	return newline, cmp.Or(s.margin(root.items[0].from), step)
}

// add appends a value to a list, or with its key to an object.
func (s source) add(into span, key string, v jsonv.Value) source {
	newline, step := s.style()
	outer := s.margin(into.start)
	margin, written := outer+step, jsontext.Value(v.Literal())
	if len(into.items) > 0 && strings.Contains(string(s[into.start:into.items[0].from]), "\n") {
		margin = s.margin(into.items[0].from)
	}
	if newline == "" {
		outer, margin = "", ""
	} else {
		_ = written.Indent(jsontext.WithIndentPrefix(margin), jsontext.WithIndent(step)) // It was just encoded.
	}
	item := string(bytes.ReplaceAll(written, []byte("\n"), []byte(newline)))
	if into.kind == '{' {
		item = string(jsonv.NewString(key).Literal()) + ": " + item
	}
	if len(into.items) == 0 {
		return s[:into.start+1] + source(newline+margin+item+newline+outer) + s[into.end-1:]
	}
	end := into.items[len(into.items)-1].end
	return s[:end] + source(","+newline+margin+item) + s[end:]
}

// remove takes an item out of a list or an object. It undoes add.
func (s source) remove(from span, i int) source {
	switch {
	case i > 0:
		return s[:from.items[i-1].end] + s[from.items[i].end:]
	case len(from.items) > 1:
		return s[:from.items[0].from] + s[from.items[1].from:]
	}
	return s[:from.start+1] + s[from.end-1:]
}
