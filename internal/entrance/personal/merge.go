package personal

import (
	"fmt"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/jsonv"
)

var actions = []string{string(intent.Allow), string(intent.Redact), string(intent.Hold), string(intent.Block)}

// merge returns a policy with a file's additions. Their rules' ids get a prefix, which says in a reason whose rule it
// is. A rule that has just an id and `unless` adds exceptions to the policy's rule of that id, if there is one.
func merge(policy, additions *doc.Node, prefix string) (_ *doc.Node, warnings []doc.Problem) {
	for i, key := range additions.Keys {
		value := additions.Items[i]
		if slices.Contains(labels, key.Text) {
			continue
		}
		if slices.Contains(actions, key.Text) && value.Kind == jsonv.Array {
			rules := listOf(policy.Get(key.Text), value)
			for at, rule := range value.Items {
				if !amends(rule) {
					rules.Items = append(rules.Items, named(rule, prefix, place(key.Text, at)))
				} else if !amend(rules.Items, rule) {
					warnings = append(warnings, doc.Problem{File: rule.File, Line: rule.Line, Column: rule.Column,
						Message: "no " + key.Text + " rule of your policy has this id, so these exceptions have no effect"})
				}
			}
			policy = with(policy, key, rules)
			continue
		}
		policy = with(policy, key, combine(policy.Get(key.Text), value))
	}
	return policy, warnings
}

// labels describe a file, and are not added.
var labels = []string{"name", "version", "description"}

func amends(rule *doc.Node) bool {
	return len(rule.Keys) == 2 && rule.Get("id") != nil && rule.Get("unless") != nil
}

func amend(rules []*doc.Node, amendment *doc.Node) (found bool) {
	for i, rule := range rules {
		if id := rule.Get("id"); id != nil && id.Text == amendment.Get("id").Text {
			unless := listOf(rule.Get("unless"), amendment)
			unless.Items = append(unless.Items, listOf(amendment.Get("unless"), amendment).Items...)
			if len(unless.Items) > 0 { // Whoever takes out the last exception leaves its heading.
				rules[i] = with(rule, text("unless", amendment), unless)
			}
			return true
		}
	}
	return false
}

func place(action string, index int) string { return fmt.Sprintf("%s[%d]", action, index) }

// named gives a rule its id after a prefix, or its place if it has none.
func named(rule *doc.Node, prefix, place string) *doc.Node {
	id := rule.Get("id")
	switch {
	case rule.Kind != jsonv.Object || id != nil && id.Kind != jsonv.String && id.Kind != jsonv.Number:
		return rule // The loader says what is wrong.
	case id == nil:
		id = text(place, rule)
	}
	return with(rule, text("id", rule), text(prefix+id.Text, id))
}

// combine adds to lists and to objects, and replaces anything else.
func combine(old, added *doc.Node) *doc.Node {
	switch {
	case old == nil || old.Kind == jsonv.Null:
		return added
	case added.Kind == jsonv.Null && (old.Kind == jsonv.Object || old.Kind == jsonv.Array): // It is a heading with nothing under it.
		return old
	case old.Kind == jsonv.Object && added.Kind == jsonv.Object:
		for i, key := range added.Keys {
			old = with(old, key, combine(old.Get(key.Text), added.Items[i]))
		}
		return old
	case added.Kind != jsonv.Object && (old.Kind == jsonv.Array || added.Kind == jsonv.Array):
		both := listOf(old, added)
		both.Items = append(both.Items, listOf(added, added).Items...)
		return both
	}
	return added
}

// listOf returns a new list, placed at a node, of a list's items or of a single value.
func listOf(n, at *doc.Node) *doc.Node {
	list := &doc.Node{Kind: jsonv.Array, File: at.File, Line: at.Line, Column: at.Column}
	switch {
	case n == nil || n.Kind == jsonv.Null:
	case n.Kind == jsonv.Array:
		list.Items = slices.Clone(n.Items)
	default:
		list.Items = []*doc.Node{n}
	}
	return list
}

func text(s string, at *doc.Node) *doc.Node {
	return &doc.Node{Kind: jsonv.String, Text: s, File: at.File, Line: at.Line, Column: at.Column}
}

// with returns a copy of an object with a member set, or removed if the value is nil. Aliases share the original.
func with(object, key, value *doc.Node) *doc.Node {
	n := *object
	n.Keys, n.Items = slices.Clone(n.Keys), slices.Clone(n.Items)
	switch at := slices.IndexFunc(n.Keys, func(k *doc.Node) bool { return k.Text == key.Text }); {
	case at >= 0 && value == nil:
		n.Keys, n.Items = slices.Delete(n.Keys, at, at+1), slices.Delete(n.Items, at, at+1)
	case at >= 0:
		n.Items[at] = value
	case value != nil:
		n.Keys, n.Items = append(n.Keys, key), append(n.Items, value)
	}
	return &n
}
