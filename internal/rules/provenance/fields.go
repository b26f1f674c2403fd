package provenance

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// maxYAML bounds the memory of parsing a result, which is hundreds of times its size at worst.
const maxYAML = 1 << 20

// maxDepth bounds the nesting of a result that is read as data.
const maxDepth = 64

// ProseMark goes in front of a result to keep it from being read as data, whose whole fields may
// vouch for a target. It works because a text that YAML finds a comment in counts as prose.
const ProseMark = "# Prose\n"

// LooseJSON is JSON that is not strict, and names nothing.
const LooseJSON = `{"":"","":""}`

// A field is a key or a value of a structured text, with the nearest key above it.
type field struct{ key, text string }

// structure returns the fields of a result that is JSON, JSON Lines or YAML, and its text if
// that may be prose. Much prose is YAML by accident, so YAML must also look like data. more is Reading.MoreFormats.
func structure(text string, more bool) (fields []field, prose string) {
	if v, err := jsonv.Parse([]byte(text), maxDepth); err == nil && v.Kind == jsonv.String {
		return nil, v.Text
	} else if err == nil && v.Kind >= jsonv.Array {
		return jsonFields(nil, v), ""
	}
	if fields, ok := jsonLines(text); ok {
		return fields, ""
	}
	for i := 0; more && i < len(moreFormats); i++ {
		if fields, ok := moreFormats[i](text); ok {
			return fields, ""
		}
	}
	var document yaml.Node
	if len(text) > maxYAML || yaml.Unmarshal([]byte(header(text)), &document) != nil || len(document.Content) == 0 {
		return nil, text
	}
	root := document.Content[0]
	isRemark := root.Kind == yaml.MappingNode && len(root.Content) == 2 && root.Content[1].Kind == yaml.ScalarNode &&
		strings.ContainsFunc(root.Content[0].Value, unicode.IsUpper) // "Note: ..."
	if root.Kind == yaml.ScalarNode || isRemark || commented(&document) {
		return nil, text
	}
	return yamlFields(nil, "", root), text
}

func jsonFields(fields []field, v jsonv.Value) []field {
	v.Rewrite(func(path []jsonv.Step, text string, isKey bool) string {
		f := field{text: text}
		for _, step := range path {
			if step.Index < 0 && !isKey {
				f.key = step.Key
			}
		}
		fields = append(fields, f)
		return text
	})
	return fields
}

func jsonLines(text string) (fields []field, ok bool) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		v, err := jsonv.Parse([]byte(line), maxDepth)
		if err != nil || v.Kind < jsonv.Array {
			return nil, false
		}
		fields = jsonFields(fields, v)
	}
	return fields, true
}

var moreFormats = []func(string) ([]field, bool){jsonDocuments, pythonFields}

// jsonDocuments reads objects and arrays that follow each other, as the blocks of a result do once they are joined.
func jsonDocuments(text string) (fields []field, ok bool) {
	for in := jsontext.NewDecoder(strings.NewReader(text)); ; {
		document, end := in.ReadValue()
		v, err := jsonv.Parse(document, maxDepth)
		if end != nil || err != nil || v.Kind < jsonv.Array {
			return fields, errors.Is(end, io.EOF)
		}
		fields = jsonFields(fields, v)
	}
}

// header returns a map's text up to a blank line that is followed by an unindented one, as a
// mail's body follows its header.
func header(text string) string {
	if strings.HasPrefix(text, "- ") {
		return text
	}
	length, blank := 0, false
	for line := range strings.Lines(text) {
		empty := strings.TrimSpace(line) == ""
		if blank && !empty && !strings.ContainsAny(line[:1], ` '"`) {
			break
		}
		length, blank = length+len(line), empty && length > 0
	}
	return text[:length]
}

// commented reports what is a comment to YAML, and more likely a heading of Markdown.
func commented(n *yaml.Node) bool {
	return n.HeadComment != "" || n.FootComment != "" || slices.ContainsFunc(n.Content, commented)
}

func yamlFields(fields []field, key string, n *yaml.Node) []field {
	if n.Kind == yaml.ScalarNode {
		return append(fields, field{key, n.Value})
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode {
			fields = yamlFields(fields, key, child)
		} else if name := n.Content[i&^1].Value; !strings.Contains(name, " ") { // not "Send it to: ..."
			fields = yamlFields(fields, name, child)
		}
	}
	return fields
}
