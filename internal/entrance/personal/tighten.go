package personal

import (
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A Part is a setting or a rule of a project's file.
type Part struct {
	Key   string
	Line  int
	Value jsonv.Value
}

// split returns what in a project's file can only tighten a policy, and lists the rest. It names what is safe, so
// a key that the language gains later waits for trust.
//
// Much that looks like a restriction is not one. A declaration of a tool brings it under allow rules, or lowers its
// cost. A redact rule changes what runs. A budget's name may be another project's, whose balance it would cut short.
func split(file, policy *doc.Node) (tightening *doc.Node, rest []Part) {
	tightening = &doc.Node{Kind: jsonv.Object}
	for i, key := range file.Keys {
		switch value := file.Items[i]; {
		case slices.Contains(labels, key.Text) || value.Kind == jsonv.Null:
		case isStricter(key.Text, value, policy.Get(key.Text)):
			tightening = with(tightening, key, value)
		case slices.Contains(actions, key.Text) && value.Kind == jsonv.Array:
			safe := listOf(nil, value)
			for at, rule := range value.Items {
				if restricts(intent.Action(key.Text), rule, policy) {
					safe.Items = append(safe.Items, named(rule, "", place(key.Text, at)))
				} else {
					rest = append(rest, Part{key.Text, rule.Line, rule.Value()})
				}
			}
			tightening = with(tightening, key, safe)
		default:
			rest = append(rest, Part{key.Text, key.Line, value.Value()})
		}
	}
	return tightening, rest
}

// scales list a setting's values from the loosest, after the one that it has if it is left out.
var scales = map[string][]string{
	"defaultAction": {"block", "allow", "hold", "block"},
	"provenance":    {"off", "off", "balanced", "strict"},
	"mode":          {"enforce", "observe", "enforce"},
}

// isStricter reports whether a setting is at least as strict as the policy's own, which may be nil.
func isStricter(key string, value, own *doc.Node) bool {
	if scale := scales[key]; scale != nil {
		now := scale[0]
		if own != nil {
			now = own.Text
		}
		return slices.Index(scale[1:], value.Text) >= slices.Index(scale[1:], now)
	}
	if key == "holdAbove" && value.Kind == jsonv.Number {
		return own == nil && value.Value().Float() <= guard.DefaultHoldAbove || own != nil && value.Value().Float() <= own.Value().Float()
	}
	return own != nil && jsonv.Equal(value.Value(), own.Value()) && own.Kind != jsonv.Object && own.Kind != jsonv.Array
}

// restricts reports whether a rule cannot free any call. A hold rule can: it turns the default of block into
// a question, and with `expires` it keeps an approval good for longer.
func restricts(action intent.Action, rule, policy *doc.Node) bool {
	if amends(rule) {
		return false
	}
	fallback := policy.Get("defaultAction")
	asks := fallback != nil && (fallback.Text == string(intent.Hold) || fallback.Text == string(intent.Allow))
	return action == intent.Block || action == intent.Hold && asks && rule.Get("expires") == nil
}
