package hooksetup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/hook"
)

var settingsLimits = intent.Limits{}.OrDefault()

// maxBrackets bounds the parser's recursion, as it has no limit of its own.
const maxBrackets = 20_000

// settings are a host's JSON file, with every blank and comment that its owner wrote.
type settings struct {
	path   string
	syntax hujson.Value
}

// readSettings takes a file that is missing or blank to have none.
func readSettings(path string) (*settings, error) {
	content, err := textio.ReadFile(path, settingsLimits.Bytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseSettings(path, content)
}

func parseSettings(path string, content []byte) (*settings, error) {
	fault := func(line, column int, message string) error {
		return doc.Problems{{File: path, Line: line, Column: column, Message: message}}
	}
	if len(bytes.TrimSpace(content)) == 0 {
		content = []byte("{}\n")
	}
	if bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > maxBrackets {
		return nil, fault(0, 0, fmt.Sprintf("the file has more than %d lists and objects; edit its hooks by hand", maxBrackets))
	}
	syntax, err := hujson.Parse(slices.Concat(content, []byte("\n"))) // The line feed ends a last comment.
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		cause, _, _ := strings.Cut(errors.Unwrap(err).Error(), "literal:") // What follows may be a secret.
		if strings.HasSuffix(cause, "invalid ") {
			cause = "invalid string, number or word"
		}
		return nil, fault(line, column, textio.Visible(cause)+"; correct the JSON")
	}
	s := &settings{path, syntax}
	root, err := doc.Read(path, bytes.NewReader(s.standard()), settingsLimits)
	if err != nil {
		return nil, err
	}
	hooks := cmp.Or(root.Get("hooks"), &doc.Node{Kind: jsonv.Object})
	switch {
	case root.Kind != jsonv.Object:
		return nil, fault(root.Line, root.Column, "the settings are "+root.Kind.String()+"; write them as an object, such as {}")
	case hooks.Kind != jsonv.Object:
		return nil, fault(hooks.Line, hooks.Column, "hooks is "+hooks.Kind.String()+"; make it an object of events, or remove it")
	}
	for i, key := range hooks.Keys {
		if n := hooks.Items[i]; hook.IsEvent(key.Text) && n.Kind != jsonv.Array {
			return nil, fault(n.Line, n.Column, key.Text+" is "+n.Kind.String()+"; make it a list of hooks, or remove it")
		}
	}
	return s, nil
}

func (s *settings) bytes() []byte { return bytes.TrimSuffix(s.syntax.Pack(), []byte("\n")) }

// standard returns the text with blanks in place of comments and final commas.
func (s *settings) standard() []byte {
	bare := s.syntax.Clone()
	bare.Standardize()
	return bare.Pack()
}

func (s *settings) value() jsonv.Value {
	v, _ := jsonv.Parse(s.standard(), settingsLimits.Depth) // It was checked when it was read.
	return v
}

// writeSettings replaces a file in one step, keeping its mode and any links that lead to it.
func writeSettings(path string, content []byte) error {
	mode := fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		info, err := os.Stat(target)
		if err != nil {
			return err
		}
		path, mode = target, info.Mode().Perm()
	} else if _, err := os.Lstat(path); err == nil {
		return errors.New(path + " is a link to a file that does not exist; create that file, or remove the link")
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".bridle-*")
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err = cmp.Or(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

func update(path string, change func(*settings) error) (bool, error) {
	s, err := readSettings(path)
	if err != nil {
		return false, err
	}
	old := s.bytes()
	if err := change(s); err != nil || slices.Equal(s.bytes(), old) {
		return false, err
	}
	return true, writeSettings(path, s.bytes())
}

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
	step = cmp.Or(margin(items), "  ")
	switch {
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
	inner := cmp.Or(margin(items), outer+step)
	written := jsontext.Value(v.Literal())
	if newline != "" {
		_ = written.Indent(jsontext.WithIndentPrefix(inner), jsontext.WithIndent(step)) // It was just encoded.
	}
	added, _ := hujson.Parse(bytes.ReplaceAll(written, []byte("\n"), []byte(newline)))
	if len(items) > 0 && items[len(items)-1].value.AfterExtra != nil {
		added.AfterExtra = hujson.Extra{} // This is how a final comma is told.
	}
	// A comment after the last item stays beside it.
	before := slices.Concat(comments(*tail), hujson.Extra(newline+inner))
	*tail = (*tail)[len(comments(*tail)):]
	if len(items) == 0 && len(*tail) == 0 {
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
			around = append(around, *end)
			*end = nil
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
	emptied = len(items) == 1 && tail.IsStandard()
	if emptied {
		*tail = nil
	}
	return emptied
}
