package doc

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
)

// A Problem is a fault in a document: its place, its cause and its fix.
type Problem struct {
	File   string `json:"file,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
	// Part names the rule or section that the problem is in.
	Part    string `json:"part,omitzero"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	place := p.File
	if p.File != "" && p.Line > 0 {
		place = fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
	parts := slices.DeleteFunc([]string{place, p.Part, p.Message}, func(s string) bool { return s == "" })
	return textio.Visible(strings.Join(parts, ": "))
}

// Problems is an error that lists every fault found, one to a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// maxProblems keeps the report on a file of the wrong sort short.
const maxProblems = 50

// A Checker reads typed values from nodes. It notes each fault and goes on with a zero
// value, so that one run reports them all; what was read is good only if Err is nil.
// A nil node is an absent key, which reads as the zero value with no fault.
type Checker struct {
	File string
	// Part is put on the problems noted while it is set.
	Part     string
	Warnings []Problem
	errors   Problems
}

// Err returns the faults noted, in file order.
func (c *Checker) Err() error {
	if len(c.errors) == 0 {
		return nil
	}
	slices.SortStableFunc(c.errors, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return slices.Compact(c.errors)
}

// Faults counts the faults noted so far.
func (c *Checker) Faults() int { return len(c.errors) }

// Fail notes a fault at n.
func (c *Checker) Fail(n *Node, message string) { c.errors = c.note(c.errors, n, message) }

// Warn notes something at n that is legal but unlikely to be meant.
func (c *Checker) Warn(n *Node, message string) { c.Warnings = c.note(c.Warnings, n, message) }

func (c *Checker) note(list []Problem, n *Node, message string) []Problem {
	if len(list) == maxProblems {
		return list
	}
	return append(list, Problem{cmp.Or(n.File, c.File), n.Line, n.Column, masked(c.Part), textio.Clip(masked(message), 1000)})
}

// masked keeps a message from repeating a secret that was pasted into the file.
func masked(text string) string {
	return detect.Redact(text, slices.DeleteFunc(detect.Inspect(text), func(f detect.Finding) bool { return f.Category != detect.Secret }))
}

// Unknown notes that n is none of the known names of its sort.
func (c *Checker) Unknown(n *Node, sort string, known []string) {
	c.unknown(n, sort, fixFor(n.Text, known))
}

func (c *Checker) unknown(n *Node, sort, fix string) {
	c.Fail(n, fmt.Sprintf("unknown %s %q; %s", sort, textio.Clip(masked(n.Text), 80), fix))
}

func fixFor(word string, known []string) string {
	if strings.ContainsAny(word, "“”‘’\u00a0") {
		return "it holds curly quotes or a no-break space; retype them as plain ones"
	}
	if meant := suggest.Synonym(word, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	if meant := suggest.MisspeltSynonym(word, known); meant != "" && suggest.Near(word, known) == "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return suggest.Fix(word, known)
}

// runOn words the fix for a text such as "tool crm.read", which YAML takes whole for want of a colon and a space.
// It returns "" unless the text starts with one of keys and goes on.
func runOn(text string, keys []string) string {
	end := strings.IndexAny(text, " :=")
	switch {
	case end < 0 || !slices.Contains(keys, text[:end]):
		return ""
	case text[end] == ':':
		return fmt.Sprintf("a space is missing after %q", text[:end+1])
	}
	return fmt.Sprintf("a colon is missing after %q", text[:end])
}

// Is reports whether n is present and of this kind, and notes a fault if it is of another.
func (c *Checker) Is(n *Node, name string, kind jsonv.Kind) bool {
	if n == nil || n.Kind == kind {
		return n != nil
	}
	message := fmt.Sprintf("%s must be %s, not %s", name, kind, n.Kind)
	switch {
	case n.Kind == jsonv.Null:
		message = fmt.Sprintf("%s has no value; give %s or remove it", name, kind)
	case kind == jsonv.Bool:
		message += "; write true or false"
	case kind == jsonv.Number && n.Kind == jsonv.String:
		message += "; write plain digits, with no quotes, separators or units"
	case kind == jsonv.String && n.Kind < jsonv.String:
		message += "; put it in quotes"
	case kind == jsonv.Array:
		message += "; put the entries in [ ] or start each with a dash and a space"
	}
	c.Fail(n, message)
	return false
}

// Object reports whether n is an object, and notes each key of it that is not known.
func (c *Checker) Object(n *Node, name string, known ...string) bool {
	if n != nil && n.Kind == jsonv.String && runOn(n.Text, known) != "" {
		c.Fail(n, fmt.Sprintf("%s must be an object, not a string; %s", name, runOn(n.Text, known)))
		return false
	}
	if !c.Is(n, name, jsonv.Object) {
		return false
	}
	for _, key := range n.Keys {
		if !slices.Contains(known, key.Text) {
			c.UnknownKey(key, "key", known)
		}
	}
	return true
}

// UnknownKey is Unknown for a key of an object.
func (c *Checker) UnknownKey(key *Node, sort string, known []string) {
	fix := runOn(key.Text, known)
	if strings.HasPrefix(key.Text, "-") {
		fix = "if it starts an entry of a list, put a space after the dash"
	} else if fix == "" || suggest.Synonym(key.Text, known) != "" {
		fix = fixFor(key.Text, known)
	}
	c.unknown(key, sort, fix)
}

// Require notes each of keys that the object n lacks.
func (c *Checker) Require(n *Node, keys ...string) {
	for _, key := range keys {
		if n.Get(key) == nil {
			c.Fail(n, key+" is missing")
		}
	}
}

// Members yields the keys and values of a section that is an object, or is left empty.
func (c *Checker) Members(n *Node, name string) iter.Seq2[*Node, *Node] {
	return func(yield func(*Node, *Node) bool) {
		if n == nil || n.Kind == jsonv.Null || !c.Is(n, name, jsonv.Object) {
			return
		}
		for i, key := range n.Keys {
			if !yield(key, n.Items[i]) {
				return
			}
		}
	}
}

// List returns the elements of a section that is a list, or is left empty.
func (c *Checker) List(n *Node, name string) []*Node {
	if n == nil || n.Kind == jsonv.Null || !c.Is(n, name, jsonv.Array) {
		return nil
	}
	return n.Items
}

// Text reads a string that is not blank.
func (c *Checker) Text(n *Node, name string) string {
	if !c.Is(n, name, jsonv.String) {
		return ""
	}
	if strings.TrimSpace(n.Text) == "" {
		c.Fail(n, name+" is empty; give it a value or remove it")
	}
	return n.Text
}

// Label reads a string, or a number as it was spelled.
func (c *Checker) Label(n *Node, name string) string {
	if n != nil && n.Kind == jsonv.Number {
		return n.Text
	}
	return c.Text(n, name)
}

// Texts reads one string or a list of at least one, and returns the nodes of the good ones.
func (c *Checker) Texts(n *Node, name string) []*Node {
	if n == nil {
		return nil
	}
	items := []*Node{n}
	if n.Kind == jsonv.Array {
		items = slices.Clone(n.Items)
		if len(items) == 0 {
			c.Fail(n, name+" is an empty list; add an entry or remove it")
		}
	}
	return slices.DeleteFunc(items, func(item *Node) bool { return strings.TrimSpace(c.Text(item, name)) == "" })
}

// OneOf reads one of the known words.
func (c *Checker) OneOf(n *Node, name string, known ...string) string {
	word := c.Text(n, name)
	if word != "" && !slices.Contains(known, word) {
		c.Unknown(n, name, known)
		return ""
	}
	return word
}

// Int reads a whole number from least to most, or returns fallback.
func (c *Checker) Int(n *Node, name string, least, most, fallback int) int {
	if !c.Is(n, name, jsonv.Number) {
		return fallback
	}
	i, err := strconv.Atoi(n.Value().Normal())
	if err != nil || i < least || i > most {
		c.Fail(n, fmt.Sprintf("%s must be a whole number from %d to %d", name, least, most))
		return fallback
	}
	return i
}

// Amount reads a number of at least 0.
func (c *Checker) Amount(n *Node, name string) jsonv.Value {
	if !c.Is(n, name, jsonv.Number) {
		return jsonv.Value{}
	}
	if n.Value().Float() < 0 {
		c.Fail(n, name+" must be at least 0")
	}
	return n.Value()
}
