package policydiff

import (
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
)

func sorted(v jsonv.Value) jsonv.Value { return jsonv.Own(v.Canonical()) }

// Members has one edit for each member in which two objects differ.
func Members(old, next jsonv.Value) (edits []intent.Edit) {
	for _, m := range members(sorted(old), sorted(next)) {
		edits = append(edits, edit(m.key, m.old, m.next))
	}
	return edits
}

// Within follows objects down to the innermost parts that differ, and names each by its path after any title.
func Within(title string, old, next jsonv.Value) []intent.Edit {
	edits := within("", sorted(old), sorted(next))
	for i, e := range edits {
		edits[i].Part = strings.Trim(title+": "+strings.TrimPrefix(e.Part, "."), ": ")
	}
	return edits
}

func within(path string, old, next jsonv.Value) (edits []intent.Edit) {
	switch {
	case old.Kind == jsonv.Object && next.Kind == jsonv.Object:
		for _, m := range members(old, next) {
			edits = append(edits, within(path+"."+m.key, m.old, m.next)...)
		}
	case old.Kind == jsonv.Array && next.Kind == jsonv.Array:
		edits = list(elementOf(path), old.Items(), next.Items())
	case !jsonv.Equal(old, next):
		edits = append(edits, edit(path, old, next))
	}
	return edits
}

// Lines has one edit for each line in which two texts differ.
func Lines(title, old, next string) []intent.Edit {
	split := func(text string) (lines []jsonv.Value) {
		for line := range strings.Lines(text) {
			lines = append(lines, jsonv.NewString(strings.TrimSuffix(line, "\n")))
		}
		return lines
	}
	return list(func(_ []jsonv.Value, at int) string { return fmt.Sprintf("%s, line %d", title, at+1) }, split(old), split(next))
}
