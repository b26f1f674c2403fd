package doc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
)

func readYAML(text []byte, limits intent.Limits) (*Node, *Problem) {
	if p := checkEncoding(text); p != nil {
		return nil, p
	}
	if limit := maxValues(limits); countMarks(text) > limit {
		return nil, &Problem{Message: fmt.Sprintf("it has more of YAML's punctuation marks than the limit of %d", limit) + fewerValues}
	}
	// The parser accepts a directive for 1.1 alone. Scalars are resolved here, by 1.2's rules.
	if i := bytes.Index(text, []byte("%YAML 1.2")); i == 0 || i > 0 && text[i-1] == '\n' {
		text[i+len("%YAML 1.")] = '1'
	}
	dec := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := dec.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &Problem{Line: 1, Column: 1, Message: "the file is empty"}
		case errors.Is(err, io.EOF):
			c := converter{limits: limits, size: len(text), anchors: map[*yaml.Node]anchor{}}
			return c.convert(root, 1)
		case err != nil:
			return nil, syntaxProblem(err, string(text))
		case len(document.Content) == 0 || document.Content[0].Kind == yaml.ScalarNode && document.Content[0].Value == "":
			// A stray "---" at either end.
		case root != nil:
			return nil, problemAt(document.Content[0], "a second YAML document starts here; keep one in each file")
		default:
			root = document.Content[0]
		}
	}
}

// countMarks bounds the parser's memory before it starts, since it cannot be stopped midway.
// Each token and node has one of these marks, or comes next to one.
func countMarks(text []byte) (n int) {
	for _, mark := range []byte(`-?:,[]{}#&*!|>'"%`) {
		n += bytes.Count(text, []byte{mark})
	}
	return n + bytes.Count(text, []byte("..."))
}

func checkEncoding(text []byte) *Problem {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return (&cursor{text: text}).problem(i, "the file is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")
		}
		i += size
	}
	return nil
}

func problemAt(n *yaml.Node, message string) *Problem {
	return &Problem{Line: n.Line, Column: n.Column, Message: message}
}

// A converter turns the parser's tree into Nodes, and bounds what aliases expand to.
type converter struct {
	limits  intent.Limits
	anchors map[*yaml.Node]anchor
	size    int // the file, and every alias so far as if written out
	weight  int // what has been converted so far, aliases included
	values  int // how many keys and values that is
	deepest int
}

type anchor struct {
	node                   *Node
	weight, values, height int
}

func (c *converter) convert(y *yaml.Node, depth int) (*Node, *Problem) {
	if y.Kind == yaml.AliasNode {
		return c.expand(y, depth)
	}
	weight, values, deepest := c.weight, c.values, c.deepest
	c.values++
	c.weight, c.deepest = c.weight+len(y.Value)+len(", "), depth-1
	n := &Node{Line: y.Line, Column: y.Column, Folded: y.Style&yaml.FoldedStyle != 0}
	var p *Problem
	switch {
	case c.values > maxValues(c.limits):
		p = problemAt(y, fmt.Sprintf("it has more keys and values than the limit of %d", maxValues(c.limits))+fewerValues)
	case y.Style&yaml.TaggedStyle != 0 && y.Tag != "!!str" || y.Tag == "!":
		p = problemAt(y, "YAML tags are not supported; "+cmp.Or(suggest.Comparison(y.Tag+" "+y.Value), "put text that starts with ! in quotes"))
	case y.Kind == yaml.ScalarNode:
		p = resolve(n, y)
	case depth > c.limits.Depth:
		p = c.tooDeep(y)
	default:
		c.deepest = depth
		p = c.fill(n, y, depth)
	}
	if y.Anchor != "" {
		c.anchors[y] = anchor{n, c.weight - weight, c.values - values, c.deepest - depth + 1}
	}
	c.deepest = max(c.deepest, deepest)
	return n, p
}

func (c *converter) tooDeep(y *yaml.Node) *Problem {
	return problemAt(y, fmt.Sprintf("nesting is deeper than the limit of %d", c.limits.Depth))
}

func (c *converter) expand(alias *yaml.Node, depth int) (*Node, *Problem) {
	a, done := c.anchors[alias.Alias]
	c.size += a.weight
	c.weight += a.weight
	c.values += a.values
	c.deepest = max(c.deepest, depth-1+a.height)
	switch {
	case !done:
		return nil, problemAt(alias, "this alias refers to a value that contains it")
	case c.size > c.limits.Bytes:
		return nil, problemAt(alias, fmt.Sprintf("aliases expand the file past the limit of %d bytes", c.limits.Bytes))
	case c.values > maxValues(c.limits):
		return nil, problemAt(alias, fmt.Sprintf("aliases expand the file past the limit of %d keys and values", maxValues(c.limits)))
	case c.deepest > c.limits.Depth:
		return nil, c.tooDeep(alias)
	}
	return a.node, nil
}

func (c *converter) fill(n *Node, y *yaml.Node, depth int) *Problem {
	children := make([]*Node, len(y.Content))
	for i, child := range y.Content {
		converted, p := c.convert(child, depth+1)
		if p != nil {
			return p
		}
		children[i] = converted
	}
	if y.Kind == yaml.SequenceNode {
		n.Kind, n.Items = jsonv.Array, children
		return nil
	}
	n.Kind = jsonv.Object
	seen := map[string]bool{}
	var bases []*Node
	for i := 0; i < len(children); i += 2 {
		key, value := children[i], children[i+1]
		switch {
		case key.Kind == jsonv.Array || key.Kind == jsonv.Object:
			return problemAt(y.Content[i], "a key must be text")
		case seen[key.Text]:
			return problemAt(y.Content[i], repeated(key.Text))
		case y.Content[i].Tag == "!!merge" && value.Kind == jsonv.Array:
			bases = value.Items
		case y.Content[i].Tag == "!!merge":
			bases = []*Node{value}
		default:
			n.Keys, n.Items = append(n.Keys, key), append(n.Items, value)
		}
		seen[key.Text] = true
	}
	for _, base := range bases {
		if base.Kind != jsonv.Object {
			return problemAt(y, "<< merges a map or a list of maps")
		}
		for i, key := range base.Keys {
			if !seen[key.Text] {
				n.Keys, n.Items = append(n.Keys, key), append(n.Items, base.Items[i])
				seen[key.Text] = true
			}
		}
	}
	return nil
}

var decimal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(-)|\+)?([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)
})

// resolve gives a scalar its type by YAML 1.2's core schema, so NO, on and dates are
// strings. A number keeps its digits, which decoding it as a float would not.
func resolve(n *Node, y *yaml.Node) *Problem {
	n.Kind, n.Text = jsonv.String, y.Value
	if y.Style != 0 {
		return nil
	}
	switch y.Value {
	case "", "~", "null", "Null", "NULL":
		n.Kind, n.Text = jsonv.Null, "null"
		return nil
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.Kind, n.Text = jsonv.Bool, strings.ToLower(y.Value)
		return nil
	}
	if word := strings.ToLower(strings.TrimLeft(y.Value, "+-")); word == ".inf" || word == ".nan" {
		return problemAt(y, "a number must be finite; put it in quotes if it is text")
	}
	if strings.HasPrefix(y.Value, "0x") || strings.HasPrefix(y.Value, "0o") {
		if u, err := strconv.ParseUint(y.Value, 0, 64); err == nil && !strings.Contains(y.Value, "_") {
			n.Kind, n.Text = jsonv.Number, strconv.FormatUint(u, 10)
		}
		return nil
	}
	if y.Value[0] > '9' {
		return nil
	}
	m := decimal().FindStringSubmatch(y.Value)
	if m == nil || m[2]+m[3] == "" {
		return nil
	}
	sign, whole, fraction, exponent := m[1], m[2], m[3], m[4]
	if len(whole) > 1 && whole[0] == '0' {
		return problemAt(y, "a number with a leading zero can be read in several ways; drop the zero, or put it in quotes if it is text")
	}
	v, err := jsonv.ParseNumber(sign + strings.TrimSuffix(cmp.Or(whole, "0")+"."+fraction, ".") + exponent)
	if err != nil {
		return problemAt(y, "this number is too large or too small for a float; put it in quotes if it is text")
	}
	n.Kind, n.Text = jsonv.Number, v.Text
	return nil
}
