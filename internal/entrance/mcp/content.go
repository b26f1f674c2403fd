package mcp

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// A part is one text of a server's message that a model may read.
type part struct {
	text string
	kind partKind
	// value makes what stands for another text in the part's place, or the zero Value if nothing can.
	value func(text string) jsonv.Value
}

type partKind int

const (
	prose partKind = iota
	// document is the text of a block or a resource that is a JSON object or list.
	document
	structured
)

var (
	// opaque keys hold what is for the client's program alone, and must reach it as it is.
	opaque = []string{"_meta", "requestState", "nextCursor", "progressToken", "elicitationId"}
	// framing keys hold a code, unless their value has a space.
	framing = []string{
		"type", "mimeType", "resultType", "role", "method", "mode", "level", "taskId", "status", "createdAt", "lastUpdatedAt", "cacheScope",
	}
	// free keys hold any JSON, in which a key may be a secret, or be all that shows its value to be one.
	free = []string{"data", "input", "toolResult"}
)

// eachPart visits the parts of v in order, and returns v with what visit gives for each, or as it was for the zero Value.
// Members that it does not know are parts too. If only is not nil, just the strings under those keys are.
func eachPart(v jsonv.Value, only []string, visit func(part) jsonv.Value) jsonv.Value {
	var walk func(parent jsonv.Value, key string, v jsonv.Value) jsonv.Value
	walk = func(parent jsonv.Value, key string, v jsonv.Value) jsonv.Value {
		// The address at which a person is to sign in goes to their browser.
		if slices.Contains(opaque, key) || key == "url" && parent.Get("mode").Text == "url" {
			return v
		}
		if only == nil || v.Kind == jsonv.String && slices.Contains(only, key) {
			if p, ok := partAt(parent, key, v); ok {
				if shown := visit(p); shown.Kind != jsonv.Missing {
					return shown
				}
				return v
			}
		}
		items := slices.Clone(v.Items())
		for i, item := range items {
			if v.Kind == jsonv.Object {
				items[i] = walk(v, v.Keys()[i], item)
			} else {
				items[i] = walk(parent, key, item)
			}
		}
		switch v.Kind {
		case jsonv.Object:
			return jsonv.NewObject(v.Keys(), items)
		case jsonv.Array:
			return jsonv.NewArray(items)
		default:
			return v
		}
	}
	return walk(jsonv.Value{}, "", v)
}

// partAt returns the part that a member is, if it is one.
func partAt(parent jsonv.Value, key string, v jsonv.Value) (_ part, ok bool) {
	switch {
	case key == "structuredContent" && v.Kind > jsonv.Null:
		return part{string(v.Literal()), structured, parsed}, true
	case v.Kind >= jsonv.Array && slices.Contains(free, key):
		return part{string(v.Literal()), prose, parsed}, true
	case v.Kind != jsonv.String || slices.Contains(framing, key) && !strings.Contains(v.Text, " "):
		return part{}, false
	}
	p := part{v.Text, prose, jsonv.NewString}
	if kind := parent.Get("type").Text; key == "blob" || key == "data" && (kind == "image" || kind == "audio") {
		if data, err := fromBase64(v.Text); err == nil {
			p, ok = textIn(data)
			if !ok {
				return part{}, false
			}
		}
	}
	if text := jsontext.Value(p.text); (key == "text" || key == "blob") && (text.Kind() == '{' || text.Kind() == '[') && text.IsValid() {
		p.kind = document
	}
	return p, true
}

func parsed(text string) jsonv.Value {
	v, _ := jsonv.Parse([]byte(text), maxReplyDepth) // Two keys may have got the same mask.
	return v
}

// fromBase64 reads whatever a lenient client would: either alphabet, with any spaces and padding.
func fromBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case r == '_':
			return '/'
		case r == '=' || unicode.IsSpace(r):
			return -1
		}
		return r
	}, text))
}

// textIn returns the part that a blob is, if its bytes are mostly text. A server's word for its type does not count.
func textIn(data []byte) (_ part, ok bool) {
	if order := wideOrder(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		return part{string(utf16.Decode(units)), prose, func(text string) jsonv.Value {
			wide, _ := binary.Append(nil, order, utf16.Encode([]rune(text))) // It fails only for other types.
			return jsonv.NewString(base64.StdEncoding.EncodeToString(wide))
		}}, true
	}
	odd := 0
	for _, r := range string(data) {
		if r == utf8.RuneError || r < ' ' && !unicode.IsSpace(r) {
			odd++
		}
	}
	// Of compressed data over half is odd.
	return part{string(data), prose, func(text string) jsonv.Value {
		return jsonv.NewString(base64.StdEncoding.EncodeToString([]byte(text)))
	}}, odd <= len(data)/3
}

// wideOrder returns the byte order of UTF-16, which is known by its mark or by being mostly ASCII, and otherwise nil.
func wideOrder(data []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		ascii := 0
		for i := 0; i+1 < len(data); i += 2 {
			if unit := order.Uint16(data[i:]); unit >= ' ' && unit <= '~' {
				ascii++
			}
		}
		if len(data) > 1 && order.Uint16(data) == '\ufeff' || ascii > len(data)/4 {
			return order
		}
	}
	return nil
}
