package except

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// errLayout reports a file that cannot take an addition without losing something of how it is written.
var errLayout = errors.New("it is laid out in a way that cannot be added to, as with an alias in that place")

// maxTries bounds the places that are tried for one addition.
const maxTries = 200

// appendTo adds an item to a list in a YAML or JSON text, and changes nothing else. The path, of keys and indexes,
// leads to the object that has the list under a key, or is to have it.
//
// A parser says where a value starts, but not where it ends. So each place where it might end is tried, and the
// first text is taken that reads as the document with the item added.
func appendTo(text string, limits intent.Limits, path []string, key string, item jsonv.Value) (string, error) {
	root, err := doc.Read("", strings.NewReader(text), limits)
	if err != nil {
		return "", err
	}
	owner := root
	for _, step := range path {
		owner = owner.Items[indexOf(owner.Value(), step)]
	}
	old := owner.Get(key)
	list := []jsonv.Value{item}
	if old != nil && old.Kind == jsonv.Array {
		list = append(slices.Clone(old.Value().Items()), item)
	} else if old != nil && old.Kind != jsonv.Null {
		list = []jsonv.Value{old.Value(), item}
	}
	want := replaced(root.Value(), path, owner.Value().With(key, jsonv.NewArray(list)))
	f := file{text: text, eol: "\n", isJSON: jsontext.Value(text).IsValid()}
	if strings.Contains(text, "\r\n") {
		f.eol = "\r\n"
	}
	tries := 0
	for edited := range f.attempts(owner, key, item) {
		if got, err := doc.Read("", strings.NewReader(edited), limits); err == nil && jsonv.Equal(got.Value(), want) {
			return edited, nil
		}
		tries++
		if tries == maxTries {
			break
		}
	}
	return "", errLayout
}

func indexOf(v jsonv.Value, step string) int {
	if v.Kind == jsonv.Object {
		return slices.Index(v.Keys(), step)
	}
	index, _ := strconv.Atoi(step) // The paths are our own.
	return index
}

func replaced(v jsonv.Value, path []string, with jsonv.Value) jsonv.Value {
	if len(path) == 0 {
		return with
	}
	items, at := slices.Clone(v.Items()), indexOf(v, path[0])
	items[at] = replaced(items[at], path[1:], with)
	if v.Kind == jsonv.Object {
		return jsonv.NewObject(v.Keys(), items)
	}
	return jsonv.NewArray(items)
}

type file struct {
	text, eol string
	isJSON    bool
}

// attempts yields the text with an item added in each way that may be right.
func (f file) attempts(owner *doc.Node, key string, item jsonv.Value) iter.Seq[string] {
	old, written, name := owner.Get(key), flow(item), key
	if f.isJSON {
		written, name = string(item.Literal()), strconv.Quote(key)
	}
	line := "- " + written
	if slices.Equal(item.Keys(), []string{"id"}) { // A rule that is to gain more is left open.
		line = "- id: " + flow(item.Get("id"))
	}
	indent := ""
	if len(owner.Keys) > 0 {
		indent = strings.Repeat(" ", owner.Keys[0].Column-1)
	}
	switch {
	case old == nil && f.isFlow(owner):
		return f.beforeBracket(owner, name+": ["+written+"]")
	case old == nil:
		return f.afterLine(owner, indent+key+":"+f.eol+indent+"  "+line)
	case old.Kind == jsonv.Null:
		return f.afterLine(owner.Keys[slices.Index(owner.Items, old)], indent+"  "+line)
	case old.Kind != jsonv.Array:
		return f.asList(old, written)
	case f.isFlow(old):
		return f.beforeBracket(old, written)
	}
	return f.afterLine(old, f.indentOf(old)+line)
}

// offset returns where a node starts.
func (f file) offset(n *doc.Node) int {
	at := 0
	for range n.Line - 1 {
		at += strings.IndexByte(f.text[at:], '\n') + 1
	}
	line := []rune(f.text[at:f.lineEnd(at)])
	return at + len(string(line[:max(0, min(n.Column-1, len(line)))]))
}

// lineEnd returns where the line ends that has an offset in it, before its CR or LF.
func (f file) lineEnd(at int) int {
	if end := strings.IndexAny(f.text[at:], "\r\n"); end >= 0 {
		return at + end
	}
	return len(f.text)
}

// last returns where the last of a node's parts starts. An alias is placed at its anchor, so the node may go on past that.
func (f file) last(n *doc.Node) int {
	latest := n
	var visit func(*doc.Node)
	visit = func(n *doc.Node) {
		if n.Line > latest.Line || n.Line == latest.Line && n.Column > latest.Column {
			latest = n
		}
		for _, child := range slices.Concat(n.Keys, n.Items) {
			visit(child)
		}
	}
	visit(n)
	return f.offset(latest)
}

// opening matches what may come before a collection's first mark: its anchor, and comments.
var opening = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(&\S+(\s|#.*)*)?`) })

func (f file) start(n *doc.Node) int {
	at := f.offset(n)
	return at + len(opening().FindString(f.text[at:]))
}

func (f file) isFlow(n *doc.Node) bool {
	return strings.IndexAny(f.text[f.start(n):], "[{") == 0
}

// indentOf returns the spaces that lead to where a block starts.
func (f file) indentOf(block *doc.Node) string {
	at := f.start(block)
	return strings.Repeat(" ", at-strings.LastIndexByte(f.text[:at], '\n')-1)
}

func (f file) afterLine(n *doc.Node, lines string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := f.lineEnd(f.last(n)); yield(f.text[:end]+f.eol+lines+f.text[end:]) && end+len(f.eol) < len(f.text); {
			end = f.lineEnd(end + len(f.eol))
		}
	}
}

// brackets yields the offsets of the closing brackets that may be a node's.
func (f file) brackets(n *doc.Node) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := f.last(n); at < len(f.text); at++ {
			if (f.text[at] == ']' || f.text[at] == '}') && !yield(at) {
				return
			}
		}
	}
}

func (f file) beforeBracket(n *doc.Node, entry string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for bracket := range f.brackets(n) {
			// The entry follows the last one, unless a comment does. There may be a comma already, or no entry.
			for _, at := range []int{len(strings.TrimRight(f.text[:bracket], " \t\r\n")), bracket} {
				if !yield(f.text[:at]+", "+entry+f.text[at:]) || !yield(f.text[:at]+entry+f.text[at:]) {
					return
				}
			}
		}
	}
}

// asList makes an object the first item of a list.
func (f file) asList(n *doc.Node, second string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := f.start(n)
		if f.isFlow(n) {
			for bracket := range f.brackets(n) {
				if !yield(f.text[:start] + "[" + f.text[start:bracket+1] + ", " + second + "]" + f.text[bracket+1:]) {
					return
				}
			}
			return
		}
		for end := f.lineEnd(f.last(n)); ; end = f.lineEnd(end + len(f.eol)) {
			first := "- " + strings.ReplaceAll(f.text[start:end], "\n", "\n  ")
			if !yield(f.text[:start]+first+f.eol+f.indentOf(n)+"- "+second+f.text[end:]) || end+len(f.eol) >= len(f.text) {
				return
			}
		}
	}
}

// bare matches a text that YAML reads as itself with no quotes, within brackets too.
var bare = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z/_][\w./=@$ -]*[\w./$]$`) })

// flow writes a value as YAML on one line.
func flow(v jsonv.Value) string {
	parts := make([]string, len(v.Items()))
	for i, item := range v.Items() {
		parts[i] = flow(item)
		if v.Kind == jsonv.Object {
			parts[i] = flow(jsonv.NewString(v.Keys()[i])) + ": " + parts[i]
		}
	}
	switch {
	case v.Kind == jsonv.Object:
		return "{" + strings.Join(parts, ", ") + "}"
	case v.Kind == jsonv.Array:
		return "[" + strings.Join(parts, ", ") + "]"
	case v.Kind != jsonv.String:
	case bare().MatchString(v.Text) && !slices.Contains([]string{"true", "false", "null"}, strings.ToLower(v.Text)):
		return v.Text
	case strings.ContainsAny(v.Text, `"\`) && !strings.ContainsFunc(v.Text, textio.Invisible):
		return "'" + strings.ReplaceAll(v.Text, "'", "''") + "'"
	}
	if v.Kind == jsonv.String {
		return strconv.Quote(v.Text) // YAML has all of Go's escapes.
	}
	return v.Text
}
