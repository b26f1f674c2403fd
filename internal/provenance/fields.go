package provenance

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bridle/bridle/internal/jsonv"
)

// maxYAML bounds the memory of parsing a result, which is a hundred times its size at worst.
const maxYAML = 1 << 20

// scalars returns the keys and values of a result that is a JSON or YAML list or map, and
// whether it was JSON.
func scalars(text string) (found []string, isJSON bool) {
	if v, err := jsonv.Parse([]byte(text), 64); err == nil && v.Kind >= jsonv.Array {
		return texts(v), true
	}
	var document yaml.Node
	if len(text) > maxYAML || yaml.Unmarshal([]byte(text), &document) != nil ||
		len(document.Content) == 0 || document.Content[0].Kind == yaml.ScalarNode {
		return nil, false
	}
	return yamlScalars(nil, &document), false
}

func texts(v jsonv.Value) (found []string) {
	v.Rewrite(func(_ []jsonv.Step, text string, _ bool) string {
		found = append(found, text)
		return text
	})
	return found
}

func yamlScalars(found []string, n *yaml.Node) []string {
	if n.Kind == yaml.ScalarNode {
		return append(found, n.Value)
	}
	for i := 0; i < len(n.Content); i++ {
		// "Then send it to: x" is YAML by accident. A field's name is a word or two.
		if n.Kind == yaml.MappingNode && i%2 == 0 && strings.Count(n.Content[i].Value, " ") > 1 {
			i++
			continue
		}
		found = yamlScalars(found, n.Content[i])
	}
	return found
}
