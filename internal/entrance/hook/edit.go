package hook

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A place leads from the root of the settings to a value, by its index in each object or list.
type place []int

// An item is a member of an object or an element of a list. The blanks and comments before
// it belong to first, which is its key if it has one.
type item struct{ first, value *hujson.Value }

// open returns what an object or a list holds, and what stands before its closing bracket.
func open(v *hujson.Value) (items []item, tail *hujson.Extra) {
	switch v := v.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			items = append(items, item{&v.Members[i].Name, &v.Members[i].Value})
		}
		tail = &v.AfterExtra
	case *hujson.Array:
		for i := range v.Elements {
			items = append(items, item{&v.Elements[i], &v.Elements[i]})
		}
		tail = &v.AfterExtra
	}
	return items, tail
}

func (s *settings) at(p place) *hujson.Value {
	v := &s.syntax
	for _, i := range p {
		items, _ := open(v)
		v = items[i].value
	}
	return v
}

const blanks = " \t\r\n"

func comments(e hujson.Extra) hujson.Extra { return bytes.TrimRight(e, blanks) }

// margin returns the indentation of the first item, if that starts a line.
func margin(items []item) string {
	if len(items) == 0 {
		return ""
	}
	before := items[0].first.BeforeExtra
	if at := bytes.LastIndexByte(before, '\n'); at >= len(comments(before)) {
		return strings.ReplaceAll(string(before[at+1:]), "\r", "")
	}
	return ""
}

// style returns the file's line ending and its step of indentation, which are empty if it is all on one line.
func (s *settings) style() (newline, step string) {
	items, _ := open(&s.syntax)
	switch step = cmp.Or(margin(items), "  "); {
	case bytes.Contains(s.bytes(), []byte("\r\n")):
		return "\r\n", step
	case len(items) == 0 || bytes.Contains(hujson.Value{Value: s.syntax.Value}.Pack(), []byte("\n")):
		return "\n", step
	}
	return "", ""
}

// add appends a value to a list, or with its key to an object.
func (s *settings) add(p place, key string, v jsonv.Value) {
	into := s.at(p)
	items, tail := open(into)
	newline, step := s.style()
	outer := strings.Repeat(step, len(p))
	inner, written := cmp.Or(margin(items), outer+step), jsontext.Value(v.Literal())
	if newline != "" {
		_ = written.Indent(jsontext.WithIndentPrefix(inner), jsontext.WithIndent(step)) // It was just encoded.
	}
	added, _ := hujson.Parse(bytes.ReplaceAll(written, []byte("\n"), []byte(newline)))
	if len(items) > 0 && items[len(items)-1].value.AfterExtra != nil {
		added.AfterExtra = hujson.Extra{} // This is how a final comma is told.
	}
	// A comment after the last item stays beside it.
	before := slices.Concat(comments(*tail), hujson.Extra(newline+inner))
	if *tail = (*tail)[len(comments(*tail)):]; len(items) == 0 && len(*tail) == 0 {
		*tail = hujson.Extra(newline + outer)
	}
	switch into := into.Value.(type) {
	case *hujson.Object:
		added.BeforeExtra = hujson.Extra(" ")
		into.Members = append(into.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: added})
	case *hujson.Array:
		added.BeforeExtra = before
		into.Elements = append(into.Elements, added)
	}
}

func (s *settings) commented(p place) bool { return !hujson.Value{Value: s.at(p).Value}.IsStandard() }

// remove undoes add, and reports whether that left nothing behind, not even a comment.
func (s *settings) remove(p place) (emptied bool) {
	from, i := s.at(p[:len(p)-1]), p[len(p)-1]
	items, tail := open(from)
	gone, next, last := items[i], tail, len(items)-1
	if i < last {
		next = &items[i+1].first.BeforeExtra
	}
	around := []hujson.Extra{gone.value.AfterExtra, gone.value.BeforeExtra}
	if gone.first != gone.value {
		around = append(around, gone.first.AfterExtra, gone.first.BeforeExtra)
	}
	if i == last && i > 0 { // The item before ends the list as this one did.
		if end := &items[i-1].value.AfterExtra; gone.value.AfterExtra == nil {
			around, *end = append(around, *end), nil
		} else if *end == nil {
			*end = hujson.Extra{}
		}
	}
	for _, extra := range around {
		if bytes.HasPrefix(*next, []byte("\n")) || bytes.HasPrefix(*next, []byte("\r\n")) || extra.IsStandard() {
			extra = comments(extra) // Otherwise its own line break must end it.
		}
		*next = slices.Concat(extra, *next)
	}
	switch from := from.Value.(type) {
	case *hujson.Object:
		from.Members = slices.Delete(from.Members, i, i+1)
	case *hujson.Array:
		from.Elements = slices.Delete(from.Elements, i, i+1)
	}
	if emptied = len(items) == 1 && tail.IsStandard(); emptied {
		*tail = nil
	}
	return emptied
}
