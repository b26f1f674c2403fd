package doc

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

func readJSON(text []byte, limits intent.Limits) (*Node, *Problem) {
	if err := jsonv.CheckCount(text, maxValues(limits)); err != nil {
		return nil, &Problem{Message: err.Error() + fewerValues}
	}
	at := cursor{text: text}
	v, err := jsonv.Parse(text, limits.Depth)
	if bad, ok := errors.AsType[*jsonv.SyntaxError](err); ok {
		if bad.Key != "" {
			return nil, at.problem(bad.Offset, repeated(bad.Key))
		}
		return nil, at.problem(bad.Offset, bad.Cause)
	}
	return at.locate(v, jsontext.NewDecoder(bytes.NewBuffer(text))), nil
}

func repeated(key string) string { return fmt.Sprintf("key %q is repeated; give each key once", key) }

// A cursor turns ascending byte offsets into lines and columns, reading the text once.
type cursor struct {
	text                 []byte
	offset, line, column int
}

func (c *cursor) seek(offset int) (line, column int) {
	passed := c.text[c.offset:min(offset, len(c.text))]
	c.offset += len(passed)
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		c.line, c.column, passed = c.line+bytes.Count(passed, []byte("\n")), 0, passed[last+1:]
	}
	c.column += utf8.RuneCount(passed)
	return c.line + 1, c.column + 1
}

func (c *cursor) problem(offset int, message string) *Problem {
	line, column := c.seek(offset)
	return &Problem{Line: line, Column: column, Message: message}
}

// locate gives v its places, by reading again the tokens that it was parsed from.
func (c *cursor) locate(v jsonv.Value, dec *jsontext.Decoder) *Node {
	n := &Node{Kind: v.Kind, Text: v.Text}
	n.Line, n.Column = c.seek(len(c.text) - len(bytes.TrimLeft(c.text[dec.InputOffset():], " \t\r\n,:")))
	_, _ = dec.ReadToken()
	for i, item := range v.Items() {
		if v.Kind == jsonv.Object {
			n.Keys = append(n.Keys, c.locate(jsonv.NewString(v.Keys()[i]), dec))
		}
		n.Items = append(n.Items, c.locate(item, dec))
	}
	if v.Kind == jsonv.Array || v.Kind == jsonv.Object {
		_, _ = dec.ReadToken()
	}
	return n
}
