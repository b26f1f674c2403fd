package jsonv

import (
	"slices"
	"strconv"
)

// A Step leads from an object or a list to one of its children.
type Step struct {
	Key string
	// Index is the place in a list, or -1 for the member of an object that has Key.
	Index int
}

// A Visitor is given each text of a value, and returns the text to put in its place.
// For a key, path ends in that key. The path is valid during the call alone.
type Visitor func(path []Step, text string, isKey bool) string

// Rewrite visits every key, string and number of v in written order, and returns v with
// the visitor's replacements. A replaced number becomes a string. Keys that would
// collide get a suffix, so that no member is lost. What is unchanged is not copied.
func (v Value) Rewrite(visit Visitor) Value { return v.rewrite(make([]Step, 0, 4), visit) }

func (v Value) rewrite(path []Step, visit Visitor) Value {
	if v.Kind == String || v.Kind == Number {
		if text := visit(path, v.Text, false); text != v.Text {
			return NewString(text)
		}
		return v
	}
	out := v
	copyOnWrite := func() {
		if out == v {
			out = Value{Kind: v.Kind, children: members(slices.Clone(v.Keys()), slices.Clone(v.Items()))}
		}
	}
	renamed := false
	path = append(path, Step{})
	for i, item := range v.Items() {
		path[len(path)-1] = Step{Index: i}
		if v.Kind == Object {
			key := v.Keys()[i]
			path[len(path)-1] = Step{Key: key, Index: -1}
			if text := visit(path, key, true); text != key {
				copyOnWrite()
				out.Keys()[i], renamed = text, true
			}
		}
		if next := item.rewrite(path, visit); next != item {
			copyOnWrite()
			out.children.items[i] = next
		}
	}
	if renamed {
		dedupeKeys(out.Keys(), v.Keys())
	}
	return out
}

// dedupeKeys makes keys distinct again, changing none that is as it was before.
func dedupeKeys(keys, before []string) {
	taken := make(map[string]bool, len(keys))
	for i, key := range keys {
		if key == before[i] {
			taken[key] = true
		}
	}
	last := map[string]int{}
	for i, key := range keys {
		if key == before[i] {
			continue
		}
		for taken[keys[i]] {
			last[key]++
			keys[i] = key + "#" + strconv.Itoa(last[key]+1)
		}
		taken[keys[i]] = true
	}
}
