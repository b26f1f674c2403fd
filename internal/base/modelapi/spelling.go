package modelapi

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/internal/base/jsonv"
)

// leadToCalls lists the keys on the way from an answer or an event to a call, and tellOfCalls those that say what the call is.
var (
	leadToCalls = []string{
		"choices", "message", "delta", "tool_calls", "function", "function_call", "custom", "response", "output", "item",
		"content", "content_block", "candidates", "parts", "functionCall",
	}
	tellOfCalls = []string{
		"type", "name", "namespace", "toolset_name", "server_label", "arguments", "args", "input", "partial_json", "action", "operation",
		"index", "output_index", "execution", "environment",
	}
)

// checkSpelling refuses an answer that has one of those keys in another case. Clients that ignore case, as
// those in Go do, would find a call in it other than the one that is judged. It does not look into arguments.
func checkSpelling(v jsonv.Value) error {
	for i, member := range v.Items() {
		if v.Kind == jsonv.Object {
			key := v.Keys()[i]
			misspelt := func(known string) bool { return key != known && jsonv.SameFold(key, known) }
			if slices.ContainsFunc(leadToCalls, misspelt) || slices.ContainsFunc(tellOfCalls, misspelt) {
				return fmt.Errorf("it has the key %q, which the format has in another case, so a client may find a tool call there", key)
			}
			if !slices.Contains(leadToCalls, key) {
				continue
			}
		}
		if err := checkSpelling(member); err != nil {
			return err
		}
	}
	return nil
}

// parseAnswer parses a whole answer, or an event of one.
func parseAnswer(text []byte) (jsonv.Value, error) {
	v, err := parse(text)
	if err != nil {
		return v, err
	}
	return v, checkSpelling(v)
}
