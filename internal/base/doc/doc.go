// Package doc reads the YAML and JSON files that people write into a tree that knows
// each value's place, and collects the problems found in it.
package doc

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A Node is a value and its place. Aliases share nodes, so none may be changed.
type Node struct {
	Kind jsonv.Kind
	// Folded says that the value is a string that YAML read from after a ">".
	Folded bool
	// Text is as in jsonv.Value.
	Text string
	// Keys are an object's keys, and Items its values or a list's elements.
	Keys, Items  []*Node
	Line, Column int
	// File is set where nodes of several files are mixed.
	File string
}

// SetFile marks n, and all under it, as a file's.
func (n *Node) SetFile(name string) {
	n.File = name
	for _, child := range slices.Concat(n.Keys, n.Items) {
		if child.File != name { // Aliases share nodes, and each is visited once.
			child.SetFile(name)
		}
	}
}

// Get returns the member with this key, or nil.
func (n *Node) Get(key string) *Node {
	for i, k := range n.Keys {
		if k.Text == key {
			return n.Items[i]
		}
	}
	return nil
}

// Value returns n without its places.
func (n *Node) Value() jsonv.Value {
	if n.Kind != jsonv.Array && n.Kind != jsonv.Object {
		return jsonv.Value{Kind: n.Kind, Text: n.Text}
	}
	keys, items := make([]string, len(n.Keys)), make([]jsonv.Value, len(n.Items))
	for i, key := range n.Keys {
		keys[i] = key.Text
	}
	for i, item := range n.Items {
		items[i] = item.Value()
	}
	if n.Kind == jsonv.Array {
		return jsonv.NewArray(items)
	}
	return jsonv.NewObject(keys, items)
}

// maxValues bounds a document's keys and values. Each takes hundreds of bytes to read and
// compile, so the limit on size alone would let a file of short ones take gigabytes.
func maxValues(limits intent.Limits) int {
	return max(limits.Bytes, intent.Limits{}.OrDefault().Bytes) / 16
}

const fewerValues = "; make it smaller, or raise --max-bytes"

// Read parses one document, as JSON if it is JSON or its name says so, and else as
// YAML 1.2. Faults in the text are returned as Problems.
func Read(name string, r io.Reader, limits intent.Limits) (*Node, error) {
	text, err := textio.ReadAll(r, limits.Bytes)
	if _, tooLong := errors.AsType[textio.TooLongError](err); tooLong {
		return nil, Problems{{File: name, Message: "the file is " + err.Error()}}
	} else if err != nil {
		return nil, err
	}
	read := readYAML
	if len(bytes.TrimSpace(text)) > 0 && strings.EqualFold(filepath.Ext(name), ".json") || jsontext.Value(text).IsValid() {
		read = readJSON
	}
	root, problem := read(text, limits)
	if problem != nil {
		problem.File = name
		return nil, Problems{*problem}
	}
	return root, nil
}

// ReadOwn is Read for a file in one of Bridle's own formats. A "$schema" at its top is for
// editors, and is dropped as a comment is, so that it changes no hash.
func ReadOwn(name string, r io.Reader, limits intent.Limits) (*Node, error) {
	root, err := Read(name, r, limits)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(root.Keys, func(key *Node) bool { return key.Text == "$schema" }); i >= 0 && root.Items[i].Kind == jsonv.String {
		root.Keys, root.Items = slices.Concat(root.Keys[:i], root.Keys[i+1:]), slices.Concat(root.Items[:i], root.Items[i+1:])
	}
	return root, nil
}
